"""What is known of each supported board, and which one this is."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    models: tuple[str, ...]
    cpu: str
    """As QEMU, GCC and LLVM name it."""
    cores: int
    clock_ghz: float
    memory_mib: int
    kernels: str
    """The best kernels that it runs under a 64-bit system."""
    idle_watts: float
    load_watts: float

    @property
    def core_watts(self) -> float:
        """What one busy core adds to the idle board."""
        return (self.load_watts - self.idle_watts) / self.cores


BOARDS: Mapping[str, Board] = {
    name: Board(name=name, **{**fields, "models": tuple(fields["models"])})
    for name, fields in tomllib.loads(
        Path(__file__).with_suffix(".toml").read_text("utf-8")
    ).items()
}


def detect_board(root: Path = Path("/")) -> Board | None:
    """The board that this runs on, if it is one of `BOARDS`."""
    try:
        model = (root / "proc/device-tree/model").read_text("utf-8", "replace")
    except OSError:
        return None
    return next((board for board in BOARDS.values() if model.startswith(board.models)), None)
