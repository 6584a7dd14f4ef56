"""`python -m edge_nsvm.benchmarks.compare.few_labels DATA`: a few labels, footage and a teacher.

Each row is stored in few-labels.json as it is measured, so a run that was stopped goes on.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from time import perf_counter, process_time

import click
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.benchmarks import pklot
from edge_nsvm.benchmarks.compare import sets
from edge_nsvm.benchmarks.compare.few_labels_page import CASES, PARKING, Case, page
from edge_nsvm.benchmarks.compare.sets import Figures, Places
from edge_nsvm.benchmarks.peers import MOBILENETS
from edge_nsvm.benchmarks.result_page import write_report
from edge_nsvm.cli import run_command
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.files import write_atomically
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.data.folders import Dataset, read_classes
from edge_nsvm.training.distil.embedding import embed
from edge_nsvm.training.distil.footage import Footage, sample_footage
from edge_nsvm.training.distil.labelling import Labeller
from edge_nsvm.training.distil.networks import Embeddings, Teacher, open_teacher
from edge_nsvm.training.distil.student import add_teacher
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.trainer import train

FOREIGN_POOL, BAYS_PER_DAY, TIMED_PICTURES = 500, 100, 2000

Rows = NDArray[np.intp]
_FOLDER = click.Path(path_type=Path, file_okay=False)


@dataclass(frozen=True)
class Study:
    places: Places

    def teacher(self, name: str) -> Teacher:
        return _open(self.places.data / "tflite" / MOBILENETS[name] if name in MOBILENETS else None)

    def part(self, name: str, split: str = "train") -> Dataset:
        return _read(self.places.data / sets.SETS[name], split)

    def embeddings(self, network: str, name: str, split: str = "train") -> Embeddings:
        return _embedded(self.teacher(network), self.part(name, split).paths)

    def rows(self, name: str, case: Case, draw: int) -> tuple[Rows, Rows]:
        """Of the training half: the labelled photos, and those in the pool."""
        dataset, random = self.part(name), np.random.default_rng(draw)
        own, labels = sets.rows_per_class(dataset, case.labels, draw), np.array(dataset.labels)
        pool = np.setdiff1d(np.arange(len(labels)), own)
        if case.pool == "foreign":
            pool = random.permutation(pool)[:FOREIGN_POOL]
        elif case.pool == "lopsided":
            common = labels[pool] == np.argsort(-np.bincount(labels), kind="stable")[draw]
            others = random.permutation(pool[~common])[: common.sum() // 9]
            pool = np.concatenate([pool[common], others])
        return own, pool

    def labelled_pool(self, name: str, case: Case, draw: int) -> Embeddings:
        """The teacher's scores of the training half, with the given labels as they are."""
        (own, pool), labels = self.rows(name, case, draw), np.array(self.part(name).labels)
        found = self.embeddings(case.teacher, name)
        scores = np.eye(labels.max() + 1, dtype=np.float32)[labels]
        labeller = Labeller(found[own], found[pool])
        scores[pool] = labeller.scores(np.arange(len(own)), labels[own])[1]
        return np.asarray(scores)

    def ours(self, name: str, case: Case, draw: int) -> Figures:
        dataset, (own, pool) = self.part(name), self.rows(name, case, draw)
        pictures = [dataset.paths[row] for row in pool]
        if case.pool == "foreign":
            others = [p for other in sets.SETS if other != name for p in self.part(other).paths]
            pictures += [others[i] for i in np.random.default_rng(draw).permutation(len(others))]
            pictures = pictures[: 2 * len(pool)]
        self.embeddings(case.teacher, name)
        labelled, test = sets.subset(dataset, own), self.part(name, "test")
        figures = _trial(labelled, pictures, self.teacher(case.teacher), test)
        if case.pool == "rest":
            answers = self.labelled_pool(name, case, draw)[pool].argmax(1)
            figures["teacher"] = mean_class_accuracy(np.array(dataset.labels)[pool], answers)
        return figures

    def peer(self, network: str, name: str) -> Figures:
        """A ridge head, on the labels alone and on the teacher's scores of the same pools."""
        with needs_extra("train"):
            from sklearn.linear_model import RidgeCV

        def accuracies(rows: Rows, targets: Sequence[Embeddings]) -> list[float]:
            head = RidgeCV(np.geomspace(0.003, 3, 7))
            head.fit(self.embeddings(network, name)[rows], np.hstack(targets)[rows])
            scores = head.predict(self.embeddings(network, name, "test"))
            answers = (part.argmax(1) for part in np.hsplit(scores, len(targets)))
            return [mean_class_accuracy(self.part(name, "test").labels, a) for a in answers]

        trials = [(c, draw) for c in CASES if c.pool == "rest" for draw in range(sets.DRAWS)]
        targets = [self.labelled_pool(name, case, draw) for case, draw in trials]
        figures: Figures = {}
        for (case, draw), target, taught in zip(
            trials, targets, accuracies(np.arange(len(targets[0])), targets), strict=True
        ):
            (plain,) = accuracies(self.rows(name, case, draw)[0], [target])
            figures.setdefault(case.title, []).append({"plain": plain, "taught": taught})
        return figures

    def parking(self, draw: int) -> Figures:
        """Every second day is for testing. One of the rest gives labels, and the others a pool."""
        days = _days(self.places.data / "parking" / "pucpr", self.places.cache / "pucpr")
        seen, tests = days[::2], [pklot.draw(day, 100, seed=1) for day in days[1::2]]
        labelled = pklot.draw(seen.pop(draw * len(seen) // sets.DRAWS), 10, draw)
        pictures = [
            bays[row]
            for bays in (free + occupied for free, occupied in seen)
            for row in np.random.default_rng(0).permutation(len(bays))[:BAYS_PER_DAY]
        ]
        paths = tuple(path for test in tests for path in test.paths)
        test = Dataset(pklot.CLASSES, paths, tuple(c for test in tests for c in test.labels))
        teacher = self.teacher(PARKING.teacher)
        _embedded(teacher, (*labelled.paths, *pictures))
        return _trial(labelled, pictures, teacher, test)

    def jobs(self, draws: int) -> Iterator[tuple[str, Callable[[], Figures]]]:
        """One draw of everything comes first."""
        for draw in range(draws):
            for case in CASES:
                for name in sets.SETS if case.labels or not draw else ():
                    yield f"{case.title}/{name}/{draw}", partial(self.ours, name, case, draw)
            yield f"{PARKING.title}/pucpr/{draw}", partial(self.parking, draw)
            for network in () if draw else MOBILENETS:
                for name in sets.SETS:
                    yield f"{network}/{name}", partial(self.peer, network, name)

    def timed(self) -> Figures:
        """The command as a user runs it, with no embeddings cached and then with all."""
        labelled = sets.sample(self.part("TrashNet"), 60)
        rest = [p for split in ("train", "test") for p in self.part("TrashNet", split).paths]
        pool = [path for path in rest if path not in labelled.paths][:TIMED_PICTURES]
        self.teacher(PARKING.teacher)
        with tempfile.TemporaryDirectory() as scratch:
            places = [f"photos/{label}" for label in labelled.labels] + ["pool"] * len(pool)
            for number, path in enumerate([*labelled.paths, *pool]):
                Path(scratch, places[number]).mkdir(parents=True, exist_ok=True)
                Path(scratch, places[number], f"{number}.jpg").symlink_to(path.resolve())
            variables, seconds = {**os.environ, "EDGE_NSVM_CACHE": scratch}, []
            command = [sys.executable, "-m", "edge_nsvm", "train", f"{scratch}/photos"]
            command += ["--unlabelled", f"{scratch}/pool", "-o", f"{scratch}/model.nsvm"]
            for _ in range(2):
                start = perf_counter()
                subprocess.run(command, env=variables, check=True)
                seconds.append(perf_counter() - start)
        return {"pictures": len(pool), "seconds": seconds}


@cache
def _open(path: Path | None) -> Teacher:
    return open_teacher(path) if path else open_teacher()


@cache
def _read(folder: Path, split: str) -> Dataset:
    return read_classes(folder, "train" if split == "train" else "test")


@cache
def _embedded(teacher: Teacher, paths: tuple[Path, ...]) -> Embeddings:
    return np.array([*embed(Photos(paths), teacher).values()])


@cache
def _days(lot: Path, folder: Path) -> list[pklot.Day]:
    return list(pklot.cut_days(sorted(lot.glob("*.jpg")), folder).values())


def _trial(labelled: Dataset, pictures: list[Path], teacher: Teacher, test: Dataset) -> Figures:
    start = process_time()
    plain = train(labelled)
    sample = sample_footage(Footage(tuple(pictures), ())) if pictures else []
    taught = add_teacher(plain, sample, teacher)
    figures: Figures = {"cpu_s": process_time() - start, "kept": taught.kept}
    figures["validated"] = [taught.plain_accuracy, taught.taught_accuracy]
    return figures | _tested({"plain": plain.model, "taught": taught.trained.model}, test)


def _tested(models: dict[str, Model], test: Dataset) -> Figures:
    """Each model's accuracy with an unknown verdict as a mistake, and by its nearest class."""
    classifiers = [Classifier(model) for model in models.values()]
    results = [[c.classify(photo) for c in classifiers] for photo in map(read_image, test.paths)]
    figures: Figures = {}
    for name, own in zip(models, zip(*results, strict=True), strict=True):
        found = sets.judge_results(own, test.labels)
        figures |= {name: found["accuracy"], f"{name} nearest": found["nearest"]}
    return figures


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.option("--draws", type=click.IntRange(0, sets.DRAWS), default=sets.DRAWS, show_default=True)
@click.option("--only", default="", help="Measure only the rows whose names hold this text.")
@click.option("--timed", is_flag=True, help="Measure only the training time, on a quiet machine.")
@click.option("--again", is_flag=True, help="Also measure the rows that few-labels.json has.")
@click.option("--cache", type=_FOLDER, default=Path(tempfile.gettempdir()) / "compare-cache")
@click.option("--output", type=_FOLDER, default=Path("docs/results"), show_default=True)
def main(
    data: Path, draws: int, only: str, timed: bool, again: bool, cache: Path, output: Path
) -> None:
    """Teach from a few labels and a pool, on the sets in DATA."""
    study, stored = Study(Places(data, cache)), output / "few-labels.json"
    figures = json.loads(stored.read_bytes()) if stored.exists() else {}
    output.mkdir(parents=True, exist_ok=True)
    for key, measure in [("timed", study.timed)] if timed else study.jobs(draws):
        if only in key and (again or timed or key not in figures):
            figures[key] = measure()
            click.echo(f"{key}: {figures[key]}", err=True)
            write_atomically(stored, (json.dumps(figures, indent=1) + "\n").encode())
    title, command = "A few labels and a teacher", "compare.few_labels DATA"
    write_report(output / "few-labels.md", title, command, page(figures))


if __name__ == "__main__":
    run_command(main)
