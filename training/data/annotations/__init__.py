"""Reading what labelling tools export: a reader for each, in the table of `readers`."""
