"""What holds for every command: it keeps its inputs, and drops no option or work in silence."""

import copy
import logging
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from edge_nsvm.cli.streams import forgiving_stdout
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import guarding_inputs, note_inputs, refuse_input

_OUTPUT_FLAGS = {"--output", "--report", "--csv", "--keep"}
"""Any other file that a command is given is an input."""
_TRAINING = {"train", "teach"}
"""The commands that may replace a model."""
_TAUGHT = {"zones", "model_path"}
"""The inputs that a page for teaching is there to change."""

_log = logging.getLogger(__name__)


def guarded(command: click.Command, arguments: list[str]) -> click.Command:
    """`command`, for one call with these arguments."""

    def callback(**values: Any) -> Any:
        context = click.get_current_context()
        typed, _, order = command.make_parser(context).parse_args(list(arguments))
        _warn_of_repeats(order)
        # `run` may have no end but that of its reader, so it must learn of a closed pipe.
        with guarding_inputs(), nullcontext() if command.name == "run" else forgiving_stdout():
            defaults = context.default_map or {}
            outputs: list[Path] = []
            tables = [values, *defaults.get("cameras", {}).values()]
            teaches = command.name == "teach" or any(each.get("photos") for each in tables)
            for parameter in command.params:
                name = str(parameter.name)
                paths = _paths(values.get(name) or typed.get(name) or defaults.get(name))
                if teaches and name in _TAUGHT and not _OUTPUT_FLAGS.intersection(parameter.opts):
                    continue
                if _OUTPUT_FLAGS.intersection(parameter.opts):
                    outputs += paths
                elif not isinstance(parameter.type, click.Choice):
                    note_inputs(paths)
            for output in outputs:
                refuse_input(output)
                if command.name not in _TRAINING and output.suffix == ".nsvm" and _is_full(output):
                    raise EdgeNsvmError(f"{output}: cannot write: it is a model. Name another file")
            return command.callback and command.callback(**values)

    wrapped = copy.copy(command)
    wrapped.callback = callback
    return wrapped


def _warn_of_repeats(given: list[click.Parameter]) -> None:
    """No error, as scripts put their own options after defaults in order to override them."""
    for option, count in Counter(given).items():
        single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if single and count > 1:
            _log.warning(
                "Warning: %s was given %d times, but takes one value. Only the last is used.",
                "/".join(option.opts),
                count,
            )


def _is_full(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _paths(value: object) -> list[Path]:
    values = value if isinstance(value, list | tuple) else [value]
    return [Path(each) for each in values if isinstance(each, str | Path)]
