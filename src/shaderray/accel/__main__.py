"""Runs a NumPy program under the accelerator."""

if __name__ == "__main__":
    from shaderray._accel.runner import main

    main()
