"""An exported model on emulated Cortex-M cores: its instructions, flash and RAM."""
