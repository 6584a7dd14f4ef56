"""A static web host on loopback, for the web export."""

import threading
from collections.abc import Mapping
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from typing import Any, cast


class StaticHost(ThreadingHTTPServer):
    """It serves `folder` until it is closed. What a page posts to it goes into `posted`.

    `types` gives MIME types by suffix, where they are to differ from the usual ones.
    """

    def __init__(
        self,
        folder: Path,
        types: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        port: int = 0,
    ) -> None:
        super().__init__(("127.0.0.1", port), partial(_Handler, directory=str(folder)))
        self.types, self.headers = types or {}, headers or {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posted: Queue[bytes] = Queue()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(SimpleHTTPRequestHandler):
    @property
    def _host(self) -> StaticHost:
        return cast(StaticHost, self.server)

    def guess_type(self, path: Any) -> str:
        return self._host.types.get(Path(path).suffix) or super().guess_type(path)

    def end_headers(self) -> None:
        for name, value in self._host.headers.items():
            self.send_header(name, value)
        super().end_headers()

    def do_POST(self) -> None:
        if not self.path.startswith("/"):  # A browser that takes this host for its proxy.
            self.send_error(403)
            return
        self._host.posted.put(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments: Any) -> None:
        pass
