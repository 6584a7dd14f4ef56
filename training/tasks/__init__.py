"""The tasks that a model can be taught."""
