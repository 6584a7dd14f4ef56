"""An aiohttp application on a thread of its own, which sleeps until a request comes."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.web.address import choose_token, links, listen
from edge_nsvm.web.faults import describe_fault
from edge_nsvm.web.guard import guard

_CLOSE_S = 0.5
# Each may hold a decoded photo.
_WORKERS = 2

_log = logging.getLogger(__name__)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A phone that tries https first would otherwise leave a traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


_log.addFilter(_is_our_fault)


class Server:
    """Serves `app` behind the guard, and logs the links to it."""

    def __init__(self, address: str, app: web.Application) -> None:
        with ExitStack() as unless_started:
            listener = unless_started.enter_context(listen(address))
            host, port = listener.getsockname()[:2]
            token = choose_token(host)
            unless_started.pop_all()
        app.middlewares.append(_faults_as_text)
        guard(app, port, token)
        # No access log: it would hold the token, and a line for every frame.
        self._runner = web.AppRunner(app, access_log=None, logger=_log, shutdown_timeout=_CLOSE_S)
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_WORKERS, "web"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="web", daemon=True)
        self._thread.start()

        async def start() -> None:
            await self._runner.setup()
            await web.SockSite(self._runner, listener).start()

        asyncio.run_coroutine_threadsafe(start(), self._loop).result()
        self.links = links(host, port, token)
        _log.info("Open %s", "\n  or ".join(self.links))

    def close(self) -> None:
        for step in (self._runner.cleanup, self._loop.shutdown_default_executor):
            asyncio.run_coroutine_threadsafe(step(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


@web.middleware
async def _faults_as_text(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (EdgeNsvmError, OSError, MemoryError) as error:
        text = describe_fault(error).encode(errors="replace").decode()
        raise web.HTTPBadRequest(text=text) from error
    except web.HTTPException as error:
        if error.text == f"{error.status}: {error.reason}":
            error.text = "edge-nsvm knows no such request. Load the page again"
        raise
    except Exception as error:
        _log.exception("%s failed", request.path)
        raise web.HTTPInternalServerError(text="that failed. See what edge-nsvm printed") from error
