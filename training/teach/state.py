"""All that the teaching page shows of a session, as JSON."""

import itertools
import shlex
from dataclasses import asdict
from typing import Any

from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import View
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
    if standing == "current" and session.trained_view != session.view:
        standing = "outdated"
    if author.tab:
        session.training.prepare()
    return {
        "classes": [_describe_shelf(shelf) for shelf in classes],
        "doubtful": _describe_shelf(store.doubtful()),
        "undo": store.undoable(author),
        "trash": store.trash_folder.exists(),
        "view": asdict(session.view),
        "model": session.model and describe_model(session.model),
        "model_path": as_text(str(session.file.path)),
        "standing": standing,
        "training": asdict(status),
        "command": _same_training(session),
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
