"""What ten answers a day are worth: car parks replayed by day, and kinds that were never taught."""

import copy
import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import click
import cv2
import numpy as np

from edge_nsvm.benchmarks.conditions import add_noise
from edge_nsvm.benchmarks.pklot import CLASSES, read_bays
from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.common.progress import silent
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import train
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.distil.choice import Suggestion, worth_labelling
from edge_nsvm.training.teach.answers import Answer
from edge_nsvm.training.teach.lesson import Lesson
from edge_nsvm.training.teach.questions import DAILY
from edge_nsvm.training.teach.trial import Trial
from edge_nsvm.zones.cut import zone_pictures

Labels: TypeAlias = Mapping[Path, str]

LOTS = ("pucpr", "ufpr05")
KINDS = {"meters/drum": 3, "meters/lcd": 3, "trashnet": 12}
"""Each set, and how many photos of a class are taught."""
_FIRST_BAYS, _RANDOM_DRAWS, _NEW_SHARE, _SEEN = 10, 3, 0.05, 100


class Sensor:
    """A folder of photos, and its live model."""

    def __init__(self, scratch: Path, taught: Labels) -> None:
        self.data = Path(tempfile.mkdtemp(dir=scratch))
        self.path, self.refused = self.data.with_suffix(".nsvm"), 0
        for path, label in taught.items():
            self._add(path, label, "")
        train(self.data, output=self.path)

    def _add(self, path: Path, label: str, answer: str) -> None:
        (self.data / label).mkdir(exist_ok=True)
        shutil.copyfile(path, self.data / label / f"{path.stem}{answer}{path.suffix}")

    def questions(self, seen: Labels) -> list[Suggestion]:
        taught = read_classes(self.data, "train")
        return worth_labelling(taught, list(seen), DAILY, model=load_model(self.path))

    def answer(self, seen: Labels) -> None:
        for asked in self.questions(seen):
            label = seen[asked.path]
            self._add(asked.path, label, "" if asked.verdict == label else Answer.CORRECTED)
        labels = {path: Counter([path.parent.name]) for path in list_images(self.data)}
        outcome = Trial(Lesson(self.data, "classify", View()), self.path, labels)(silent)
        self.refused += outcome.model is None
        if outcome.model:
            save_model(outcome.model, self.path)

    def mistakes(self, *days: Labels) -> int:
        with Classifier(self.path) as classifier:
            seen = (pair for day in days for pair in day.items())
            return sum(classifier.classify(read_image(p)).label != label for p, label in seen)


def cut_days(lot: Path, folder: Path, night: bool = False) -> list[Labels]:
    days: dict[str, dict[Path, str]] = {}
    folder.mkdir()
    for number, frame in enumerate(list_images(lot)):
        pixels = read_image(frame)
        if night:
            grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), (0, 0), 1)
            dark = add_noise(90 * (grey / 255) ** 1.5, 4, np.random.default_rng(number))
            pixels = np.dstack([dark] * 3)
        bays = {bay.zone: bay.label for bay in read_bays(frame) if bay.label is not None}
        for bay, (zone, picture) in enumerate(zone_pictures(pixels, list(bays))):
            cv2.imwrite(str(path := folder / f"{frame.stem}-{bay}.png"), picture)
            days.setdefault(frame.name[:10], {})[path] = CLASSES[bays[zone]]
    return list(days.values())


def drawn(labels: Labels, count: int, seed: int) -> dict[Path, str]:
    paths = list(labels)
    rows = np.random.default_rng(seed).permutation(len(paths))[:count]
    return {paths[row]: labels[paths[row]] for row in rows}


def of_each(labels: Labels, count: int) -> dict[Path, str]:
    kinds = ({p: k for p, k in labels.items() if k == kind} for kind in sorted({*labels.values()}))
    return {path: label for kind in kinds for path, label in drawn(kind, count, 0).items()}


def replay(lot: Path, scratch: Path) -> tuple[list[object], list[object]]:
    """A row by day, and one by night. Each day is scored before its questions are answered."""
    days, nights = (cut_days(lot, scratch / f"{lot.name}{n}", n) for n in (False, True))
    start = next(n for n, day in enumerate(days) if len(of_each(day, _FIRST_BAYS)) == 20)
    days, nights, first = days[start:], nights[start:], of_each(days[start], _FIRST_BAYS)
    middle, last = len(days) // 2, len(days) - len(days) // 3
    sensor, asked = Sensor(scratch, first), 0
    alone = sensor.mistakes(*days[last:])
    for number, day in enumerate(days[1:], 1):
        if number == middle:
            by_night = darken(sensor, days[middle:], nights[middle:])
        asked += sensor.mistakes(day) if number >= last else 0
        if number < len(days) - 1:
            sensor.answer(day)
    chance = []
    for seed in range(_RANDOM_DRAWS):
        answers = [first, *(drawn(day, DAILY, seed) for day in days[1:])]
        taught = ({p: k for day in answers[:n] for p, k in day.items()} for n in range(len(days)))
        scored = list(zip(taught, days, strict=True))[last:]
        chance.append(sum(Sensor(scratch, known).mistakes(day) for known, day in scored))
    bays, refused = sum(map(len, days[last:])), f"{sensor.refused} of {len(days) - 2}"
    row = [lot.name, len(days), bays, alone, ", ".join(map(str, chance)), asked, refused]
    return row, [lot.name, *by_night]


def darken(by_day: Sensor, days: Sequence[Labels], nights: Sequence[Labels]) -> list[str]:
    """Two days' questions, from both daylight and night, scored on all the later days."""
    sensor = copy.copy(by_day)
    sensor.data = Path(shutil.copytree(by_day.data, f"{by_day.data}-night"))
    sensor.path = Path(shutil.copyfile(by_day.path, f"{sensor.data}.nsvm"))
    for day, night in zip(days[:2], nights[:2], strict=True):
        sensor.answer({**dict([*day.items()][::2]), **dict([*night.items()][1::2])})
    return [
        f"{100 - 100 * each.mistakes(*later) / sum(map(len, later)):.1f}"
        for later in (nights[2:], days[2:])
        for each in (by_day, sensor)
    ]


def new_kinds(data: Path, count: int, scratch: Path) -> Iterator[tuple[float, ...]]:
    """With each class left out in turn: whether it was asked about, and in the group of its own."""
    parts = (read_classes(data, "train"), read_classes(data, "test"))
    known, later = (
        {path: part.classes[n] for path, n in zip(part.paths, part.labels, strict=True)}
        for part in parts
    )
    for kind in sorted({*known.values()} & {*later.values()} - {"NaN"}):
        sensor = Sensor(scratch, of_each({p: k for p, k in known.items() if k != kind}, count))
        usual = drawn({p: k for p, k in later.items() if k != kind}, _SEEN, 0)
        rare = max(round(_NEW_SHARE * len(usual)), 2)
        new = drawn({p: k for p, k in later.items() if k == kind}, rare, 0)
        asked = [each for each in sensor.questions(usual | new) if each.path in new]
        missed = np.prod([1 - len(new) / (len(usual) + len(new) - n) for n in range(DAILY)])
        yield 1, bool(asked), any(each.is_new for each in asked), 1 - float(missed)


@click.command()
@click.argument("data", type=Path)
@click.option("-o", "--output", type=Path, default=Path("docs/results/corrections.md"))
def main(data: Path, output: Path) -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        days, nights = zip(*(replay(data / "parking" / lot, scratch) for lot in LOTS), strict=True)
        kinds = [
            [name, *(f"{n:.2g}" for n in np.sum([*new_kinds(data / name, count, scratch)], 0))]
            for name, count in KINDS.items()
        ]
    by_day = "Lot", "Days", "Bays", "No answers", "Random answers", "The page's", "Models refused"
    by_night = "Lot", "Night, before", "Night, after", "Day, before", "Day, after"
    by_kind = "Set", "Kinds", "Asked about", "In the group of its own", "Expected of ten at random"
    body = _BODY.format(table(by_day, days), table(by_night, nights), table(by_kind, kinds))
    write_report(output, "Corrections", "corrections DATA", body)


_BODY = """\
The questions and the check of each new model are [the page's own](../service.md#corrections), with
no teacher. The data sets' labels give the answers. Frames lie hours apart, so nothing flickers, and
all of a day's bays stand in for the gathered pictures. Each row is one run.

## Ten answers a day

Each lot of PKLot is taught ten bays a class on the first day that has them, and is then replayed by
day. The figures are errors and unknowns over the last third of the days, each day scored before its
answers. Random answers are drawn three times, and their models go live unchecked.
No setting was chosen on these days or sets.

{}

## Night

From the middle day on, half of the pictures are a simulated night: grey, blurred, about a quarter
as bright, and noisy. It has no lamps or glare. The figures are the percentage right on all later
days, before and after two days' questions.

{}

## A kind that was never taught

Each class is left out of training in turn. It then makes up 5% of about 100 pictures of the test
part, or two where those are fewer. The figures count the kinds that are among the first ten
questions.

{}
"""

if __name__ == "__main__":
    main()
