"""The `shaderray` command."""
