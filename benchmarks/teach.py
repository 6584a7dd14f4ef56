"""The teaching page's figures: from Train to the new model live, and its cost while unwatched."""

import json
import logging
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click
import cv2

from edge_nsvm.benchmarks.result_page import write_report
from edge_nsvm.cli import run_command
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training import train

_CLASSES = ("first", "second", "third")
_PHOTOS = 30
_ROUNDS = 3
_TRAININGS = 20
_WORKER_START_S = 1.5
_CPU_WINDOW_S = 4.0
_PATIENCE_S = 120.0


class ServedPage:
    """`edge-nsvm` serving a page on a free port, and a client that asks what the page asks."""

    def __init__(self, *arguments: object, web: str = "0", **options: Any) -> None:
        command = [sys.executable, "-m", "edge_nsvm", *map(str, arguments), "--web", web]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8", **options
        )
        assert self.process.stderr
        self.log = ""
        for line in self.process.stderr:
            self.log += line
            if match := re.match(r"Open (http://\S+:(\d+)/\S*)", line):
                self.link, self.port = match[1], int(match[2])
                return
        raise EdgeNsvmError(f"no page was served:\n{self.close()}")

    def ask(self, path: str, body: bytes | None = None, **headers: str) -> tuple[int, bytes]:
        """A post if there is a body."""
        usual = {
            "Origin": f"http://127.0.0.1:{self.port}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=_PATIENCE_S)) as connection:
            connection.request("GET" if body is None else "POST", path, body, usual | headers)
            response = connection.getresponse()
            return response.status, response.read()

    def post(self, path: str, **fields: str) -> Any:
        status, answer = self.ask(path, urlencode(fields).encode())
        if status != 200:
            raise EdgeNsvmError(answer.decode())
        return json.loads(answer)

    def state(self) -> Any:
        return json.loads(self.ask("/state")[1])

    def frame(self, query: str = "") -> tuple[Any, bytes]:
        report, _, picture = self.ask(f"/frame{query}")[1].partition(b"\n")
        return json.loads(report), picture

    def train(self) -> Any:
        """Press Train, and follow it as the page does. Returns the last status."""
        status = self.post("/train")["training"]
        while status["phase"] == "running":
            time.sleep(0.1)
            status = self.state()["training"]
        return status

    def cpu_s(self) -> float:
        """With that of the children that have ended."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def close(self) -> str:
        """Ask it to end, and return all that it logged."""
        if self.process.stderr and not self.process.stderr.closed:
            self.process.terminate()
            with self.process, self.process.stderr:
                self.log += self.process.stderr.read()
        return self.log


@contextmanager
def _watching(page: ServedPage, query: str = "") -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.is_set():
            due_s = time.monotonic() + 0.06
            page.frame(query)
            done.wait(due_s - time.monotonic())

    viewer = threading.Thread(target=watch)
    viewer.start()
    try:
        yield
    finally:
        done.set()
        viewer.join()


def _cpu_share(page: ServedPage) -> float:
    before_s = page.cpu_s()
    time.sleep(_CPU_WINDOW_S)
    return (page.cpu_s() - before_s) / _CPU_WINDOW_S


def _train_until_live(page: ServedPage) -> None:
    if (status := page.train())["phase"] != "done":
        raise EdgeNsvmError(status["message"])
    while not page.frame()[0].get("result"):
        pass


def _open_tab(page: ServedPage) -> None:
    """An open page has a worker waiting by the time that someone presses Train."""
    page.ask("/state?tab=benchmark")
    time.sleep(_WORKER_START_S)


def _memory_mib(page: ServedPage) -> float:
    while "memory_mib" not in (report := page.frame()[0]):
        pass
    return float(report["memory_mib"])


def _timed(
    work: Callable[[], object], cpu_s: Callable[[], float], before: Callable[[], object] = tuple
) -> str:
    """A row's cells."""
    walls_s, before_s = [], cpu_s()
    for _ in range(_ROUNDS):
        before()
        start_s = time.perf_counter()
        work()
        walls_s.append(time.perf_counter() - start_s)
    cells = walls_s[0], statistics.median(walls_s), (cpu_s() - before_s) / _ROUNDS
    return " | ".join(f"{cell:.2f}" for cell in cells)


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/teach.md")
def main(data: Path, output: Path) -> None:
    """DATA holds videos/, with Intel's bottle-detection.mp4."""
    cv2.setNumThreads(0)
    # Its advice to vary the photos does not apply here.
    logging.getLogger("edge_nsvm.training").setLevel(logging.ERROR)
    video, load = data / "videos" / "bottle-detection.mp4", os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch, "photos"), Path(scratch, "model.nsvm")
        with closing(ServedPage("teach", folder, "-m", model, "--camera", video)) as page:
            for name in _CLASSES:
                key = page.post("/add-class", name=name)["classes"][-1]["key"]
                for _ in range(_PHOTOS):
                    time.sleep(0.1)
                    page.post(f"/capture/{key}")
            with _watching(page):
                levels_mib = []
                for _ in range(_TRAININGS):
                    _train_until_live(page)
                    levels_mib.append(_memory_mib(page))
                live = _timed(lambda: _train_until_live(page), page.cpu_s, lambda: _open_tab(page))
                watched = _cpu_share(page)
            with _watching(page, "?heat"):
                heated = _cpu_share(page)
            time.sleep(_CPU_WINDOW_S)  # The camera closes meanwhile.
            unwatched = _cpu_share(page)
        alone = _timed(lambda: train(folder), time.process_time)
    report = f"""\
## From Train to the new model live

{len(_CLASSES)} classes × {_PHOTOS} photos, captured through the page's routes from {video.name}
(640×360) as the camera, with the default profile. A client fetches frames throughout, as the
page does, but no browser runs. The clock stops when it has a frame from the new model.

| | First, s | Median of {_ROUNDS}, s | Mean CPU time, s |
|---|---|---|---|
| Train to live | {live} |
| `train()` alone, on the same photos | {alone} |

The machine's load average was {load:.1f} at the start.

## Memory over {_TRAININGS} trainings

The resident memory of the `teach` process was {levels_mib[1]:.0f} MiB after the second training,
and between {min(levels_mib[1:]):.0f} and {max(levels_mib[1:]):.0f} MiB after each later one. Every
training runs in a child process, which is not counted, and which ends with it.

## CPU use of `teach`

Over {_CPU_WINDOW_S:g} s each, in ticks of 10 ms, with the video's decoding.

| | Share of one core |
|---|---|
| Nobody watching | {unwatched:.1%} |
| Watched | {watched:.1%} |
| Watched, with the heat map | {heated:.1%} |
"""
    write_report(output, "Teaching in the browser", "teach DATA", report)


if __name__ == "__main__":
    run_command(main)
