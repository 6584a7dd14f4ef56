"""Microcontroller boards, and the flash and RAM that a model needs of one."""
