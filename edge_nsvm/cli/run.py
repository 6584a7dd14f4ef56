"""`edge-nsvm run`."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import cv2
from click.core import ParameterSource

from edge_nsvm.cameras.find import AUTO
from edge_nsvm.cli.options import json_option, model_option
from edge_nsvm.cli.run_config import OptionalValue, read_defaults
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import format_size, parse_size
from edge_nsvm.live.settings import Settings
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN, SHARES

_PATH = click.Path(path_type=Path, readable=False)


class _Size(click.types.StringParamType):
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return value if isinstance(value, int) else parse_size(value)
        except EdgeNsvmError as error:
            self.fail(str(error), param, ctx)


class _Number(click.FloatRange):
    """NaN is inside every range, as it compares false with both ends."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number


def _use_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path:
        context.default_map = read_defaults(path, context.command)


def _option(declaration: str, summary: str, **settings: Any) -> Callable[[Any], Any]:
    """`declaration` is the flag, then the field of `Settings` if that has another name."""
    if "bare_value" in settings:
        settings["cls"] = OptionalValue
    return click.option(*declaration.split(), help=summary, show_default=True, **settings)


@click.command()
@click.argument("inputs", nargs=-1, type=_PATH, metavar="[INPUT]...")
@model_option
@_option(
    "--camera",
    "Watch a camera: the first found, or an index, a device, picamera2, rpicam, a URL, or a video "
    "file played at its own rate.",
    bare_value=AUTO,
    metavar="[SOURCE]",
)
@_option(
    "--config",
    "A TOML file of options, by their long names. The command line wins.",
    type=_PATH,
    is_eager=True,
    expose_value=False,
    callback=_use_config,
)
@_option("--fps", "Take at most this many frames a second.", type=_Number(0, min_open=True))
@_option("--frames", "Stop after this many frames.", type=click.IntRange(1))
@_option("--threads", "Threads for one frame.", type=click.IntRange(1), default=Settings.threads)
@_option("--kernels", "Force these kernels; `doctor` lists this machine's.", metavar="NAME")
@_option(
    "--memory-budget memory_budget_bytes",
    "Refuse to start unless the whole process fits, such as 96M.",
    type=_Size(),
)
@_option(
    "--unknown",
    "The share of taught scenes that may be called unknown. More catches more strange ones.  "
    f"[default: {DEFAULT_UNKNOWN}]",
    type=_Number(0, SHARES[-1]),
    metavar="SHARE",
)
@_option(
    "--cascade/--no-cascade",
    "Run the model's backbone only on unsure frames, or on all.  [default: as trained]",
    default=None,
)
@_option(
    "--gate/--no-gate",
    "Repeat the last result while nothing moves.  [default: for cameras]",
    default=None,
)
@_option(
    "--gate-threshold",
    "The change that counts as movement, in levels of 255.",
    type=_Number(0, 255),
    default=Settings.gate_threshold,
    metavar="LEVELS",
)
@_option(
    "--debounce debounce_s",
    "How long a new label must hold to become the state.",
    type=_Number(0),
    default=Settings.debounce_s,
    metavar="SECONDS",
)
@json_option
@_option("--changes-only", "Print and log only the frames that change the state.", is_flag=True)
@_option("--csv", "Append a row per frame to this file.", type=_PATH)
@_option("--mqtt", "Publish the state to mqtt[s]://[USER:PASSWORD@]HOST[:PORT].", metavar="URL")
@_option("--mqtt-ca", "The certificate of the authority that signed the broker's.", type=_PATH)
@_option("--name", "The name in Home Assistant and in topics.  [default: the host's]")
@_option("--webhook", "POST each change of state here, as JSON.", metavar="URL")
@_option(
    "--on-change",
    "Run this on each change of state, with the label in $EDGE_NSVM_LABEL.",
    metavar="COMMAND",
)
@_option("--gpio", "Hold a pin high in this state. Repeatable.", multiple=True, metavar="CLASS=PIN")
@_option(
    "--explain",
    "Save heat maps of the evidence, in `explained` unless told.",
    bare_value="explained",
    type=_PATH,
    metavar="[DIR]",
)
@_option("--save-doubtful", "Save unknown and unsure frames here.", type=_PATH, metavar="DIR")
@_option(
    "--doubtful-below",
    "The confidence under which a frame is unsure.",
    type=_Number(0, 1),
    default=Settings.doubtful_below,
    metavar="SHARE",
)
@_option(
    "--disk-cap disk_cap_bytes",
    "The most that doubtful frames, or a camera's heat maps, take.",
    type=_Size(),
    default=format_size(Settings.disk_cap_bytes),
)
@_option("--web", "Serve a page to watch.", bare_value="127.0.0.1:8080", metavar="[[HOST:]PORT]")
@click.pass_context
def run(context: click.Context, /, **_: Any) -> None:
    """Classify photos, folders of photos, video files or a camera."""
    from edge_nsvm.live.job import run_job

    # OpenCV would start a thread per core, to no gain on frames this small.
    cv2.setNumThreads(0)
    summary = run_job(_settings(context))
    with suppress(BrokenPipeError):
        os.write(2, "".join(f"{line}\n" for line in summary.lines()).encode())
    if summary.skipped_files:
        raise EdgeNsvmError(f"{summary.skipped_files} of the files could not be read")


def _settings(context: click.Context) -> Settings:
    """A source on the command line replaces the file's, also if that is of the other kind."""
    options = dict(context.params)
    inputs_typed, camera_typed = (
        options[name] and context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        for name in ("inputs", "camera")
    )
    if not inputs_typed:
        # Click 8.1 takes no default for a list of arguments.
        options["inputs"] = () if camera_typed else (context.default_map or {}).get("inputs", ())
    elif not camera_typed:
        options["camera"] = None
    return Settings(**options)


def check_config(path: Path) -> Settings:
    """What `run --config PATH` would do, or `EdgeNsvmError`. Nothing that it names is opened."""
    context = run.make_context("run", ["--config", str(path)])
    try:
        return _settings(context)
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{path}: {error}") from error
