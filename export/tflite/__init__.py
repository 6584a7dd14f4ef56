"""A model as a TFLite graph of built-in operators, written without TensorFlow."""

WRITER = "written by edge-nsvm"
"""In the description of every graph exported."""
