"""How well a classifier does on labelled photos, and why."""
