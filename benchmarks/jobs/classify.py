"""Jobs that name a picture."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import TypeAlias

import cv2
import numpy as np

from edge_nsvm.benchmarks import pklot, sets
from edge_nsvm.benchmarks.conditions import CONDITIONS, under
from edge_nsvm.benchmarks.jobs import peers
from edge_nsvm.benchmarks.jobs.user import BASELINE, OURS, Bench, Figures, run
from edge_nsvm.training.data.folders import Dataset, read_classes

Trial: TypeAlias = tuple[Dataset, Sequence[Dataset]]
"""What is taught, and each set that it is tested on."""


def halves(bench: Bench, data: Path, *options: object) -> Figures:
    """Each folder below `data` that has `train/` and `test/` is a trial."""
    folders = (
        [data] if (data / "train").exists() else sorted(p.parent for p in data.glob("*/train"))
    )
    trials = [(read_classes(each, "train"), [read_classes(each, "test")]) for each in folders]
    return _summary(bench, trials, *options)


def days(bench: Bench, data: Path) -> Figures:
    """Taught 30 bays a class on one day, and tested on 100 a class from each other day."""
    cut = pklot.cut_days(sorted(data.glob("*.jpg")), bench.folder())
    tests = {name: pklot.draw(day, 100, seed=1) for name, day in cut.items()}
    trials = [
        (pklot.draw(day, 30, seed=0), [test for other, test in tests.items() if other != name])
        for name, day in cut.items()
    ]
    return _summary(bench, trials)


def conditions(bench: Bench, data: Path) -> Figures:
    """The test half, and the points that 300 of its photos lose under each condition."""
    test = read_classes(data, "test")
    some, spoiled = sets.sample(test, 300), []
    for condition in CONDITIONS:
        folder, photos = bench.folder(), under(condition, sets.pixels_of(some))
        paths = tuple(folder / f"{number}.png" for number in range(len(photos)))
        for path, photo in zip(paths, photos, strict=True):
            cv2.imwrite(str(path), photo)
        spoiled.append(Dataset(some.classes, paths, some.labels))
    whole, clean, *others = _tested(bench, (read_classes(data, "train"), [test, some, *spoiled]))
    lost = (clean["right"] - each["right"] for each in others)
    return whole | dict(zip(CONDITIONS, lost, strict=True))


def few_labels(bench: Bench, data: Path, teacher: Path | None = None) -> Figures:
    """Ten labels a class. With a `teacher`, the other training photos are unlabelled footage."""
    every, options = read_classes(data, "train"), list[object]()
    rows = sets.rows_per_class(every, 10)
    if teacher:
        pool = bench.folder()
        for row in np.random.default_rng(0).permutation(len(every.paths)):
            if row not in rows:
                (pool / f"{row}{every.paths[row].suffix}").symlink_to(every.paths[row].resolve())
        options = ["--unlabelled", pool, "--teacher", teacher]
    return _summary(bench, [(sets.subset(every, rows), [read_classes(data, "test")])], *options)


def _summary(bench: Bench, trials: Sequence[Trial], *options: object) -> Figures:
    found = [figures for trial in trials for figures in _tested(bench, trial, *options)]
    means = {key: fmean(each[key] for each in found) for key in found[0]}
    return means | ({"worst": min(each["right"] for each in found)} if found[1:] else {})


def _tested(bench: Bench, trial: Trial, *options: object) -> Iterator[Figures]:
    """Right and wrong are means over the classes, and the rest is unknown."""
    taught, tests = trial
    paths = [path for test in tests for path in test.paths]
    if bench.method == OURS:
        lines = run(bench.train(sets.link_classes(taught, bench.folder()), *options), paths)
        labels = [line["label"] for line in lines]
    else:
        simple = bench.method == BASELINE
        features = peers.hog_features if simple else peers.embedder(bench.networks)
        model = peers.hog_svm() if simple else peers.linear_head()
        model.fit(list(map(features, taught.paths)), np.take(taught.classes, taught.labels))
        labels = list(model.predict(list(map(features, paths))))
    answers = iter(labels)
    for test in tests:
        truth = np.take(test.classes, test.labels)
        given = np.array([next(answers) or "" for _ in truth])
        right, unknown = (
            fmean(hits[truth == name].mean() for name in set(truth))
            for hits in (given == truth, given == "")
        )
        yield {"right": 100 * right, "wrong": 100 * max(1 - right - unknown, 0)}
