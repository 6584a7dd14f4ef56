"""The watch page: its files, and the route that gives it frames."""

import asyncio
import json
import secrets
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
from edge_nsvm.web.feed import Feed, Shot
from edge_nsvm.web.server import Server

_ASSETS = Path(__file__).parent / "assets"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FRAME_WAIT_S = 1.0


class WatchPage(Output):
    def __init__(self, address: str, model: Model) -> None:
        self._feed = Feed()
        app = web.Application()
        add_page(app, self._feed, "watch", _ASSETS)

        async def describe(request: web.Request) -> web.Response:
            return web.json_response(describe_model(model))

        app.router.add_get("/model", describe)
        self._server = Server(address, app)
        self.links = self._server.links

    def write(self, image: Image, record: Record) -> None:
        self._feed.write(image, record)

    def outage(self, reason: str) -> None:
        self._feed.outage(reason)

    def close(self) -> None:
        self._server.close()


def describe_model(model: Model) -> dict[str, Any]:
    return {
        "classes": model.classes,
        "photo_counts": model.photo_counts,
        "profile": model.profile,
        "accuracy": model.validation_accuracy,
        "view": asdict(model.view),
    }


def add_page(app: web.Application, feed: Feed, name: str, assets: Path) -> None:
    """Serve the live picture, with `NAME.html` from `assets` beside it and `NAME.js` in charge."""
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
        """A line of JSON, then the JPEG that it describes, if a frame came in time."""
        heat = "heat" in request.query
        report: dict[str, Any] = {}
        picture = b""
        if shot := await feed.next_shot(_FRAME_WAIT_S, heat=heat):
            report = _report(shot)
            picture = await asyncio.wrap_future(
                painter.submit(lambda: shot.heat_jpeg if heat else shot.plain_jpeg)
            )
        line = json.dumps(report | process | {"fault": feed.fault}).encode()
        return web.Response(body=line + b"\n" + picture, content_type="application/octet-stream")

    async def stop_painter(app: web.Application) -> None:
        painter.shutdown()

    app.add_routes([web.get("/frame", send_frame), *(web.get(path, send_file) for path in files)])
    app.on_cleanup.append(stop_painter)


def _report(shot: Shot) -> dict[str, Any]:
    record, result = shot.record, shot.record.result
    return {
        "source": record.source,
        "result": result
        and {
            "label": result.label,
            "nearest": result.nearest,
            "confidence": result.confidence,
            # Pairs, as JavaScript would move a class named 10 to the front of an object.
            "probabilities": list(result.probabilities.items()),
        },
        "samples": [
            (sample.number, round(sample.time_ms, 3), round(sample.energy_mj, 3), sample.gated)
            for sample in shot.samples
        ],
        "energy_source": record.energy_source,
        "memory_mib": resident_bytes() / MIB,
    }
