"""What the teaching page asks of a session. Disks and decoders are kept off the server's thread."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import MAX_SIDE
from edge_nsvm.training.teach.actions import ACTIONS, save_pictures
from edge_nsvm.training.teach.history import Author
from edge_nsvm.training.teach.objects import ObjectStore
from edge_nsvm.training.teach.session import Session
from edge_nsvm.training.teach.state import describe_session
from edge_nsvm.training.teach.stills import PHOTO_PIXELS, Still
from edge_nsvm.web.page import add_page, frame_response
from edge_nsvm.web.shot import Shot, describe_zones
from edge_nsvm.zones import Zone

MAX_UPLOAD_BYTES = 50 * 10**6

_THUMBNAIL_PIXELS = 240 * 180
_CAPTURE_WAIT_S = 5.0


def teaching_app(session: Session) -> web.Application:
    # Older versions of aiohttp refuse a body of exactly this size.
    app = web.Application(client_max_size=MAX_UPLOAD_BYTES + 1)
    add_page(app, session.feed, "teach", Path(__file__).parent / "assets", PHOTO_PIXELS)
    routes = _Routes(session)
    app.add_routes(
        [
            web.get("/state", routes.state),
            web.get("/zones", routes.zones),
            web.get("/photos/{shelf}", routes.photos),
            web.get("/photos/{shelf}/{photo}", routes.thumbnail),
            web.post("/capture/{shelf}", routes.capture),
            web.post("/upload/{shelf}", routes.upload),
            web.post("/still", routes.still),
            web.post("/still/{shelf}/{photo}", routes.stored_still),
            web.post("/questions", routes.questions),
            web.post("/{action}", routes.act),
        ]
    )
    return app


class _Routes:
    """Every post that changes something answers with the new state."""

    def __init__(self, session: Session) -> None:
        self._session, self._store = session, session.store
        # Choosing takes seconds, which the threads that serve everything else cannot spare.
        self._choosers = ThreadPoolExecutor(2, "web-questions")

    async def state(self, request: web.Request) -> web.Response:
        state = await asyncio.to_thread(describe_session, self._session, _author(request))
        return web.json_response(state | {"upload_limit_bytes": MAX_UPLOAD_BYTES})

    async def zones(self, request: web.Request) -> web.Response:
        return web.json_response(describe_zones(self._session.zones))

    async def photos(self, request: web.Request) -> web.Response:
        shelf = await asyncio.to_thread(self._store.shelf, request.match_info["shelf"])
        return web.json_response([(key, as_text(path.name)) for key, path in shelf.photos.items()])

    async def thumbnail(self, request: web.Request) -> web.Response:
        """What the model will see of the photo."""

        def draw() -> bytes:
            view = self._session.view
            area = round(_THUMBNAIL_PIXELS / (view.crop[2] * view.crop[3]))
            pixels = self._session.read(self._photo(request), area)
            return jpeg(shrunk(view.apply(pixels), _THUMBNAIL_PIXELS))

        return web.Response(body=await asyncio.to_thread(draw), content_type="image/jpeg")

    async def capture(self, request: web.Request) -> web.Response:
        """One frame a request, so that a lost connection cannot leave the button held."""
        self._session.note_capture()
        shot, key = await self._next_shot(), request.match_info["shelf"]
        still, name = Still(shot.pixels, shot.layout.zones), request.query.get("zone")
        zones: Sequence[Zone | None] = [still.zone(name)] if name else still.zones
        labels = [(zone, key) for zone in zones or [None]]
        await asyncio.to_thread(save_pictures, self._session, still, labels, _author(request))
        return await self.state(request)

    async def upload(self, request: web.Request) -> web.Response:
        name = request.query.get("name", "photo")
        if (request.content_length or 0) > MAX_UPLOAD_BYTES:
            raise EdgeNsvmError(f"{name}: over the limit of {MAX_UPLOAD_BYTES // 10**6} MB a photo")
        content = await request.read()
        key, author = request.match_info["shelf"], _author(request)
        await asyncio.to_thread(self._store.add_photo, key, content, name, author)
        return await self.state(request)

    async def still(self, request: web.Request) -> web.Response:
        """The next frame, held for marking, with what the model makes of it."""
        shot = await self._next_shot()
        guesses = [record.result and record.result.nearest for record in shot.records]
        report = {"guesses": guesses, "objects": shot.report()["objects"], "marks": []}
        return await self._hold(request, Still(shot.pixels, shot.layout.zones), report)

    async def stored_still(self, request: web.Request) -> web.Response:
        photo, store = await asyncio.to_thread(self._photo, request), self._store
        pixels = await asyncio.to_thread(self._session.read, photo, PHOTO_PIXELS // 2)
        points = store.points(photo) if isinstance(store, ObjectStore) else []
        report = {"guesses": [], "objects": [], "marks": [(p.label, p.x, p.y) for p in points]}
        return await self._hold(request, Still(pixels, photo=photo), report)

    async def questions(self, request: web.Request) -> web.Response:
        session, by_look = self._session, "groups" in request.query
        choose = partial(session.questions.choose, session.lesson(), session.zones, by_look=by_look)
        return web.json_response(await asyncio.wrap_future(self._choosers.submit(choose)))

    async def act(self, request: web.Request) -> web.Response:
        try:
            action = ACTIONS[request.match_info["action"]]
            form = {key: str(value) for key, value in (await request.post()).items()}
            await asyncio.to_thread(action, self._session, form, _author(request))
        except EdgeNsvmError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise EdgeNsvmError("edge-nsvm knows no such request. Load the page again") from error
        return await self.state(request)

    def _photo(self, request: web.Request) -> Path:
        return self._store.photo(request.match_info["shelf"], request.match_info["photo"])

    async def _next_shot(self) -> Shot:
        """Zones are cut from the frame as the camera gave it."""
        feed, most = self._session.feed, MAX_SIDE**2 if self._session.zones else PHOTO_PIXELS
        if not (shot := await feed.next_shot(_CAPTURE_WAIT_S, most)):
            raise EdgeNsvmError(feed.fault or "the camera gives no picture")
        return shot

    async def _hold(
        self, request: web.Request, still: Still, report: dict[str, Any]
    ) -> web.Response:
        key = self._session.stills.hold(_author(request).tab, still)
        _, picture = await asyncio.to_thread(still.picture)
        return frame_response(
            report | {"still": key, "zones": describe_zones(still.zones)}, picture
        )


def _author(request: web.Request) -> Author:
    return Author(request.query.get("tab", ""), request.query.get("step", ""))
