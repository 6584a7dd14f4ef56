"""From a picture to its result."""
