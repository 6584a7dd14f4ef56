"""The page that shows a live loop. `edge-nsvm teach` builds its own page on it."""

from edge_nsvm.common.extras import needs_extra
from edge_nsvm.models.model import Model
from edge_nsvm.outputs import Output

__all__ = ["open_watch_page"]


def open_watch_page(address: str, model: Model) -> Output:
    """Serve on `[HOST:]PORT` and log the link. Give the result to a `Loop`, then close it."""
    with needs_extra("web"):
        from edge_nsvm.web.page import WatchPage

    return WatchPage(address, model)
