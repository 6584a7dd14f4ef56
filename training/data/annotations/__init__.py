"""Reading where the objects are from what labelling tools export."""
