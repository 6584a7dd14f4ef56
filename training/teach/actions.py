"""The page's forms, and what each one does. A field that holds a list is JSON."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.zones import steadied, unmoved
from edge_nsvm.training.teach.answers import Answer
from edge_nsvm.training.teach.history import Author
from edge_nsvm.training.teach.session import Session
from edge_nsvm.training.teach.stills import Still
from edge_nsvm.training.teach.zoning import KINDS
from edge_nsvm.zones.zone import Zone, checked_name

Form: TypeAlias = Mapping[str, str]


def save_pictures(
    session: Session,
    still: Still,
    labels: Sequence[tuple[str, str | None]],
    author: Author,
    correcting: bool,
) -> None:
    """The class with each key gets the picture of the zone so named, or for None the whole one."""
    if still.pose:
        # The crop has followed the camera, and training will look for it in its old place.
        still = replace(still, pixels=steadied(still.pixels, still.pose))
    pictures = []
    for key, zone in labels:
        suffix, content = still.picture(zone)
        result = still.results.get(zone)
        was_right = result and result.label == session.store.shelf(key).name
        answer = (Answer.LABELLED if was_right else Answer.CORRECTED) * correcting
        pictures.append((key, session.names.take() + answer + suffix, content))
    session.store.add_pictures(pictures, author)


def _mark(session: Session, form: Form, author: Author) -> None:
    still, marks = session.held.get(form["still"]), json.loads(form["marks"])
    correcting = form.get("correcting") == "true"
    with session.store.once(author := replace(author, step=form["still"])):
        if session.page.manner.points:
            if still.pose:  # As in `save_pictures`, and the marks move with their objects.
                points = unmoved([mark[1:] for mark in marks], still.pose)
                placed = zip(marks, points, strict=True)
                marks = [(m[0], x, y) for m, (x, y) in placed if 0 <= x <= 1 and 0 <= y <= 1]
                still = replace(still, pixels=steadied(still.pixels, still.pose))
            name = f"{session.names.take()}{Answer.CORRECTED * correcting}.jpg"
            photo = still.photo or still.past or (name, still.picture()[1])
            session.store.mark(photo, marks, author)
        else:
            save_pictures(session, still, marks, author, correcting)


def past_picture(session: Session, number: int) -> tuple[str, bytes]:
    """From the history, as it is kept there, under a name that tells its day."""
    if not (found := session.job.history and session.job.history.picture(number)):
        raise EdgeNsvmError("that picture has made room for newer ones")
    if bool(found.zone) != bool(session.cuts):
        taught = "zones' pictures" if session.cuts else "whole frames"
        raise EdgeNsvmError(f"this model learns from {taught}, so choose only those")
    if not all(session.teaches(zone) for zone in session.cuts if zone.name == found.zone):
        raise EdgeNsvmError(f"the zone '{found.zone}' has another model than the one taught here")
    when = time.strftime("%Y-%m-%d_%H-%M-%S", time.localtime(found.time_ms / 1e3))
    return f"{when}-{number}{Answer.CORRECTED}.jpg", found.jpeg


def _correct(session: Session, form: Form, author: Author) -> None:
    pictures = dict(past_picture(session, int(number)) for number in form["pictures"].split())
    session.store.correct(pictures, form["to"], author)


def _answer(session: Session, form: Form, author: Author) -> None:
    verdicts = session.questions.verdicts if session.file.model else None
    session.store.sort_unlabelled(dict(json.loads(form["classes"])), author, verdicts)
    if verdicts:
        session.learning.note_answered()


def _move(session: Session, form: Form, author: Author) -> None:
    store, shelf = session.store, form["shelf"]
    answer = Answer.LABELLED if session.file.model and store.gathered_into(shelf) else None
    store.move_photos(shelf, form["photos"].split(), form["to"], author, answer)


def _edit_zones(session: Session, form: Form, author: Author) -> None:
    file, kind = session.zone_file, KINDS[KINDS.index(form["kind"])]
    old, new = json.loads(form["old"]), json.loads(form["new"])
    if len(new) > 1:
        summary = f"Laid out {len(new)} zones"
    elif old is None:
        summary = f"Added {'an' if kind[0] == 'a' else 'a'} {kind}"
    else:
        summary = f"{'Changed' if new else 'Deleted'} “{old}”"
    for table in (table for table in new if "corners" in table):
        corners = table["corners"] = session.unplaced(table["corners"])
        if kind == "line":
            table["from"], table["to"] = table.pop("corners")
        elif not session.page.manner.points:
            Zone(old or "new", tuple((x, y) for x, y in corners)).require_quad()
    with session.store.change(author, summary) as change:
        is_first = not (file.zones or file.plan.lines)
        text, view = file.edited(kind, old, new, form.get("stem", "")), session.view
        change.set(file.text, file.write, text)
        for table in (table for table in new if "set" in table):
            session.job.loop.readings.set_number(checked_name(table["name"]), table["set"])
        if is_first and (following := session.job.loop.view):
            following.redrawn()
        # The first zone resets the view, and taking it back restores that.
        view, session.view = session.view, view
        change.set(lambda: session.view, session.set_view, view)


def _set_view(session: Session, form: Form, author: Author) -> None:
    left, top, width, height = map(float, form["crop"].split(","))
    view = View((left, top, width, height), int(form["rotation"]), form["flip"] == "true")
    view = session.unplaced_view(view)
    verb = "Flipped" if view.flip != session.view.flip else "Cropped"
    verb = "Rotated" if view.rotation != session.view.rotation else verb
    with session.store.change(author, f"{verb} the picture") as change:
        change.set(lambda: session.view, session.set_view, view)


def _gather(session: Session, form: Form, author: Author) -> None:
    session.unattended = form["unattended"] == "true"


def _change(form: Form) -> int | None:
    return int(form["change"]) if "change" in form else None


ACTIONS: Mapping[str, Callable[[Session, Form, Author], object]] = {
    "add-class": lambda s, form, by: s.store.add_class(form["name"], by),
    "rename-class": lambda s, form, by: s.store.rename_class(form["shelf"], form["name"], by),
    "delete-class": lambda s, form, by: s.store.delete_class(form["shelf"], by),
    "delete": lambda s, form, by: s.store.delete_photos(form["shelf"], form["photos"].split(), by),
    "move": _move,
    "answer": _answer,
    "correct": _correct,
    "mark": _mark,
    "edit-zones": _edit_zones,
    "undo": lambda s, form, by: s.store.undo(by, _change(form)),
    "redo": lambda s, form, by: s.store.undo(by, _change(form), again=True),
    "empty-trash": lambda s, form, by: s.store.empty_trash(),
    "view": _set_view,
    "accept-view": lambda s, form, by: s.job.loop.view.accept() if s.job.loop.view else None,
    "gather": _gather,
    "train": lambda s, form, by: s.train(),
    "go-back": lambda s, form, by: s.go_back(),
    "cancel": lambda s, form, by: s.training.cancel(),
    "cancel-questions": lambda s, form, by: s.questions.cancel(),
}
