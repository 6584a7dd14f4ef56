"""What the teaching page asks of a session. Disks and decoders are kept off the server's thread."""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from aiohttp import web

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.training.teach.actions import ACTIONS, past_picture, save_pictures
from edge_nsvm.training.teach.history import Author
from edge_nsvm.training.teach.session import Session
from edge_nsvm.training.teach.state import describe_session
from edge_nsvm.training.teach.stills import PHOTO_PIXELS, Still
from edge_nsvm.web.page import Panel, frame_response
from edge_nsvm.web.shot import Shot

MAX_UPLOAD_BYTES = 50 * 10**6

_THUMBNAIL_PIXELS = 240 * 180
_CAPTURE_WAIT_S = 5.0


def teaching_panel(session: Session) -> Panel:
    routes, assets = _Routes(session), Path(__file__).parent / "assets"
    add = partial(_add_routes, routes)
    return Panel("teach", assets, add, routes.keep, PHOTO_PIXELS, MAX_UPLOAD_BYTES)


def _add_routes(routes: "_Routes", app: web.Application) -> None:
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
    app.on_shutdown.append(routes.shut_down)


class _Routes:
    """Every post that changes something answers with the new state."""

    def __init__(self, session: Session) -> None:
        self._session, self._store = session, session.store
        # Choosing takes seconds, which the threads that serve everything else cannot spare.
        self._choosers = ThreadPoolExecutor(2, "web-questions")

    def keep(self, request: web.Request, shot: Shot) -> dict[str, Any]:
        """A frame that is sent stays at hand, beside the one that the tab shows until then."""
        if not (tab := _author(request).tab):
            return {}
        key = self._session.shown.hold(tab, Still.of(shot), request.query.get("shown", ""))
        return {"shown": key}

    async def shut_down(self, app: web.Application) -> None:
        self._session.questions.cancel()  # The server would wait for it.

    async def state(self, request: web.Request) -> web.Response:
        self._note_showing(request)
        state = await asyncio.to_thread(describe_session, self._session, _author(request))
        return web.json_response(state | {"upload_limit_bytes": MAX_UPLOAD_BYTES})

    async def zones(self, request: web.Request) -> web.Response:
        file, placed = self._session.zone_file, self._session.placed
        plan, tables = await asyncio.to_thread(file.described)
        for table, zone in zip(tables["zone"], plan.zones, strict=True):
            table["corners"] = placed(zone.corners)
        for table, line in zip(tables["line"], plan.lines, strict=True):
            table["corners"] = placed([line.start, line.end])
        return web.json_response(tables)

    async def photos(self, request: web.Request) -> web.Response:
        self._note_showing(request)
        shelf = await asyncio.to_thread(self._store.shelf, request.match_info["shelf"])
        return web.json_response([(key, path.name) for key, path in shelf.photos.items()])

    async def thumbnail(self, request: web.Request) -> web.Response:
        """What the model will see of the photo."""

        def draw() -> bytes:
            view = self._session.view
            area = round(_THUMBNAIL_PIXELS / (view.crop[2] * view.crop[3]))
            pixels = Still.read(self._photo(request), self._session.file.model, area).pixels
            return jpeg(shrunk(view.apply(pixels), _THUMBNAIL_PIXELS))

        return web.Response(body=await asyncio.to_thread(draw), content_type="image/jpeg")

    async def capture(self, request: web.Request) -> web.Response:
        """One frame a request, so that a lost connection cannot leave the button held."""
        session, key, query = self._session, request.match_info["shelf"], request.query
        still = await self._frame(request)
        zones: Sequence[str | None] = [query["zone"]] if query.get("zone") else list(still.zones)
        if session.cuts and not zones:
            raise EdgeNsvmError("the picture does not show that zone")
        labels = [(key, zone) for zone in zones or [None]]
        how = _author(request), "correcting" in query
        await asyncio.to_thread(save_pictures, session, still, labels, *how)
        session.learning.wake()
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
        """The frame that the tab shows, or else the next, held for marking."""
        return await self._hold(request, await self._frame(request))

    async def stored_still(self, request: web.Request) -> web.Response:
        def read() -> Still:
            model, number = self._session.file.model, request.match_info["photo"]
            if request.match_info["shelf"] == "history" and re.fullmatch("[0-9]{1,15}", number):
                past = past_picture(self._session, int(number))
                pixels = cv2.imdecode(np.frombuffer(past[1], np.uint8), cv2.IMREAD_COLOR)
                still = Still(np.asarray(pixels), past=past)
            else:
                still = Still.read(self._photo(request), model, PHOTO_PIXELS // 2)
            if not model:
                return still
            with closing(Classifier(model)) as classifier:
                return replace(still, results={None: classifier.classify(still.pixels)})

        return await self._hold(request, await asyncio.to_thread(read))

    async def questions(self, request: web.Request) -> web.Response:
        self._note_showing(request)
        session, by_look = self._session, "groups" in request.query
        model = session.file.model if session.view == session.trained_view else None
        how = session.lesson(), session.cuts, model
        choose = partial(session.questions.choose, *how, by_look=by_look)
        return web.json_response(await asyncio.wrap_future(self._choosers.submit(choose)))

    async def act(self, request: web.Request) -> web.Response:
        try:
            action = ACTIONS[request.match_info["action"]]
            form = {key: str(value) for key, value in (await request.post()).items()}
            self._session.training.forget_failure()
            await asyncio.to_thread(action, self._session, form, _author(request))
        except EdgeNsvmError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise EdgeNsvmError("edge-nsvm knows no such request. Load the page again") from error
        self._session.learning.wake()
        return await self.state(request)

    def _photo(self, request: web.Request) -> Path:
        return self._store.photo(request.match_info["shelf"], request.match_info["photo"])

    def _note_showing(self, request: web.Request) -> None:
        folder = self._store.gathered_into(request.query.get("showing", ""))
        self._session.gatherer.note_shown(_author(request).tab, folder)

    async def _frame(self, request: web.Request) -> Still:
        if shown := request.query.get("shown"):
            return self._session.shown.get(shown)
        feed = self._session.job.feed
        if not (shot := await feed.next_shot(_CAPTURE_WAIT_S)):
            raise EdgeNsvmError(feed.fault or "the camera gives no picture")
        return Still.of(shot)

    async def _hold(self, request: web.Request, still: Still) -> web.Response:
        """With what the model makes of it."""
        key = self._session.held.hold(_author(request).tab, still)
        _, picture = await asyncio.to_thread(still.picture)
        zones = [{"name": name, "corners": corners} for name, corners in still.zones.items()]
        found = dict.fromkeys(o for result in still.results.values() for o in result.objects)
        report = {
            "guesses": {name: result.nearest for name, result in still.results.items()},
            "objects": [(each.label, each.x, each.y) for each in found],
            "marks": self._store.marks(still.photo) if still.photo else [],
        }
        return frame_response(report | {"still": key, "zones": zones}, picture)


def _author(request: web.Request) -> Author:
    return Author(request.query.get("tab", ""), request.query.get("step", ""))
