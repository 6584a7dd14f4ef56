"""How a field of `Settings` declares its flag, and the output that it switches on."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import parse_size
from edge_nsvm.outputs import Output

PATH = click.Path(path_type=Path, readable=False)


class Size(click.types.StringParamType):
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return value if isinstance(value, int) else parse_size(value)
        except EdgeNsvmError as error:
            self.fail(str(error), param, ctx)


class Number(click.FloatRange):
    """NaN is inside every range, as it compares false with both ends."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number


@dataclass(frozen=True)
class Needs:
    """The memory that an option takes while frames come, beyond what is held once it is open."""

    purpose: str
    fixed_bytes: int
    zone_bytes: int = 0
    opencv: bool = False
    """Whether it makes pictures, and so would load OpenCV at its first frame."""
    once: bool = False
    """Whether all the cameras share `fixed_bytes`."""


@dataclass(frozen=True)
class Option:
    flag: str
    click_settings: Mapping[str, Any]
    output: Callable[[Any, Any], Output] | None
    """Opens the output, given the `Settings` and the `Job`, where the option is set."""
    needs: Needs | None


def option(
    flag: str,
    summary: str,
    default: object = None,
    *,
    output: Callable[[Any, Any], Output] | None = None,
    needs: Needs | None = None,
    secret: bool = False,
    kw_only: bool = False,
    **click_settings: Any,
) -> Any:
    """A field of `Settings`. A `secret` one may hold a password, and is kept out of the repr.

    Programs may give the released fields by position, so make a new one `kw_only`. `shown` is the
    default as the command line writes it, and `bare_value` the value of the flag on its own.
    """
    shown = click_settings.pop("shown", default)
    declared = Option(flag, {"help": summary, "default": shown, **click_settings}, output, needs)
    return field(default=default, repr=not secret, kw_only=kw_only, metadata={"option": declared})
