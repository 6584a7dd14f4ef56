"""Photos and frames: finding, reading and drawing on them."""
