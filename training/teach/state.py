"""All that the teaching page shows of a session, as JSON."""

import itertools
import shlex
from dataclasses import asdict
from typing import Any

from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.images import is_image
from edge_nsvm.training.teach.background import Status
from edge_nsvm.training.teach.history import Author
from edge_nsvm.training.teach.model_file import photos_digest
from edge_nsvm.training.teach.session import Session
from edge_nsvm.training.teach.shelves import Shelf
from edge_nsvm.web.page import describe_model

_NEWEST = 6


def describe_session(session: Session, author: Author) -> dict[str, Any]:
    # Read first: once it says done, the model is the new one.
    status, store = session.training.status, session.store
    classes = store.classes()
    photos = photos_digest(classes)
    if status.phase != "running" and photos != session.attempted:
        status = Status()  # What it said of other photos may no longer be true.
    standing = session.file.standing(photos)
    trained_for = session.trained_view, session.model and session.model.task
    if standing == "current" and trained_for != (session.view, session.task):
        standing = "outdated"
    if author.tab and status.phase != "running" and not session.questions.step:
        session.training.standby.prepare()
    session.zone_file.refresh()
    return {
        "task": session.task,
        "classes": [_describe_shelf(shelf) for shelf in classes],
        "doubtful": _describe_shelf(store.doubtful()),
        "unlabelled": _describe_shelf(store.unlabelled()),
        "gathering": {
            "unattended": session.unattended,
            "cap_bytes": session.gatherer.cap_bytes,
            "footage": session.questions.footage is not None,
            "step": session.questions.step,
        },
        "zones": {
            "count": len(session.zones),
            "edition": str(hash(session.zones)),
            "fault": session.zone_file.fault,
        },
        "undo": store.undoable(author),
        "trash": store.trash_folder.exists(),
        "view": asdict(session.view),
        "model": session.model and describe_model(session.model),
        "model_path": as_text(str(session.file.path)),
        "standing": standing,
        "training": asdict(status),
        "command": session.lesson().command(session.training.model_path),
        "run_command": _run_command(session),
    }


def _describe_shelf(shelf: Shelf) -> dict[str, Any]:
    return {
        "key": shelf.key,
        "name": shelf.name,
        "count": len(shelf.photos),
        "objects": shelf.objects,
        # Training needs two photos of a class, or one clip.
        "enough": len(shelf.photos) > 1 or not all(map(is_image, shelf.photos.values())),
        "newest": list(itertools.islice(shelf.photos, _NEWEST)),
    }


def _run_command(session: Session) -> str:
    words = ["edge-nsvm", "run", "--camera", "-m", str(session.file.path)]
    return as_text(
        shlex.join([*words, *(["--zones", str(session.zone_file.path)] if session.zones else [])])
    )
