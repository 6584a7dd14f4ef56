"""`edge-nsvm run`."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from edge_nsvm.cli.options import model_option
from edge_nsvm.cli.run_config import OptionalValue, read_defaults
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live.cameras import several_cameras
from edge_nsvm.live.job import run_job
from edge_nsvm.live.options import PATH
from edge_nsvm.live.settings import OPTIONS, Settings


def _use_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path:
        context.default_map = read_defaults(path, context.command)


def _options_of_settings(command: Callable[..., None]) -> Callable[..., None]:
    for name, option in reversed(OPTIONS.items()):
        settings = {"show_default": True, **option.click_settings}
        if "bare_value" in settings:
            settings["cls"] = OptionalValue
            del settings["default"]  # With one, Click would insist on a value.
        command = click.option(option.flag, name, **settings)(command)
    return command


@click.command()
@click.argument("inputs", nargs=-1, type=PATH, metavar="[INPUT]...")
@model_option
@click.option(
    "--config",
    help="A TOML file of options, by their long names. The command line wins.",
    type=PATH,
    is_eager=True,
    expose_value=False,
    callback=_use_config,
)
@_options_of_settings
@click.pass_context
def run(context: click.Context, /, **_: Any) -> None:
    """Classify photos, folders of photos, video files or a camera."""
    # OpenCV would start a thread per core, to no gain on frames this small.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    summary = run_job(_settings(context))
    with suppress(BrokenPipeError):
        os.write(2, "".join(f"{line}\n" for line in summary.lines()).encode())
    if summary.skipped_files:
        raise EdgeNsvmError(f"{summary.skipped_files} of the files could not be read")


def _settings(context: click.Context) -> Settings:
    """A source on the command line replaces the file's, also if that is of the other kind."""
    options = dict(context.params)
    defaults = context.default_map or {}
    if tables := defaults.get("cameras"):
        source = context.get_parameter_source
        typed = {
            n: v for n, v in options.items() if v != () and source(n) is ParameterSource.COMMANDLINE
        }
        return several_cameras(options | {"inputs": defaults.get("inputs", ())}, tables, typed)
    inputs_typed, camera_typed = (
        options[name] and context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        for name in ("inputs", "camera")
    )
    if not inputs_typed:
        # Click 8.1 takes no default for a list of arguments.
        options["inputs"] = () if camera_typed else defaults.get("inputs", ())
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
