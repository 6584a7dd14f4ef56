"""`edge-nsvm run --config` for a month with four cameras, and through kills at random moments."""

import itertools
import json
import os
import random
import sqlite3
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from http.client import HTTPException
from pathlib import Path

import click

from edge_nsvm.benchmarks.pklot import cut_days, draw, read_bays
from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.cli import run_command
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Kind
from edge_nsvm.common.memory import MIB
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.outputs.history import Store
from edge_nsvm.outputs.history.recorder import BURST
from edge_nsvm.outputs.history.schema import FILE, Key, Series
from edge_nsvm.outputs.history.writer import Writer
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import train
from edge_nsvm.zones import write_zones
from tests.heads import locating_model, tray
from tests.support import PATTERNS, photo, write_photos
from tests.support.mjpeg_server import MjpegServer
from tests.support.served_page import ServedPage

CAMERAS, ZONES, FPS, CHANGES_A_DAY = 4, 25, 2, 12
LOST_S = 5.0
"""What was printed at least this long before a kill must have been kept."""
_DAY_MS = 86_400_000
# The run's clock of the day goes 5,000 times as fast, so that it takes samples and pictures as it
# would in a month.
_FAST_CLOCK = """import time
real, start_s = time.time, time.time()
time.time = lambda: start_s + 5000 * (real() - start_s)
"""


class _Run(ServedPage):
    """Gathers the JSON lines that it prints."""

    def __init__(self, folder: Path, **options: object) -> None:
        super().__init__(
            "run", "--config", "run.toml", cwd=folder, stdout=subprocess.PIPE, **options
        )
        self.lines: list[dict] = []
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self) -> None:
        with suppress(ValueError):  # A kill may cut the last line short.
            for line in self.process.stdout:
                self.lines.append(json.loads(line))

    def wait_for_lines(self, count: int) -> None:
        while len(self.lines) < count:
            if self.process.poll() is not None:
                raise EdgeNsvmError(f"run ended:\n{self.close()}")
            time.sleep(0.05)

    def mib(self, name: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"\n{name}:")[1].split()[0]) / 1024


def _camera(stack: ExitStack, jpegs: Sequence[bytes], fps: float) -> str:
    server = stack.enter_context(MjpegServer(itertools.cycle(jpegs).__next__, fps))
    return f'camera = "http://127.0.0.1:{server.port}/"\n'


def month(folder: Path, lot: Path, days: float, width: int) -> tuple[list[float], float, int, int]:
    """Resident MiB at each tenth of the changes, their peak, the changes, and the bytes on disk."""
    frames = sorted(lot.glob("*.jpg"))
    taught = draw(next(iter(cut_days(frames[:4], folder / "cut").values())), 30, 0)
    for path, label in zip(taught.paths, taught.labels, strict=True):
        (folder / f"photos/{label}").mkdir(parents=True, exist_ok=True)
        path.rename(folder / f"photos/{label}/{path.parent.name} {path.name}")
    save_model(train(folder / "photos").model, folder / "model.nsvm")
    (folder / "sitecustomize.py").write_text(_FAST_CLOCK)
    zones = [bay.zone for bay in read_bays(frames[0])]
    jpegs = [jpeg(shrunk(read_image(frame), width * width * 9 // 16)) for frame in frames]
    config = 'history = "history"\ndebounce = 0\njson = true\nchanges-only = true\n'
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    with ExitStack() as stack:
        for number in range(CAMERAS):
            write_zones(zones[number::CAMERAS][:ZONES], folder / f"{number}.toml")
            config += f'[cameras.c{number}]\nzones = "{number}.toml"\n{_camera(stack, jpegs, FPS)}'
        (folder / "run.toml").write_text(config)
        run = stack.enter_context(closing(_Run(folder, env=os.environ | {"PYTHONPATH": path})))
        changes, resident = round(days * CAMERAS * ZONES * CHANGES_A_DAY), []
        for tenth in range(1, 11):
            run.wait_for_lines(changes * tenth // 10)
            for number, asked in itertools.product(range(CAMERAS), ("frame", "timeline", "events")):
                assert run.ask(f"/cameras/c{number}/{asked}")[0] == 200
            resident.append(run.mib("VmRSS"))
        on_disk = sum(path.stat().st_size for path in (folder / "history").glob("*/*"))
        return resident, run.mib("VmHWM"), len(run.lines), on_disk


@dataclass
class Outcome:
    photos: int = 0
    trainings: int = 0
    events: int = 0
    crossings: int = 0
    lost: list[str] = field(default_factory=list)


def kills(folder: Path, count: int, lost_s: float = LOST_S) -> Outcome:
    """One camera is taught without pause while its state changes, and one counts across a line."""
    write_photos(folder / "photos")
    save_model(train(folder / "photos", profile="fast").model, folder / "door.nsvm")
    save_model(locating_model(), folder / "belt.nsvm")
    (folder / "line.toml").write_text('[[line]]\nname = "gate"\nfrom = [0.5, 1]\nto = [0.5, 0]\n')
    door = [jpeg(photo(pattern, seed)) for pattern in PATTERNS for seed in range(3)]
    width = tray([]).shape[1]
    belt = [jpeg(tray([("bean", x, 60)])) for x in range(15, width - 10, 12)] + [jpeg(tray([]))] * 3
    outcome, chance = Outcome(), random.Random(0)
    with ExitStack() as stack:
        (folder / "run.toml").write_text(
            'history = "history"\ndebounce = 0\njson = true\nchanges-only = true\nview = "ignore"\n'
            f'[cameras.door]\nphotos = "photos"\n{_camera(stack, door, 8)}'
            f'[cameras.belt]\nmodel = "belt.nsvm"\nzones = "line.toml"\n{_camera(stack, belt, 10)}'
        )
        for number in range(count):
            with closing(_Run(folder)) as run:
                teacher = threading.Thread(target=_teach, args=(run, outcome))
                teacher.start()
                run.wait_for_lines(1)
                trainings = outcome.trainings
                time.sleep(chance.uniform(0, 2 * lost_s))
                # Every other kill comes after a swap, however slow the machine is.
                while number % 2 and outcome.trainings == trainings and teacher.is_alive():
                    time.sleep(chance.uniform(0, 1))
                run.process.kill()
                due_s = time.time() - lost_s
                teacher.join()
                run.reader.join()
            _check(folder, [line for line in run.lines if _time_s(line) < due_s], outcome)
            progress_bar("Kills", number + 1, count)
    return outcome


def _teach(run: _Run, outcome: Outcome) -> None:
    """Takes a photo of whatever is shown before each training."""
    page = "/cameras/door"
    with suppress(OSError, HTTPException):
        while True:
            state = json.loads(run.ask(f"{page}/state")[1])
            if state["training"]["phase"] != "running":
                assert state["training"]["phase"] != "failed", state["training"]
                outcome.trainings += state["training"]["phase"] == "done"
                with suppress(EdgeNsvmError):
                    classes = run.post(f"{page}/capture/{state['classes'][0]['key']}")["classes"]
                    outcome.photos = sum(each["count"] for each in classes)
                    run.post(f"{page}/train")
            time.sleep(0.2)


def _time_s(line: dict) -> float:
    return datetime.fromisoformat(line["time"]).timestamp()


def _check(folder: Path, lines: Sequence[dict], outcome: Outcome) -> None:
    load_model(folder / "door.nsvm")
    if len(list_images(folder / "photos")) < outcome.photos:
        outcome.lost.append("a photo")
    for path in folder.glob(f"history/*/{FILE}"):
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    # The first line of a run may repeat the state that the history already has.
    for number, line in enumerate([each for each in lines if each["camera"] == "door"][1:], 1):
        time_ms = round(1e3 * _time_s(line))
        near = Store(folder / "history/door").events(time_ms - 2, time_ms + 3)
        outcome.events += 1
        if not (found := [each for each in near if each.value == line["state"]]):
            outcome.lost.append(f"the change at {line['time']}")
        elif number < BURST and not any(each.picture for each in found):
            outcome.lost.append(f"the picture at {line['time']}")
    printed = [line["crossings"]["bean"]["in"] for line in lines if "crossings" in line]
    outcome.crossings = max([outcome.crossings, *printed])
    kept = [json.loads(path.read_bytes()) for path in folder.glob("*.readings.json")]
    total = sum(each["line"]["gate"]["crossings"]["bean"]["in"] for each in kept)
    if total < outcome.crossings:
        outcome.lost.append(f"{outcome.crossings - total} of the total")


def million(folder: Path, series_count: int, events: int = 1_000_000) -> list[float]:
    """CPU milliseconds to read a month, a day and a page of changes, and MiB on disk."""
    kind = Kind.COUNT if series_count == 1 else Kind.CHOICE
    rows = [Series(Key("zone", str(n), "state"), kind) for n in range(series_count)]
    chance, step_ms = random.Random(0), 30 * _DAY_MS // events
    with closing(Writer(folder, 100 * MIB)) as writer:
        values = range(40) if kind is Kind.COUNT else ("free", "occupied")
        changes = (
            (n * step_ms, [(chance.choice(rows), chance.choice(values))], None)
            for n in range(events)
        )
        writer.write(changes, 0)
    store, figures = Store(folder), []
    for read, days in ((store.timeline, 30), (store.timeline, 1), (store.events, 30)):
        start_s = time.process_time()
        assert read((30 - days) * _DAY_MS, 30 * _DAY_MS)
        figures.append(1e3 * (time.process_time() - start_s))
    return [*figures, (folder / FILE).stat().st_size / MIB]


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True))
@click.option("--days", type=click.FloatRange(0.1), default=30, show_default=True)
@click.option("--kills", "count", type=click.IntRange(1), default=100, show_default=True)
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/service.md")
def main(data: Path, days: float, count: int, output: Path) -> None:
    """DATA holds parking/pucpr. Everything stays on loopback."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in range(5)]
        # Each part mostly waits for its cameras, so they run side by side.
        with ProcessPoolExecutor(3) as parts:
            killed, lot = parts.submit(kills, folders[0], count), data / "parking/pucpr"
            runs = {w: parts.submit(month, folders.pop(), lot, days, w) for w in (960, 1280)}
        months, outcome = [], killed.result()
        for width, run in runs.items():
            resident, peak, changes, on_disk = run.result()
            tenths = " ".join(f"{each:.0f}" for each in resident)
            size = f"{width}×{width * 9 // 16}"
            months.append([size, f"{changes:,}", tenths, round(peak), round(on_disk / MIB)])
        reads = [
            ["100 zones' states", *million(folders[1], 100)],
            ["One count", *million(folders[2], 1)],
        ]
    header = "A million events of", "A month, ms", "A day, ms", "1,000 changes, ms", "MiB on disk"
    report = f"""\
## Four cameras for {days:g} simulated days

One process has four MJPEG cameras of {ZONES} zones, a history under the default cap, and a page.
The cameras replay PKLot's PUCPR frames, {FPS} a second and each of another hour or day, until the
bays have changed {CHANGES_A_DAY} times a day each. So it has that time's changes, but not the
unchanged frames between. At each tenth, each camera's picture and timeline are fetched.

{table(("Frames", "Changes", "Resident MiB at each tenth", "Peak MiB", "MiB on disk"), months)}

## {count} kills

One camera is given a photo and trained again without pause, and another counts across a line. Each
run gets SIGKILL up to {2 * LOST_S:g} s after its first frame, and every other one only after a
swap. A kill keeps what the kernel has yet to write. A power cut does not, which is why each photo,
model, total and batch of events is synced.

- {outcome.trainings} trainings ended in a swap. Model and histories were whole after each kill.
- Checked: each photo that the page acknowledged ({outcome.photos} by the end), and what was printed
  {LOST_S:g} s or more before a kill: {outcome.events:,} changes and {outcome.crossings} crossings.
  A run's first {BURST} changes must have pictures too. Later ones get fewer, to spare the card.
- Lost: {"; ".join(outcome.lost) or "nothing"}.

## Reading the timeline

CPU time, from the kernel's cache.

{table(header, [[name, *(f"{each:.0f}" for each in row)] for name, *row in reads])}
"""
    command = f"tests.system.service DATA --days {days:g} --kills {count}"
    write_report(output, "The service", command, report)


if __name__ == "__main__":
    run_command(main)
