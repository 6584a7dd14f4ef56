"""The page: for each camera its files, its frames, any history, and any panel for teaching."""

import asyncio
import json
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aiohttp import web

from edge_nsvm.common.memory import MIB, resident_bytes
from edge_nsvm.common.templates import render
from edge_nsvm.models.model import Model
from edge_nsvm.outputs.home_assistant import topic_keys
from edge_nsvm.web.feed import Feed
from edge_nsvm.web.server import Server
from edge_nsvm.web.shot import Shot

if TYPE_CHECKING:
    from edge_nsvm.outputs.history import Store

_ASSETS = Path(__file__).parent / "assets"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FRAME_WAIT_S = 1.0
_SHOWN_PIXELS = 640 * 480


@dataclass(frozen=True)
class Panel:
    """`NAME.html` from `assets` stands beside the live picture, with `NAME.js` in charge.

    The default is for watching, and has no route that changes anything.
    """

    name: str = "watch"
    assets: Path = _ASSETS
    add_routes: Callable[[web.Application], None] = lambda app: None
    sending: Callable[[web.Request, Shot], dict[str, Any]] = lambda request, shot: {}
    """What it adds to each frame's report."""
    large_pixels: int = _SHOWN_PIXELS
    """What a page that has zoomed in is sent."""
    upload_bytes: int = 0


@dataclass(frozen=True)
class Watched:
    name: str
    """Empty for a run's only camera."""
    feed: Feed
    model: Callable[[], Model | None]
    history: "Store | None"
    panel: Panel


def serve_page(address: str, cameras: Sequence[Watched]) -> Server:
    """Serve on `[HOST:]PORT` and log the link. A named camera is under `/cameras/NAME/`."""
    # Older versions of aiohttp refuse a body of exactly this size.
    app = web.Application(client_max_size=max(each.panel.upload_bytes for each in cameras) + 1)
    # One thread, so that many viewers take no more memory than one.
    painter = ThreadPoolExecutor(1, "web-frames")
    keys = topic_keys([each.name for each in cameras if each.name])

    async def send_first(request: web.Request) -> web.Response:
        return web.Response(status=302, headers={"Location": f"cameras/{keys[cameras[0].name]}/"})

    async def stop_painter(app: web.Application) -> None:
        painter.shutdown()

    for camera in cameras:
        part = web.Application() if keys else app
        _add_files(part, camera, keys)
        _add_frames(part, camera, cameras, painter)
        if camera.history:
            from edge_nsvm.web.timeline import add_timeline

            add_timeline(part, camera.history)
        camera.panel.add_routes(part)
        if keys:
            app.add_subapp(f"/cameras/{keys[camera.name]}/", part)
    if keys:
        app.router.add_get("/", send_first)
    app.on_cleanup.append(stop_painter)
    return Server(address, app)


def describe_model(model: Model) -> dict[str, Any]:
    return {
        "counted": model.counted,
        "classes": model.classes,
        "photo_counts": model.photo_counts,
        "profile": model.profile,
        "quality": f"Validation: {model.head.validation_text.format(model.validation_accuracy)}.",
        "view": asdict(model.view),
    }


def frame_response(report: dict[str, Any], jpeg: bytes) -> web.Response:
    """A line of JSON, then the JPEG that it describes."""
    body = json.dumps(report).encode() + b"\n" + jpeg
    return web.Response(body=body, content_type="application/octet-stream")


def _add_files(app: web.Application, camera: Watched, keys: dict[str, str]) -> None:
    panel = camera.panel
    assets = (*_ASSETS.iterdir(), *panel.assets.iterdir())
    files = {path.name: path for path in assets if path.suffix in _TYPES}
    html = render(
        _ASSETS / "page.html",
        name=panel.name,
        panel=(panel.assets / f"{panel.name}.html").read_text("utf-8"),
        camera=camera.name,
        cameras=keys,
        has_history=bool(camera.history),
    ).encode()

    async def send_file(request: web.Request) -> web.Response:
        path = files.get(request.url.name)
        body, kind = (path.read_bytes(), _TYPES[path.suffix]) if path else (html, "text/html")
        return web.Response(body=body, content_type=kind, charset="utf-8")

    app.add_routes(web.get(f"/{name}", send_file) for name in ("", *files))


def _add_frames(
    app: web.Application, camera: Watched, cameras: Sequence[Watched], painter: Executor
) -> None:
    feed, panel = camera.feed, camera.panel
    # By which a tab notices a restart, even one that it slept through.
    process = {"page": panel.name, "run": secrets.token_hex(8)}

    async def send_frame(request: web.Request) -> web.Response:
        """Without a picture, if no frame came in time."""
        query = request.query
        heat, pixels = "heat" in query, panel.large_pixels if "large" in query else _SHOWN_PIXELS
        report: dict[str, Any] = {}
        picture = b""
        if shot := await feed.next_shot(_FRAME_WAIT_S, heat=heat, zone=query.get("heat")):
            report = shot.report(query.get("edition", "")) | {"memory_mib": resident_bytes() / MIB}
            report |= panel.sending(request, shot)
            picture = await asyncio.wrap_future(painter.submit(shot.jpeg, pixels, heat=heat))
        report["fault"] = feed.fault
        report["offline"] = [bool(each.feed.fault) for each in cameras]
        return frame_response(report | process, picture)

    async def send_model(request: web.Request) -> web.Response:
        return web.json_response((model := camera.model()) and describe_model(model))

    app.add_routes([web.get("/frame", send_frame), web.get("/model", send_model)])
