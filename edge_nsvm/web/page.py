"""The watch page: its files, and the route that gives it frames."""

import asyncio
import json
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from string import Template
from typing import Any

from aiohttp import web

from edge_nsvm.common.memory import MIB, resident_bytes
from edge_nsvm.models.model import Model
from edge_nsvm.outputs import Output, Record
from edge_nsvm.pictures.frames import Image
from edge_nsvm.web.feed import Feed
from edge_nsvm.web.server import Server
from edge_nsvm.web.shot import Shot

_ASSETS = Path(__file__).parent / "assets"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FRAME_WAIT_S = 1.0
_SHOWN_PIXELS = 640 * 480


class WatchPage(Output):
    def __init__(self, address: str, model: Model) -> None:
        self._feed = Feed()
        app = web.Application()
        add_page(app, self._feed, "watch", _ASSETS)

        async def describe(request: web.Request) -> web.Response:
            return web.json_response(describe_model((*self._feed.layout.models, model)[0]))

        app.router.add_get("/model", describe)
        self._server = Server(address, app)
        self.links = self._server.links

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        self._feed.write_frame(image, records)

    def offer_view(self, accept: Callable[[], None]) -> None:
        self._feed.offer_view(accept)

    def outage(self, reason: str) -> None:
        self._feed.outage(reason)

    def close(self) -> None:
        self._server.close()


def describe_model(model: Model) -> dict[str, Any]:
    return {
        "counted": model.counted,
        "classes": model.classes,
        "photo_counts": model.photo_counts,
        "profile": model.profile,
        "quality": f"Validation: {model.head.validation_text.format(model.validation_accuracy)}.",
        "view": asdict(model.view),
    }


def add_page(
    app: web.Application,
    feed: Feed,
    name: str,
    assets: Path,
    large_pixels: int = _SHOWN_PIXELS,
    sending: Callable[[web.Request, Shot], dict[str, Any]] = lambda request, shot: {},
) -> None:
    """Serve the live picture, with `NAME.html` from `assets` beside it and `NAME.js` in charge.

    A page that has zoomed in is sent up to `large_pixels`. `sending` may add to each report.
    """
    frame, panel = (
        path.read_text("utf-8") for path in (_ASSETS / "page.html", assets / f"{name}.html")
    )
    files = {"/": (Template(frame).substitute(name=name, panel=panel).encode(), "text/html")}
    for path in (*_ASSETS.iterdir(), *assets.iterdir()):
        if path.suffix in _TYPES:
            files[f"/{path.name}"] = path.read_bytes(), _TYPES[path.suffix]
    # One thread, so that many viewers take no more memory than one.
    painter = ThreadPoolExecutor(1, "web-frames")
    # By which a tab notices a restart, even one that it slept through.
    process = {"page": name, "run": secrets.token_hex(8)}

    async def send_file(request: web.Request) -> web.Response:
        content, kind = files[request.path]
        return web.Response(body=content, content_type=kind, charset="utf-8")

    async def send_frame(request: web.Request) -> web.Response:
        """Without a picture, if no frame came in time."""
        query = request.query
        heat, pixels = "heat" in query, large_pixels if "large" in query else _SHOWN_PIXELS
        report: dict[str, Any] = {}
        picture = b""
        if shot := await feed.next_shot(_FRAME_WAIT_S, heat=heat, zone=query.get("heat")):
            report = shot.report(query.get("edition", "")) | {"memory_mib": resident_bytes() / MIB}
            report |= sending(request, shot)
            picture = await asyncio.wrap_future(painter.submit(shot.jpeg, pixels, heat=heat))
        return frame_response(report | process | {"fault": feed.fault}, picture)

    async def accept_view(request: web.Request) -> web.Response:
        """The one thing that a page for watching can change."""
        if feed.accept_view:
            feed.accept_view()
        return web.Response()

    async def stop_painter(app: web.Application) -> None:
        painter.shutdown()

    app.add_routes([web.get("/frame", send_frame), *(web.get(path, send_file) for path in files)])
    app.router.add_post("/accept-view", accept_view)
    app.on_cleanup.append(stop_painter)


def frame_response(report: dict[str, Any], jpeg: bytes) -> web.Response:
    """A line of JSON, then the JPEG that it describes."""
    body = json.dumps(report).encode() + b"\n" + jpeg
    return web.Response(body=body, content_type="application/octet-stream")
