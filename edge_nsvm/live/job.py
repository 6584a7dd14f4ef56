"""`edge-nsvm run` as a function: a job for each camera, and the page that shows them."""

import math
import os
import signal
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any, cast

from edge_nsvm.cameras import Camera, Files, Frame, Outage, Source
from edge_nsvm.cameras.admission import Admit, OverBudget
from edge_nsvm.cameras.camera import WAKE_S
from edge_nsvm.cameras.pacing import Backoff
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import InputBudget, return_freed_buffers
from edge_nsvm.live import Debounce, Following, Loop, MotionGate, Output, stop_on_signals
from edge_nsvm.live.debounce import DEFAULT_UNKNOWN_S
from edge_nsvm.live.models import Models
from edge_nsvm.live.readings import Readings
from edge_nsvm.live.readings.kept import kept_path
from edge_nsvm.live.reload import Reloader
from edge_nsvm.live.scene import Scene
from edge_nsvm.live.settings import Settings
from edge_nsvm.live.shared import Shared, memory_needs
from edge_nsvm.live.summary import Summary
from edge_nsvm.live.teaching import Teaching, open_teaching
from edge_nsvm.outputs import names
from edge_nsvm.outputs.console import Console
from edge_nsvm.outputs.trouble import Trouble

if TYPE_CHECKING:
    from edge_nsvm.outputs.history import Store
    from edge_nsvm.web.feed import Feed
    from edge_nsvm.web.server import Server

_POLL_S, _WATCHED_RETRY_S = 0.2, 2.0


def run_job(settings: Settings, teaching: Teaching | None = None) -> Summary:
    """Run, on the main thread, until the input ends, a signal comes or stdout is closed."""
    if not (settings.inputs or settings.each[0].live):
        taken = f" ('{settings.explain}' is --explain's folder)" if settings.explain else ""
        raise EdgeNsvmError(f"nothing to classify: give photos, videos or --camera{taken}")
    summary, jobs = Summary(), list[Job]()

    def reload(*_: object) -> None:
        for job in jobs:
            job.reload()

    with ExitStack() as opened:
        opened.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, reload))
        # Signals are handled until the outputs have closed, so it is entered before them.
        signals = opened.enter_context(ExitStack())
        shared = Shared(settings, opened)
        counted = shared.output("summary", lambda: summary)
        jobs.extend(Job(each, shared, opened, counted, teaching) for each in settings.each)
        if settings.web:
            opened.enter_context(closing(_open_page(settings.web, jobs)))
        needs = memory_needs([(job.settings, job.models) for job in jobs])
        if settings.memory_budget_bytes is not None:
            budget = InputBudget(settings.memory_budget_bytes, needs)
            for job in jobs:
                job.hold_to(budget)
        summary.cascade = any(c.model.head.backbone for job in jobs for c in job.models.classifiers)

        def stop() -> None:
            for job in jobs:
                job.stop()

        signals.enter_context(stop_on_signals(stop))
        with suppress(BrokenPipeError):
            _run_all(jobs, stop)
    summary.skipped_files = jobs[0].skipped_files
    return summary


class Job(Source):
    """One camera, or one batch of files, with its models, its loop and its outputs.

    One that shares the run with others, or is taught on the page, outlasts a camera that is absent.
    """

    def __init__(
        self,
        settings: Settings,
        shared: Shared,
        opened: ExitStack,
        summary: Output,
        teaching: Teaching | None = None,
    ) -> None:
        self.shared, self.skipped_files = shared, 0
        self.teaching = teaching or (open_teaching(settings) if settings.photos else None)
        if self.teaching:
            opened.enter_context(closing(self.teaching))
        self._alone = bool(self.teaching and self.teaching.alone)
        self._reloader = opened.enter_context(closing(Reloader(settings, self.teaching)))
        settings, models = self.settings, self.models
        self._admit: Admit | None = None
        self._started_s = time.monotonic()

        # A recording is counted from nothing, and leaves a camera's totals alone.
        keep = settings.keep
        if not keep and settings.live and settings.zones and not self._alone:
            keep = kept_path(settings.zones, settings.name)
        readings = opened.enter_context(closing(Readings(models.plan, keep)))
        self.outputs: dict[str, Any] = {}
        """By the flag that asked for each."""
        self._outputs = [summary, *self._open_outputs(opened)]
        gated = settings.live if settings.gate is None else settings.gate
        self.loop = Loop(
            self,
            models.default,
            self._outputs,
            gate=MotionGate(settings.gate_threshold) if gated else None,
            debounce=_debounce(settings),
            zones=models.zones,
            zone_classifiers=models.by_path,
            before=[self._name_camera] if settings.key else [],
            view=settings.view != "ignore" and self._following(),
            readings=readings,
            energy_share=1 / len(shared.settings.each),
        )
        if self.teaching:
            self.teaching.job = self

    @property
    def settings(self) -> Settings:
        return self._reloader.settings

    @property
    def models(self) -> Models:
        return self._reloader.models

    @property
    def feed(self) -> "Feed":
        """Only with a page."""
        return cast("Feed", self.outputs["--web"])

    @property
    def history(self) -> "Store | None":
        return self.outputs["--history"].store if self.settings.history else None

    def reload(self) -> None:
        """Read the model and the zones again before the next frame. Any thread may call it."""
        self._reloader.asked = True

    def stop(self) -> None:
        """A signal handler may call it."""
        self.loop.stop()
        for output in self._outputs:
            output.interrupt()

    def hold_to(self, budget: InputBudget) -> None:
        # Zones' pictures grow with the frame. Reading takes a frame at least, and a camera three.
        growth = 1 + self.models.copied_share / (3 if self.settings.live else 1)
        self._admit = lambda size: int(budget(math.ceil(size * growth), self) / growth)

    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame | Outage, None, None]:
        trouble, backoff = Trouble(self.settings.key or "No picture"), Backoff()
        while not stopped():
            try:
                with closing(self._events(stopped)) as events:
                    for event in events:
                        trouble.clear()
                        backoff.reset()
                        self._reloader.poll(self.loop)
                        yield event
                return
            except EdgeNsvmError as error:
                at_start = time.monotonic() < self._started_s + WAKE_S
                is_refused = isinstance(error, OverBudget) and at_start
                if is_refused or not (self.settings.key or self.teaching):
                    raise
                trouble.report(error)
                yield Outage(str(error))
            retry_s = time.monotonic() + (_WATCHED_RETRY_S if self._alone else backoff.next_s())
            while time.monotonic() < retry_s and not stopped():
                time.sleep(_POLL_S)

    def _events(self, stopped: Callable[[], bool]) -> Generator[Frame | Outage, None, None]:
        settings = self.settings
        # Pictures that are shown or kept are to be taught from, so they keep all their detail.
        keeps_pictures = any(each.needs and each.needs.opencv for each in settings.chosen())

        def least_area() -> float:
            return math.inf if keeps_pictures or self.teaching else self.models.least_area

        if settings.camera is None:
            levels = self.models.classifiers[0].model.view.levels
            files = Files(
                settings.inputs,
                fps=settings.fps,
                levels=levels,
                admit=self._admit,
                least_area=least_area,
            )
            try:
                yield from files.frames(stopped)
            finally:
                self.skipped_files = files.skipped
            return
        wake_s = 0 if self._alone else WAKE_S

        def camera(area: int) -> Camera:
            area, source = max(area, self.models.camera_area), settings.camera or ""
            return Camera(
                source,
                area=area,
                fps=settings.fps,
                repeat=self._alone,
                admit=self._admit,
                wake_s=wake_s,
                least_area=least_area,
            )

        yield from (
            self.teaching.frames(camera, stopped) if self.teaching else camera(0).frames(stopped)
        )

    def _name_camera(self, scene: Scene) -> None:
        scene.fields[names.CAMERA] = self.settings.key

    def _following(self) -> Following:
        settings = self.settings
        others = [each for each in self.shared.settings.cameras if each.key != settings.key]
        # Zones may suit two cameras, but a reference is of one scene.
        owner = settings.key if any(each.zones == settings.zones for each in others) else None
        following = Following(self.models.zones_path, settings.model_path, settings.live, owner)
        if settings.view == "new":
            following.accept()
        return following

    def _open_outputs(self, opened: ExitStack) -> list[Output]:
        settings = self.settings
        self.outputs = {
            option.flag: opened.enter_context(closing(option.output(settings, self)))
            for option in settings.chosen()
            if option.output
        }
        outputs = list(self.outputs.values())
        if self.teaching:
            outputs.append(self.teaching)
        # Files come to an end, and the other outputs still want the rest of them.
        needs_reader = settings.live or not outputs
        if address := os.environ.get("NOTIFY_SOCKET"):
            from edge_nsvm.outputs.systemd import Systemd

            outputs.append(opened.enter_context(closing(Systemd(address))))
        console = Console(
            as_json=settings.as_json,
            changes_only=settings.changes_only,
            needs_reader=needs_reader,
        )
        return outputs if self._alone else [*outputs, console]


def _debounce(settings: Settings) -> Debounce:
    hold_s, unknown_s = settings.debounce_s, settings.debounce_unknown_s
    if unknown_s is None:
        unknown_s = DEFAULT_UNKNOWN_S if hold_s else 0.0
    return Debounce(hold_s, unknown_s)


def _open_page(address: str, jobs: Sequence[Job]) -> "Server":
    from edge_nsvm.web.page import Panel, Watched, serve_page

    def watched(job: Job) -> Watched:
        name, panel = job.settings.key or "", job.teaching.panel() if job.teaching else Panel()
        return Watched(name, job.feed, lambda: job.models.first, job.history, panel)

    return serve_page(address, list(map(watched, jobs)))


def _run_all(jobs: Sequence[Job], stop: Callable[[], None]) -> None:
    """Each of several on a thread of its own. A fault that one does not outlast ends them all."""
    if len(jobs) == 1:
        jobs[0].loop.run(jobs[0].settings.frames)
        return
    return_freed_buffers()  # Or each thread would keep frames of its own.
    with ThreadPoolExecutor(len(jobs), "loop") as threads:
        runs = [threads.submit(job.loop.run, job.settings.frames) for job in jobs]
        # In short waits, as a signal that reaches another thread does not wake this one.
        while (ended := wait(runs, _POLL_S, FIRST_EXCEPTION)).not_done:
            if any(run.exception() for run in ended.done):
                stop()
                break
    for run in runs:
        run.result()
