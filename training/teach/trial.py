"""Whether a model that has learned the latest answers may take the place of the live one."""

import logging
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import load_model
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import walk_files
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.data.folds import split
from edge_nsvm.training.duplicates import fingerprint
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.teach.answers import Answer
from edge_nsvm.training.teach.lesson import Lesson, Outcome
from edge_nsvm.training.teach.model_file import find_learned
from edge_nsvm.training.teach.page import find_page


def is_worse(old: Sequence[int], now: Sequence[int], strictly: bool, drift: Sequence[int]) -> bool:
    """By each photo's mistakes. Two trainings differ by chance, unless judged `strictly`.

    Any two counters also differ by some objects a photo, which a few photos cannot show. `drift` is
    that difference on all the earlier ones.
    """
    gaps = np.subtract(now, old)
    chance = 0 if strictly else max(1, math.sqrt(gaps @ gaps) / 2)
    return bool(gaps.sum() > max(chance, 2 * float(np.std(drift or [0]))))


@dataclass(frozen=True)
class Trial:
    """A job for a worker.

    The live model has learned every earlier day, so none can test it. Two more models stand in:
    both do without the held-out days, and only one learns the photos that have come since.
    """

    lesson: Lesson
    live: Path
    labels: Mapping[Path, Counter[str]]
    """Each photo's class, or how many objects of each class are marked on it."""

    def __call__(self, progress: Progress) -> Outcome:
        live, new = load_model(self.live), self.lesson.train(progress)
        assert new.model
        photos = Photos(list(self.labels), live.view, progress)
        prints = photos.map("Checking", tuple, lambda _, __, pixels: fingerprint(pixels))
        earlier = self._earlier(live, prints)
        latest = sorted(prints.keys() - set(earlier))
        corrected = [i for i in earlier if Answer.CORRECTED.is_of(photos.paths[i])]
        before, after = (self._mistakes(model, progress) for model in (live, new.model))
        earlier_before, earlier_after = before(earlier), after(earlier)
        tests = [
            ("the latest", before(latest), after(latest), False),
            ("earlier corrections", before(corrected), after(corrected), True),
            ("earlier photos", earlier_before, earlier_after, False),
        ]
        # With too few photos to do without some, the other tests must do.
        with suppress(EdgeNsvmError):
            held_out, what = self._held_out({i: prints[i] for i in earlier})
            if held_out and latest:
                pair = (self._without({*held_out, *more}, progress) for more in (latest, ()))
                without, with_them = (self._mistakes(model, progress)(held_out) for model in pair)
                tests.append((what, without, with_them, False))
        counts = find_page(live.task).manner.points
        drift = np.subtract(earlier_before, earlier_after).tolist() if counts else []
        lines = [
            f"{sum(old)} → {sum(now)} on {on} ({len(old)})" for on, old, now, _ in tests if old
        ]
        figures = f"Mistakes: {', '.join(lines)}."
        if any(is_worse(old, now, strictly, drift) for _, old, now, strictly in tests):
            advice = "Look for a wrong label, or press Train to use the photos anyway."
            return Outcome(
                None, news=f"The new model was worse, and is not used. {figures} {advice}"
            )
        added = "".join(
            f" It has learned “{c}”." for c in new.model.classes if c not in live.classes
        )
        return replace(new, news=f"A new model has learned from your answers.{added} {figures}")

    def _earlier(self, live: Model, prints: Mapping[int, np.ndarray]) -> list[int]:
        """The photos that it has learned. If it has only some fingerprints, times tell the rest."""
        came_ns = [path.stat().st_ctime_ns if path.exists() else 0 for path in self.labels]
        oldest = sorted(prints, key=came_ns.__getitem__)
        found = {oldest[place] for place in find_learned(live, [prints[i] for i in oldest])}
        saved_ns = self.live.stat().st_mtime_ns
        rest = [index for index in oldest if index not in found and came_ns[index] < saved_ns]
        return sorted([*found, *rest[: sum(live.photo_counts) - len(live.fingerprints)]])

    def _mistakes(self, model: Model, progress: Progress) -> Callable[[Sequence[int]], list[int]]:
        photos = Photos(list(self.labels), model.view, progress)
        page, whole = find_page(model.task), replace(model, view=View())

        def count(indices: Sequence[int]) -> list[int]:
            if not indices:
                return []
            results = photos.map(
                "Checking", lambda: Classifier(whole), lambda c, _, seen: c.classify(seen), indices
            )
            return [
                page.mistakes(results[i], self.labels[photos.paths[i]]) if i in results else 0
                for i in indices
            ]

        return count

    def _held_out(self, prints: Mapping[int, np.ndarray]) -> tuple[list[int], str]:
        """A fold of these photos: another one each time, so that every day gets its turn."""
        paths, page = list(self.labels), find_page(self.lesson.task)
        names = {i: "" if page.manner.points else min(self.labels[paths[i]]) for i in prints}
        sizes = Counter(names.values())
        if not (rows := [index for index in prints if sizes[names[index]] > 1]):
            return [], ""
        classes = np.unique([names[i] for i in rows], return_inverse=True)[1].tolist()
        parts = split([paths[i] for i in rows], [prints[i] for i in rows], classes)
        fold = parts.folds[hash(tuple(rows)) % len(parts.folds)].of(rows)
        return list(fold.held_out), f"held-out {'days' if 'days' in parts.units else 'photos'}"

    def _without(self, indices: Collection[int], progress: Progress) -> Model:
        """Trained on links to all the other files, and with no warning told a second time."""
        data = self.lesson.data
        left_out = {path.with_suffix("") for i, path in enumerate(self.labels) if i in indices}
        with tempfile.TemporaryDirectory() as folder:
            for path in (*walk_files(data), *data.glob(".task")):
                if path.with_suffix("") not in left_out:
                    (link := folder / path.relative_to(data)).parent.mkdir(0o700, True, True)
                    link.symlink_to(path.absolute())
            lesson = Lesson(Path(folder), self.lesson.task, self.lesson.view, like=self.live)
            logging.disable(logging.WARNING)
            try:
                model = lesson.train(progress).model
            finally:
                logging.disable(logging.NOTSET)
        assert model
        return model
