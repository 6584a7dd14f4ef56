"""All that the teaching page shows of a session, as JSON."""

import itertools
import shlex
from dataclasses import asdict
from typing import Any

from edge_nsvm.cameras.find import AUTO
from edge_nsvm.cameras.redact import redact
from edge_nsvm.training.teach.background import Status
from edge_nsvm.training.teach.history import Author
from edge_nsvm.training.teach.model_file import photos_digest
from edge_nsvm.training.teach.session import Session
from edge_nsvm.training.teach.shelves import Shelf
from edge_nsvm.web.page import describe_model
from edge_nsvm.zones.readings import Plan

_NEWEST = 6


def describe_session(session: Session, author: Author) -> dict[str, Any]:
    # Read first: once it says done, the model is the new one.
    status, store, file = session.training.status, session.store, session.file
    classes = store.classes()
    photos, missing = photos_digest(classes), session.page.missing(classes)
    if status.phase != "running" and session.training.attempted != (photos, session.view):
        status = Status()  # What it said of other photos may no longer be true.
    standing = file.standing(photos)
    trained_for = session.trained_view, file.model and file.model.task
    if standing == "current" and trained_for != (session.view, session.task):
        standing = "outdated"
    # A run may be watched for months, and its memory is for the frames.
    if session.alone and author.tab and status.phase != "running" and not session.questions.step:
        session.training.standby.prepare()
    session.zone_file.refresh()
    undo, redo = (
        change and {"id": change.id, "step": change.author.step, "summary": change.text}
        for change in store.undoable(author)
    )
    return {
        "manner": asdict(session.page.manner),
        "classes": [_describe(s) | {"fixed": s.name.casefold() in store.fixed} for s in classes],
        "missing": missing,
        "doubtful": _describe(store.doubtful()),
        "unlabelled": _describe(store.unlabelled()),
        "gathering": {
            "unattended": session.unattended,
            "cap_bytes": session.gatherer.cap_bytes,
            "footage": session.questions.footage is not None,
            "step": session.questions.step,
        },
        "zones": {
            "count": len(session.zone_file.zones),
            "edition": str(hash((session.zone_file.plan, *session.placed([(0, 0), (1, 1)])))),
            "fault": session.zone_file.fault,
            "caution": session.zone_file.fault or session.job.models.fault,
        },
        "undo": undo,
        "redo": redo,
        "trash": store.trash_folder.exists(),
        "view": asdict(session.placed_view),
        "model": file.model and describe_model(file.model),
        "model_path": str(file.path),
        "standing": standing,
        "training": asdict(status),
        "learning": session.learning.described(),
        "command": session.lesson().command(file.path),
        "run_command": _run_command(session),
    }


def _describe(shelf: Shelf) -> dict[str, Any]:
    return {
        "key": shelf.key,
        "name": shelf.name,
        "is_class": shelf.is_class,
        "count": len(shelf.photos),
        "objects": shelf.objects,
        "newest": list(itertools.islice(shelf.photos, _NEWEST)),
    }


def _run_command(session: Session) -> str:
    """The page never shows a camera's password."""
    if not session.alone:
        return ""
    camera, zones = session.job.settings.camera or AUTO, session.zone_file
    words = ["edge-nsvm", "run", "--camera", *[redact(camera)] * (camera != AUTO)]
    words += ["-m", str(session.file.path), *["--zones", str(zones.path)] * (zones.plan != Plan())]
    return shlex.join(words)
