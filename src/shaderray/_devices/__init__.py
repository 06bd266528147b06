"""The devices, which own the memory and run plans."""
