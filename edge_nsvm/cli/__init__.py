"""The `edge-nsvm` command. Each subcommand's module loads only when it is called."""

import io
import logging
import os
import pkgutil
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress

import click

from edge_nsvm import __version__
from edge_nsvm.cli.guards import guarded
from edge_nsvm.cli.streams import forgiving, open_standard_streams
from edge_nsvm.common.errors import EdgeNsvmError


class LazyGroup(click.Group):
    """Subcommands given as `module:attribute`."""

    def __init__(self, name: str, summary: str, table: Mapping[str, str | click.Command]) -> None:
        super().__init__(
            name, help=summary, context_settings={"help_option_names": ["-h", "--help"]}
        )
        self.table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.table)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entry = self.table.get(cmd_name)
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not isinstance(command, click.Group):
            command = guarded(command, list(arguments))
        return name, command, arguments


_EXPORTS = {
    "tflite": "edge_nsvm.export.tflite.command:tflite",
    "web": "edge_nsvm.export.web.command:web",
    "c": "edge_nsvm.export.c.command:c",
    "bundle": "edge_nsvm.export.commands:bundle",
    "image": "edge_nsvm.export.commands:image",
}
_COMMANDS: Mapping[str, str | click.Command] = {
    "demo": "edge_nsvm.training.commands:demo",
    "train": "edge_nsvm.training.commands:train",
    "teach": "edge_nsvm.training.teach.command:teach",
    "suggest": "edge_nsvm.training.distil.command:suggest",
    "evaluate": "edge_nsvm.training.evaluation.command:evaluate",
    "run": "edge_nsvm.cli.run:run",
    "cut": "edge_nsvm.cli.cut:cut",
    "info": "edge_nsvm.cli.info:info",
    "export": LazyGroup("export", "Write a model for another runtime or for a device.", _EXPORTS),
    "bench": "edge_nsvm.benchmarks.bench.command:bench",
    "doctor": "edge_nsvm.cli.doctor:doctor",
}

cli = click.version_option(__version__)(
    LazyGroup("edge-nsvm", "Teach image classes from photos, then classify live video.", _COMMANDS)
)


def run_command(command: click.Command) -> None:
    """Run `command` with UTF-8 output in any locale, and with users' faults as one-line errors."""
    open_standard_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.stderr = forgiving(sys.stderr)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge_nsvm").setLevel(logging.INFO)
    try:
        command()
    except (EdgeNsvmError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        _leave_if_camera_stalled(1)
        sys.exit(1)
    except SystemExit as end:
        _leave_if_camera_stalled(end.code if isinstance(end.code, int) else int(bool(end.code)))
        raise


def _leave_if_camera_stalled(status: int) -> None:
    """A stalled driver's call that returns while Python shuts down aborts the process."""
    if any(thread.name == "camera" for thread in threading.enumerate()):
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # Names of files are UTF-8 in any locale, which Python can only be told as it starts.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # OpenBLAS would start a thread per core, with buffers, that no frame uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Each fault that OpenCV would log is also reported in our own words.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    run_command(cli)
