"""What the teaching page asks of a session. Disks and decoders are kept off the server's thread."""

import asyncio
import itertools
import shlex
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aiohttp import web

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.teach.session import Session
from edge_nsvm.training.teach.store import Shelf
from edge_nsvm.web.page import add_page, describe_model

MAX_UPLOAD_BYTES = 50 * 10**6

_PHOTO_PIXELS = 1920 * 1080
_THUMBNAIL_PIXELS = 240 * 180
_NEWEST = 6
_CAPTURE_WAIT_S = 5.0


def teaching_app(session: Session) -> web.Application:
    # Older versions of aiohttp refuse a body of exactly this size.
    app = web.Application(client_max_size=MAX_UPLOAD_BYTES + 1)
    add_page(app, session.feed, "teach", Path(__file__).parent / "assets")
    routes = _Routes(session)
    app.add_routes(
        [
            web.get("/state", routes.state),
            web.get("/photos/{shelf}", routes.photos),
            web.get("/photos/{shelf}/{photo}", routes.thumbnail),
            web.post("/capture/{shelf}", routes.capture),
            web.post("/upload/{shelf}", routes.upload),
            web.post("/train", routes.train),
            web.post("/{action}", routes.act),
        ]
    )
    return app


class _Routes:
    """Every post answers with the new state."""

    def __init__(self, session: Session) -> None:
        self._session, self._store = session, session.store
        store = session.store
        self._actions: Mapping[str, Callable[[Mapping[str, str]], object]] = {
            "add-class": lambda form: store.add_class(form["name"]),
            "rename-class": lambda form: store.rename_class(form["shelf"], form["name"]),
            "delete-class": lambda form: store.delete_class(form["shelf"]),
            "delete": lambda form: store.delete_photos(form["shelf"], form["photos"].split()),
            "move": lambda form: store.move_photos(
                form["shelf"], form["photos"].split(), form["to"]
            ),
            "undo": lambda form: store.undo(),
            "empty-trash": lambda form: store.empty_trash(),
            "view": self._set_view,
            "cancel": lambda form: session.training.cancel(),
        }

    async def state(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._state))

    async def photos(self, request: web.Request) -> web.Response:
        shelf = await asyncio.to_thread(self._store.shelf, request.match_info["shelf"])
        return web.json_response([(key, as_text(path.name)) for key, path in shelf.photos.items()])

    async def thumbnail(self, request: web.Request) -> web.Response:
        """What the model will see of the photo."""

        def draw() -> bytes:
            path = self._store.photo(request.match_info["shelf"], request.match_info["photo"])
            return jpeg(shrunk(self._session.view.apply(read_image(path)), _THUMBNAIL_PIXELS))

        return web.Response(body=await asyncio.to_thread(draw), content_type="image/jpeg")

    async def capture(self, request: web.Request) -> web.Response:
        """One photo a request, so that a lost connection cannot leave the button held."""
        feed, key = self._session.feed, request.match_info["shelf"]
        self._session.captured_s = time.monotonic()
        if not (shot := await feed.next_shot(_CAPTURE_WAIT_S, _PHOTO_PIXELS)):
            raise EdgeNsvmError(feed.fault or "the camera gives no picture")
        await asyncio.to_thread(lambda: self._store.add_photo(key, shot.plain_jpeg))
        return await self.state(request)

    async def upload(self, request: web.Request) -> web.Response:
        name = request.query.get("name", "photo")
        if (request.content_length or 0) > MAX_UPLOAD_BYTES:
            raise EdgeNsvmError(f"{name}: over the limit of {MAX_UPLOAD_BYTES // 10**6} MB a photo")
        content = await request.read()
        await asyncio.to_thread(self._store.add_photo, request.match_info["shelf"], content, name)
        return await self.state(request)

    async def train(self, request: web.Request) -> web.Response:
        self._session.training.start(self._session.view)
        return await self.state(request)

    async def act(self, request: web.Request) -> web.Response:
        try:
            action = self._actions[request.match_info["action"]]
            form = {key: str(value) for key, value in (await request.post()).items()}
            await asyncio.to_thread(action, form)
        except (LookupError, ValueError) as error:
            raise EdgeNsvmError(f"not a request that the page makes: {error!r}") from error
        return await self.state(request)

    def _set_view(self, form: Mapping[str, str]) -> None:
        left, top, width, height = map(float, form["crop"].split(","))
        crop = left, top, width, height
        self._session.view = View(crop, int(form["rotation"]), form["flip"] == "true")

    def _state(self) -> dict[str, Any]:
        session = self._session
        # Read first: once it says done, the model is the new one.
        status = session.training.status
        return {
            "classes": [_describe_shelf(shelf) for shelf in self._store.classes()],
            "doubtful": _describe_shelf(self._store.doubtful()),
            "undo": self._store.last_change,
            "trash": self._store.trash_folder.exists(),
            "view": asdict(session.view),
            "model": session.model and describe_model(session.model),
            "training": asdict(status),
            "command": _same_training(session),
            "upload_limit_bytes": MAX_UPLOAD_BYTES,
        }


def _describe_shelf(shelf: Shelf) -> dict[str, Any]:
    newest = list(itertools.islice(shelf.photos, _NEWEST))
    return {"key": shelf.key, "name": shelf.name, "count": len(shelf.photos), "newest": newest}


def _same_training(session: Session) -> str:
    """The command that gives the model which the Train button gives."""
    training, view = session.training, session.view
    words = ["edge-nsvm", "train", str(training.data), "-o", str(training.model_path)]
    if training.profile != "balanced":
        words += ["--profile", training.profile]
    if view.rotation:
        words += ["--rotate", str(view.rotation)]
    if view.flip:
        words.append("--flip")
    if view.crop != View().crop:
        words += ["--crop", ",".join(map(str, view.crop))]
    return as_text(shlex.join(words))
