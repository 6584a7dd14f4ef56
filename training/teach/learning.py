"""Training by itself after answers, and what the page says of that."""

import json
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.pictures.images import is_image
from edge_nsvm.training.teach.answers import answers_digest, thin_out
from edge_nsvm.training.teach.history import ANYONE
from edge_nsvm.training.teach.lesson import Outcome
from edge_nsvm.training.teach.model_file import photos_digest
from edge_nsvm.training.teach.trial import Trial

if TYPE_CHECKING:
    from edge_nsvm.training.teach.session import Session

_QUIET_S = 3.0
"""Answers come in runs, which one training serves."""

_one_camera = threading.Lock()
_log = logging.getLogger(__name__)


class Learning:
    """The folder notes which answers have been tried, so a restart takes up what a kill cut off."""

    def __init__(self, session: "Session") -> None:
        self._session, self._path = session, session.store.data / ".learning"
        self._notes = {"tried": "", "news": "", "when": "", "asked": ""}
        with suppress(OSError, TypeError, ValueError):
            self._notes |= json.loads(self._path.read_bytes())
        self._begun = self._notes["tried"]
        self._turn, self._woken, self._closed = threading.RLock(), threading.Event(), False
        threading.Thread(target=self._work, name="learning", daemon=True).start()

    def described(self) -> dict[str, object]:
        return {
            "news": self._notes["news"],
            "when": self._notes["when"],
            "asked_today": self._notes["asked"] == time.strftime("%F"),
            "earlier": len(self._session.file.earlier()),
        }

    def wake(self) -> None:
        """The answers may have changed."""
        self._woken.set()

    def note_answered(self) -> None:
        self._note(asked=time.strftime("%F"))

    def instead(self, act: Callable[[Callable[[Outcome], None]], None]) -> None:
        """For what a person does to the model, which settles the answers so far."""
        with self._turn:
            if self._session.training.status.automatic:
                self._session.training.stop()
            begun = self._begun
            try:
                act(self._settler())
            except EdgeNsvmError:
                self._begun = begun
                raise

    def close(self) -> None:
        with self._turn:
            self._closed = True
        self.wake()

    def _settler(self) -> Callable[[Outcome], None]:
        tried = self._begun = answers_digest(self._session.store.classes())
        return lambda outcome: self._note(
            tried=tried, news=outcome.news, when=time.strftime("%F %H:%M")
        )

    def _note(self, **notes: str) -> None:
        self._notes |= notes
        with suppress(EdgeNsvmError):  # At worst, the next start trains once more.
            write_atomically(self._path, json.dumps(self._notes).encode())

    def _work(self) -> None:
        while self._woken.wait() and not self._closed:
            self._woken.clear()
            if self._woken.wait(_QUIET_S):
                continue
            self._session.training.wait()
            with _one_camera:
                try:
                    with self._turn:
                        self._start()
                except (EdgeNsvmError, OSError) as error:
                    _log.warning("Not trained: %s", error)
                self._session.training.wait()

    def _start(self) -> None:
        session, store, file = self._session, self._session.store, self._session.file
        if self._closed or answers_digest(classes := store.classes()) == self._begun:
            return
        # A model for another view or task is for the person to ask for.
        trained_for = session.trained_view, file.model and file.model.task
        is_live = file.standing("") == "outdated" and trained_for == (session.view, session.task)
        if not is_live or session.page.missing(classes):
            return
        with store.change(ANYONE, ""):  # It is no step to undo, but the listings must hear of it.
            thin_out(classes, session.view)
        classes, points = store.classes(), session.page.manner.points
        labels = {
            path: Counter([mark[0] for mark in store.marks(path)] if points else [shelf.name])
            for shelf in classes
            for path in shelf.photos.values()
            if is_image(path)
        }
        lesson = session.lesson()
        trial = Trial(lesson, file.path, labels)
        session.training.start(lesson, photos_digest(classes), self._settler(), trial)
