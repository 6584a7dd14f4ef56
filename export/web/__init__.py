"""A model as a static folder for browsers and Node: the engine, a module and a page."""

from edge_nsvm.export.web.site import export_web

__all__ = ["export_web"]
