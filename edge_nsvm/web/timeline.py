"""The routes behind the timeline. They only read, and keep the disk off the server's thread."""

import asyncio
import codecs
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from aiohttp import web

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.csv_file import encoded_rows, spreadsheet_cell
from edge_nsvm.outputs.history.schema import Event, Series
from edge_nsvm.outputs.history.store import Store, subject_of
from edge_nsvm.outputs.names import timestamp

_LISTED, _EXPORTED = 24, 5000
"""Events at a time. An export holds no transaction open while a phone downloads."""
_COLUMNS = ("time", "kind", "name", "field", "value", "unit")


def add_timeline(app: web.Application, store: Store) -> None:
    async def timeline(request: web.Request) -> web.Response:
        rows = await asyncio.to_thread(store.timeline, *_filters(request))
        every = await asyncio.to_thread(store.series)
        return web.json_response(
            {
                "rows": [_describe(series) | {"points": points} for series, points in rows],
                "subjects": list({subject_of(s): s.key.name for s in every if s.key.kind}.items()),
                "labels": list(dict.fromkeys(label for each in every for label in each.labels)),
                "now": round(1e3 * time.time()),
            }
        )

    async def events(request: web.Request) -> web.Response:
        filters = _filters(request)
        found = await asyncio.to_thread(store.events, *filters, count=_LISTED, pictured=True)
        listed = [
            _describe(each.series) | {"point": (each.time_ms, each.value, each.picture)}
            for each in found
        ]
        return web.json_response({"events": listed, "more": len(found) >= _LISTED})

    async def picture(request: web.Request) -> web.Response:
        if not (found := await asyncio.to_thread(store.picture, int(request.match_info["id"]))):
            raise web.HTTPNotFound(text="that picture has made room for newer ones")
        return web.Response(body=found.jpeg, content_type="image/jpeg")

    async def export(request: web.Request) -> web.StreamResponse:
        start_ms, end_ms, subject, label = _filters(request)
        response = web.StreamResponse(headers={"Content-Disposition": "attachment"})
        response.content_type, response.charset = "text/csv", "utf-8"

        def next_rows() -> bytes:
            nonlocal start_ms
            found = store.events(
                start_ms, end_ms, subject, label, count=_EXPORTED, newest_first=False
            )
            start_ms = found[-1].time_ms + 1 if found else start_ms
            return encoded_rows(map(_row, found))

        with suppress(ConnectionError):
            await response.prepare(request)
            # Without the mark, Excel takes UTF-8 for the local code page.
            await response.write(codecs.BOM_UTF8 + encoded_rows([_COLUMNS]))
            while rows := await asyncio.to_thread(next_rows):
                await response.write(rows)
        return response

    app.router.add_get("/timeline", timeline)
    app.router.add_get("/events", events)
    app.router.add_get("/pictures/{id:[0-9]{1,15}}", picture)
    app.router.add_get("/history.csv", export)


def _filters(request: web.Request) -> tuple[int, int, str, str]:
    query = request.query
    start, end = query.get("start", "0"), query.get("end", "9" * 14)
    if not all(re.fullmatch("[0-9]{1,14}", each) for each in (start, end)):
        raise EdgeNsvmError("start and end are Unix times in milliseconds")
    return int(start), int(end), query.get("subject", ""), query.get("label", "")


def _describe(series: Series) -> dict[str, Any]:
    described = {"type": series.type, "title": series.title, "unit": series.unit}
    return {**series.key._asdict(), **described, "labels": series.labels}


def _row(event: Event) -> Iterable[object]:
    cells = *event.series.key, event.value, event.series.unit
    return timestamp(event.time_ms / 1e3), *map(spreadsheet_cell, cells)
