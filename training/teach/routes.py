"""What the teaching page asks of a session. Disks and decoders are kept off the server's thread."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path

from aiohttp import web

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.teach.history import Author
from edge_nsvm.training.teach.session import Session
from edge_nsvm.training.teach.state import describe_session
from edge_nsvm.web.page import add_page

MAX_UPLOAD_BYTES = 50 * 10**6

_PHOTO_PIXELS = 1920 * 1080
_THUMBNAIL_PIXELS = 240 * 180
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
            web.post("/{action}", routes.act),
        ]
    )
    return app


class _Routes:
    """Every post answers with the new state."""

    def __init__(self, session: Session) -> None:
        self._session, self._store = session, session.store
        store = session.store
        self._actions: Mapping[str, Callable[[Mapping[str, str], Author], object]] = {
            "add-class": lambda form, by: store.add_class(form["name"]),
            "rename-class": lambda form, by: store.rename_class(form["shelf"], form["name"], by),
            "delete-class": lambda form, by: store.delete_class(form["shelf"], by),
            "delete": lambda form, by: store.delete_photos(
                form["shelf"], form["photos"].split(), by
            ),
            "move": lambda form, by: store.move_photos(
                form["shelf"], form["photos"].split(), form["to"], by
            ),
            "undo": lambda form, by: store.undo(by),
            "empty-trash": lambda form, by: store.empty_trash(),
            "view": lambda form, by: self._set_view(form),
            "train": lambda form, by: session.train(),
            "cancel": lambda form, by: session.training.cancel(),
        }

    async def state(self, request: web.Request) -> web.Response:
        state = await asyncio.to_thread(describe_session, self._session, _author(request))
        return web.json_response(state | {"upload_limit_bytes": MAX_UPLOAD_BYTES})

    async def photos(self, request: web.Request) -> web.Response:
        shelf = await asyncio.to_thread(self._store.shelf, request.match_info["shelf"])
        return web.json_response([(key, as_text(path.name)) for key, path in shelf.photos.items()])

    async def thumbnail(self, request: web.Request) -> web.Response:
        """What the model will see of the photo."""

        def draw() -> bytes:
            path = self._store.photo(request.match_info["shelf"], request.match_info["photo"])
            view, model = self._session.view, self._session.model
            area = round(_THUMBNAIL_PIXELS / (view.crop[2] * view.crop[3]))
            pixels = read_image(path, levels=model.view.levels if model else None, area=area)
            return jpeg(shrunk(view.apply(pixels), _THUMBNAIL_PIXELS))

        return web.Response(body=await asyncio.to_thread(draw), content_type="image/jpeg")

    async def capture(self, request: web.Request) -> web.Response:
        """One photo a request, so that a lost connection cannot leave the button held."""
        feed, key = self._session.feed, request.match_info["shelf"]
        name = f"{self._session.name_capture()}.jpg"
        if not (shot := await feed.next_shot(_CAPTURE_WAIT_S, _PHOTO_PIXELS)):
            raise EdgeNsvmError(feed.fault or "the camera gives no picture")
        author = _author(request)
        await asyncio.to_thread(lambda: self._store.add_photo(key, shot.plain_jpeg, name, author))
        return await self.state(request)

    async def upload(self, request: web.Request) -> web.Response:
        name = request.query.get("name", "photo")
        if (request.content_length or 0) > MAX_UPLOAD_BYTES:
            raise EdgeNsvmError(f"{name}: over the limit of {MAX_UPLOAD_BYTES // 10**6} MB a photo")
        content = await request.read()
        key, author = request.match_info["shelf"], _author(request)
        await asyncio.to_thread(self._store.add_photo, key, content, name, author)
        return await self.state(request)

    async def act(self, request: web.Request) -> web.Response:
        try:
            action = self._actions[request.match_info["action"]]
            form = {key: str(value) for key, value in (await request.post()).items()}
            await asyncio.to_thread(action, form, _author(request))
        except EdgeNsvmError:
            raise
        except (LookupError, ValueError) as error:
            raise EdgeNsvmError("edge-nsvm knows no such request. Load the page again") from error
        return await self.state(request)

    def _set_view(self, form: Mapping[str, str]) -> None:
        left, top, width, height = map(float, form["crop"].split(","))
        crop = left, top, width, height
        self._session.view = View(crop, int(form["rotation"]), form["flip"] == "true")


def _author(request: web.Request) -> Author:
    return Author(request.query.get("tab", ""), request.query.get("step", ""))
