"""Checks of the ARM builds and of the image under emulation, each a `python -m` command."""
