"""`edge-nsvm run` as a function."""

import math
import os
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from edge_nsvm.cameras import Camera, Files, Frame, Outage, Source
from edge_nsvm.cameras.camera import WAKE_S
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import InputBudget
from edge_nsvm.live import Debounce, Following, Loop, MotionGate, Output, stop_on_signals
from edge_nsvm.live.debounce import DEFAULT_UNKNOWN_S
from edge_nsvm.live.models import Models
from edge_nsvm.live.readings import Readings
from edge_nsvm.live.readings.kept import kept_path
from edge_nsvm.live.reload import Reloader
from edge_nsvm.live.settings import Settings
from edge_nsvm.live.summary import Summary
from edge_nsvm.outputs.console import Console


def run_job(settings: Settings) -> Summary:
    """Run, on the main thread, until the input ends, a signal comes or stdout is closed."""
    if not settings.inputs and settings.camera is None:
        taken = f" ('{settings.explain}' is --explain's folder)" if settings.explain else ""
        raise EdgeNsvmError(f"nothing to classify: give photos, videos or --camera{taken}")
    summary = Summary()
    with ExitStack() as opened:
        reloader = opened.enter_context(closing(Reloader(settings)))
        opened.enter_context(reloader.on_hang_up())
        summary.cascade = any(each.model.head.backbone for each in reloader.models.classifiers)
        # Signals are handled until the outputs have closed, so it is entered before them.
        signals = opened.enter_context(ExitStack())
        readings = opened.enter_context(closing(Readings(reloader.models.plan, _keep(settings))))
        outputs = _open_outputs(settings, reloader.models, opened)
        source = _source(settings, reloader.models)
        gated = settings.live if settings.gate is None else settings.gate
        loop: Loop = Loop(
            _BeforeEach(source, lambda: reloader.poll(loop)),
            reloader.models.default,
            [summary, *outputs],
            gate=MotionGate(settings.gate_threshold) if gated else None,
            debounce=_debounce(settings),
            zones=reloader.models.zones,
            zone_classifiers=reloader.models.by_path,
            view=settings.view != "ignore" and _following(settings),
            readings=readings,
        )
        for output in outputs:
            if loop.view:
                output.offer_view(loop.view.accept)

        def stop() -> None:
            loop.stop()
            for output in outputs:
                output.interrupt()

        signals.enter_context(stop_on_signals(stop))
        with suppress(BrokenPipeError):
            loop.run(settings.frames)
    summary.skipped_files = source.skipped if isinstance(source, Files) else 0
    return summary


def output_needs(settings: Settings, zones: int = 0) -> dict[str, int]:
    """The bytes that outputs and that many zones take, by purpose, for `plan_memory`."""
    chosen = [option.needs for option in settings.chosen() if option.needs]
    if any(needs.opencv for needs in chosen):
        import_module("cv2")  # Now, so that the plan finds it resident.
    return {needs.purpose: needs.fixed_bytes + zones * needs.zone_bytes for needs in chosen}


@dataclass(frozen=True)
class _BeforeEach(Source):
    source: Source
    call: Callable[[], None]

    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame | Outage, None, None]:
        with closing(self.source.frames(stopped)) as events:
            for event in events:
                self.call()
                yield event


def _keep(settings: Settings) -> Path | None:
    """A recording is counted from nothing, and leaves a camera's totals alone."""
    if settings.keep or not (settings.live and settings.zones):
        return settings.keep
    return kept_path(settings.zones, settings.name)


def _following(settings: Settings) -> Following:
    following = Following(settings.zones, settings.model_path, settings.live)
    if settings.view == "new":
        following.accept()
    return following


def _debounce(settings: Settings) -> Debounce:
    hold_s, unknown_s = settings.debounce_s, settings.debounce_unknown_s
    if unknown_s is None:
        unknown_s = DEFAULT_UNKNOWN_S if hold_s else 0.0
    return Debounce(hold_s, unknown_s)


def _source(settings: Settings, models: Models) -> Camera | Files:
    """The source, held to the memory budget."""
    needs = {"classifier": models.buffer_bytes, **output_needs(settings, len(models.zones))}
    budget_bytes = settings.memory_budget_bytes
    admit: Callable[[int], int] | None = None
    if budget_bytes is not None:
        plan = InputBudget(budget_bytes, needs)
        # Zones' pictures grow with the frame. Reading takes a frame at least, and a camera three.
        extra = models.copied_share / (3 if settings.live else 1)

        def admit(input_bytes: int) -> int:
            return int(plan(math.ceil(input_bytes * (1 + extra))) / (1 + extra))

    if settings.camera is not None:
        return Camera(
            settings.camera, area=models.camera_area, fps=settings.fps, admit=admit, wake_s=WAKE_S
        )
    levels = models.classifiers[0].model.view.levels
    return Files(settings.inputs, fps=settings.fps, levels=levels, admit=admit)


def _open_outputs(settings: Settings, models: Models, opened: ExitStack) -> list[Output]:
    outputs = [
        opened.enter_context(closing(option.output(settings, models)))
        for option in settings.chosen()
        if option.output
    ]
    # Files come to an end, and the other outputs still want the rest of them.
    needs_reader = settings.live or not outputs
    if address := os.environ.get("NOTIFY_SOCKET"):
        from edge_nsvm.outputs.systemd import Systemd

        outputs.append(opened.enter_context(closing(Systemd(address))))
    console = Console(
        as_json=settings.as_json, changes_only=settings.changes_only, needs_reader=needs_reader
    )
    return [*outputs, console]
