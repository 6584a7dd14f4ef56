"""The page's forms, and what each one does. A field that holds a list is JSON."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from edge_nsvm.pictures.frames import View
from edge_nsvm.training.teach.history import Author
from edge_nsvm.training.teach.objects import ObjectStore
from edge_nsvm.training.teach.session import Session
from edge_nsvm.training.teach.stills import Still
from edge_nsvm.zones import Zone

Form: TypeAlias = Mapping[str, str]


def save_pictures(
    session: Session, still: Still, labels: Sequence[tuple[Zone | None, str]], author: Author
) -> None:
    """Each zone's picture, or for None the whole one, goes to the class with that key."""
    pictures = []
    for zone, key in labels:
        suffix, content = still.picture(zone)
        pictures.append((key, session.name_capture() + suffix, content))
    session.store.add_pictures(pictures, author)


def _mark(session: Session, form: Form, author: Author) -> None:
    still, marks, store = (
        session.stills.get(form["still"]),
        json.loads(form["marks"]),
        session.store,
    )
    if isinstance(store, ObjectStore):
        store.mark(
            still.photo or (f"{session.name_capture()}.jpg", still.picture()[1]), marks, author
        )
    else:
        save_pictures(session, still, [(still.zone(name), key) for key, name in marks], author)


def _edit_zones(session: Session, form: Form, author: Author) -> None:
    new = [(zone.get("name", ""), zone["corners"]) for zone in map(dict, json.loads(form["new"]))]
    session.store.remember(author, *session.zone_file.edit(json.loads(form["old"]), new))


def _set_view(session: Session, form: Form, author: Author) -> None:
    left, top, width, height = map(float, form["crop"].split(","))
    session.view = View((left, top, width, height), int(form["rotation"]), form["flip"] == "true")


def _gather(session: Session, form: Form, author: Author) -> None:
    session.unattended = form["unattended"] == "true"


ACTIONS: Mapping[str, Callable[[Session, Form, Author], object]] = {
    "add-class": lambda s, form, by: s.store.add_class(form["name"]),
    "rename-class": lambda s, form, by: s.store.rename_class(form["shelf"], form["name"], by),
    "delete-class": lambda s, form, by: s.store.delete_class(form["shelf"], by),
    "delete": lambda s, form, by: s.store.delete_photos(form["shelf"], form["photos"].split(), by),
    "move": lambda s, form, by: s.store.move_photos(
        form["shelf"], form["photos"].split(), form["to"], by
    ),
    "answer": lambda s, form, by: s.store.sort_unlabelled(dict(json.loads(form["classes"])), by),
    "mark": _mark,
    "edit-zones": _edit_zones,
    "undo": lambda s, form, by: s.store.undo(by),
    "empty-trash": lambda s, form, by: s.store.empty_trash(),
    "view": _set_view,
    "gather": _gather,
    "train": lambda s, form, by: s.train(),
    "cancel": lambda s, form, by: s.training.cancel(),
    "cancel-questions": lambda s, form, by: s.questions.cancel(),
}
