"""Whether a model fits a microcontroller's flash and RAM, and saying so."""

import shlex
from dataclasses import replace
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.microcontrollers.boards import Microcontroller
from edge_nsvm.devices.microcontrollers.footprint import (
    Footprint,
    FrameLayout,
    footprint,
    kib,
    usual_size,
)
from edge_nsvm.models.model import Model


def describe_fit(board: Microcontroller, model: Model, path: Path) -> str:
    command = f"edge-nsvm export c -m {shlex.quote(str(path))}"
    return f"It fits the {board.title}: it {_against(board, model)}. Next: {command}"


def needs(model: Model) -> Footprint:
    return footprint([(model, None)], FrameLayout(*usual_size(model)))


def at_area(model: Model, area: int) -> Model:
    """Its answers mean nothing, but it takes the memory of that size."""
    return replace(model, features=replace(model.features, area=area))


def _against(board: Microcontroller, model: Model) -> str:
    need = needs(model)
    return (
        f"needs {kib(need.flash_bytes)} of flash and {kib(board.ram_needed_bytes(need))} of RAM "
        f"with a {need.frame} frame{' in PSRAM' if board.has_psram else ''}, and a model may take "
        f"{kib(board.flash_room_bytes)} and {kib(board.ram_room_bytes)} there"
    )


def too_large(board: Microcontroller, model: Model, remedy: str | None) -> EdgeNsvmError:
    if remedy:
        return EdgeNsvmError(
            f"the size '{model.profile}' does not fit the {board.title}. "
            f"It {_against(board, model)}. {remedy}, to have one chosen"
        )
    return EdgeNsvmError(
        f"nothing fits the {board.title}. The smallest model {_against(board, model)}"
    )
