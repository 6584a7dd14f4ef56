"""A million frames through `edge-nsvm run`, while its camera and its broker keep being killed."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import click
import numpy as np

from edge_nsvm.benchmarks.conditions import add_noise
from edge_nsvm.benchmarks.result_page import write_report
from edge_nsvm.cli import run_command
from edge_nsvm.common.memory import MIB
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.models.file import save_model
from edge_nsvm.outputs.pictures import jpeg
from edge_nsvm.training import train
from tests.support import mjpeg_server
from tests.support.broker import (
    Broker,
    Listener,
    reserved_port,
    wait_for,
    wait_until_listening,
)
from tests.support.watched_run import Usage, WatchedRun

_WIDTH, _HEIGHT = 64, 48
_FPS = 4000
_FRAMES_PER_SCENE = 2500
# About 15 frames at this rate, as the default is at 30 frames a second.
_DEBOUNCE_S = 0.005


def _write_scenes(folder: Path) -> list[Path]:
    """Upright and level stripes, with sensor noise."""
    (y, x), random = np.mgrid[:_HEIGHT, :_WIDTH], np.random.default_rng(0)
    for name, position in (("upright", x), ("level", y)):
        (folder / name).mkdir(parents=True)
        stripes = np.dstack([60 + 120 * (position // 4 % 2)] * 3).astype(np.uint8)
        for index in range(12):
            (folder / name / f"{index}.jpg").write_bytes(jpeg(add_noise(stripes, 2, random)))
    return sorted(folder.iterdir())


class _CameraProcess:
    def __init__(self, port: int, scenes: list[Path]) -> None:
        self._port = port
        self._arguments = [mjpeg_server.__file__, port, _FPS, _FRAMES_PER_SCENE, *scenes]
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen([sys.executable, "-I", "-S", *map(str, self._arguments)])
        wait_until_listening(self._port)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def _is_online(listener: Listener) -> bool:
    return listener.newest.get("edge-nsvm/soak/availability") == "online"


def soak(folder: Path, frames: int, kills: int) -> tuple[list[Usage], str]:
    """The usage before each kill and at the end, and the run's stderr."""
    scenes = _write_scenes(folder / "scenes")
    save_model(train(folder / "scenes").model, folder / "model.nsvm")
    with ExitStack() as stack:
        camera_port, broker_port = (stack.enter_context(reserved_port()) for _ in range(2))
        camera = stack.enter_context(closing(_CameraProcess(camera_port, scenes)))
        broker = stack.enter_context(closing(Broker(folder, broker_port)))
        arguments = (
            f"--camera http://127.0.0.1:{camera_port}/ --mqtt 127.0.0.1:{broker_port} "
            f"--name soak --debounce {_DEBOUNCE_S}"
        )
        run = stack.enter_context(closing(WatchedRun(folder / "model.nsvm", arguments.split())))
        usages = []
        for kill in range(kills + 1):
            run.wait_for_frames(max(frames * (kill + 1) // (kills + 1), run.frames + 1000))
            # The broker started empty, so this shows that the run has found it again.
            with closing(Listener(broker_port)) as listener:
                wait_for(partial(_is_online, listener))
            usages.append(run.usage())
            progress_bar("Kills", kill, kills)
            if kill < kills:
                for server in (camera, broker):
                    server.close()
                # Long enough that every other time the first attempt to reconnect fails.
                time.sleep(0.4 * (kill % 2))
                camera.start()
                broker.start()
        return usages, run.stop()


@click.command()
@click.option("--frames", type=click.IntRange(1), default=1_000_000, show_default=True)
@click.option("--kills", type=click.IntRange(1), default=100, show_default=True)
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/soak.md")
def main(frames: int, kills: int, output: Path) -> None:
    """Needs mosquitto. Everything stays on loopback."""
    start_s = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        usages, log = soak(Path(folder), frames, kills)
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = time.process_time() + children.ru_utime + children.ru_stime
    warm_up = max(kills // 10, 1)
    warm = usages[warm_up:]
    growth_mib = (max(usage.anonymous_bytes for usage in warm) - warm[0].anonymous_bytes) / MIB

    def row(name: str, values: list[float]) -> str:
        figures = (values[0], values[-1], min(values), max(values))
        return f"| {name} | {' | '.join(f'{round(figure, 2):g}' for figure in figures)} |"

    report = f"""\
One `edge-nsvm run --camera URL --mqtt HOST --debounce {_DEBOUNCE_S}` process, with a `balanced`
model, the default gate and a printed line per frame. The camera is an MJPEG server on loopback. It
sends {_WIDTH}×{_HEIGHT} frames with noise, up to {_FPS} a second, and changes scene every
{_FRAMES_PER_SCENE}. The broker is Mosquitto. Both got SIGKILL {kills} times and were started again,
and each time frames and the MQTT state came back. It took {(time.monotonic() - start_s) / 60:.1f}
minutes, and {cpu_s / 60:.1f} of CPU time for all processes.

- {next(line for line in log.splitlines() if line.startswith("Frames: "))}
- Camera outages reported: {log.count("reopening it")}.
  Broker outages: {log.count("connection lost")}.
- No hang: a minute without a frame, or without the state, ends the soak with an error.
- Anonymous memory's growth after a warm-up of {warm_up} kills: {growth_mib:.2f} MiB.

| Sampled before each kill | After warm-up | At the end | Least | Most |
|---|---|---|---|---|
{row("Resident MiB", [usage.resident_bytes / MIB for usage in warm])}
{row("Anonymous MiB", [usage.anonymous_bytes / MIB for usage in warm])}
{row("Descriptors", [usage.descriptors for usage in warm])}
{row("Threads", [usage.threads for usage in warm])}
"""
    write_report(output, "Soak", f"tests.system.soak --frames {frames} --kills {kills}", report)


if __name__ == "__main__":
    run_command(main)
