"""Learning to find and count small objects."""
