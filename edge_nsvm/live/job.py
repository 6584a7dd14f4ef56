"""`edge-nsvm run` as a function."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress

from edge_nsvm.cameras import Camera, Files, adequate_area
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB, plan_memory
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Debounce, Loop, MotionGate, Output, stop_on_signals
from edge_nsvm.live.settings import Settings
from edge_nsvm.live.summary import Summary
from edge_nsvm.models.model import Model
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN
from edge_nsvm.outputs.console import Console

# A heat map is drawn in floats at up to 640×480 pixels, and each JPEG is encoded in memory.
_EXPLAIN_BYTES = 20 * MIB
_DOUBTFUL_BYTES = 6 * MIB
_WEB_BYTES = 24 * MIB


def run_job(settings: Settings) -> Summary:
    """Run, on the main thread, until the input ends, a signal comes or stdout is closed."""
    if not settings.inputs and settings.camera is None:
        taken = f" ('{settings.explain}' is --explain's folder)" if settings.explain else ""
        raise EdgeNsvmError(f"nothing to classify: give photos, videos or --camera{taken}")
    summary = Summary()
    with ExitStack() as opened:
        classifier = opened.enter_context(
            Classifier(
                settings.model_path,
                settings.threads,
                kernels=settings.kernels,
                unknown=DEFAULT_UNKNOWN if settings.unknown is None else settings.unknown,
                cascade=settings.cascade,
            )
        )
        summary.cascade = classifier.model.backbone is not None
        # Signals are handled until the outputs have closed, so it is entered before them.
        signals = opened.enter_context(ExitStack())
        outputs = [opened.enter_context(closing(o)) for o in _outputs(settings, classifier.model)]
        source = _source(settings, classifier)
        gated = settings.camera is not None if settings.gate is None else settings.gate
        loop = Loop(
            source,
            classifier,
            [summary, *outputs],
            gate=MotionGate(settings.gate_threshold) if gated else None,
            debounce=Debounce(settings.debounce_s),
        )
        signals.enter_context(stop_on_signals(loop.stop))
        with suppress(BrokenPipeError):
            loop.run(settings.frames)
    summary.skipped_files = source.skipped if isinstance(source, Files) else 0
    return summary


def output_needs(settings: Settings) -> dict[str, int]:
    """The bytes that outputs take while running, by purpose, for `plan_memory`."""
    return {
        "heat maps": _EXPLAIN_BYTES if settings.explain else 0,
        "doubtful frames": _DOUBTFUL_BYTES if settings.save_doubtful else 0,
        "web page": _WEB_BYTES if settings.web else 0,
    }


def _source(settings: Settings, classifier: Classifier) -> Camera | Files:
    """The source, held to the memory budget."""

    def admit(input_bytes: int) -> None:
        needs = {"classifier": classifier.buffer_bytes, "input": input_bytes}
        plan_memory(settings.memory_budget_bytes, needs | output_needs(settings))

    if settings.camera is not None:
        area = adequate_area(classifier.model.features.area, classifier.model.view)
        return Camera(settings.camera, area=area, fps=settings.fps, admit=admit)
    files = Files(settings.inputs, fps=settings.fps, levels=classifier.model.view.levels)
    if settings.memory_budget_bytes is not None:
        admit(files.needs_bytes())
    return files


def _outputs(settings: Settings, model: Model) -> Iterator[Output]:
    """Each output's module, and the libraries behind it, take memory only when it is asked for."""
    live = settings.camera is not None
    if settings.gpio:
        from edge_nsvm.outputs.gpio import Gpio

        yield Gpio(settings.gpio, model.classes)
    if settings.mqtt is not None:
        from edge_nsvm.outputs.mqtt import Mqtt

        yield Mqtt(settings.mqtt, settings.name or socket.gethostname(), settings.mqtt_ca)
    if settings.webhook is not None:
        from edge_nsvm.outputs.webhook import Webhook

        yield Webhook(settings.webhook)
    if settings.on_change:
        from edge_nsvm.outputs.command import Command

        yield Command(settings.on_change)
    if settings.csv:
        from edge_nsvm.outputs.csv_file import CsvFile

        yield CsvFile(settings.csv, changes_only=settings.changes_only)
    if settings.explain:
        from edge_nsvm.outputs.heat_maps import HeatMaps

        yield HeatMaps(settings.explain, settings.disk_cap_bytes, live=live)
    if settings.save_doubtful:
        from edge_nsvm.outputs.doubtful import DoubtfulFrames

        yield DoubtfulFrames(
            settings.save_doubtful, settings.disk_cap_bytes, settings.doubtful_below, live=live
        )
    if settings.web is not None:
        from edge_nsvm.web import open_watch_page

        yield open_watch_page(settings.web, model)
    if address := os.environ.get("NOTIFY_SOCKET"):
        from edge_nsvm.outputs.systemd import Systemd

        yield Systemd(address)
    yield Console(as_json=settings.as_json, changes_only=settings.changes_only)
