"""Builds an exported library for a microcontroller, and runs frames through it under QEMU."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.devices.microcontrollers.footprint import FrameLayout
from edge_nsvm.devices.programs import run_program
from edge_nsvm.features.extractor import SparseHistogram
from edge_nsvm.pictures.frames import Pixels

STAGES = ("pyramid", "cells", "words", "histogram", "score", "decision")
CMAKE_FLAGS = ("-O2", "-fno-math-errno", "-ffp-contract=off")
"""What the library's CMake file sets."""
SENSE = -2
_FIRMWARE = Path(__file__).with_name("assets") / "firmware.c"


@dataclass(frozen=True)
class Core:
    machine: str
    flags: tuple[str, ...]
    kernels: tuple[str, ...] = ("dsp", "c")
    flash_bytes: int = 4 << 20
    ram_address: int = 0x20000000
    flash_address: int = 0
    triplet: str = "arm-none-eabi"
    qemu: str = "qemu-system-arm"


CORES: Mapping[str, Core] = {
    # QEMU's only M0 has 16 KiB of RAM. The M3 runs the same instructions, and more.
    "Cortex-M0+": Core("mps2-an385", ("-mcpu=cortex-m0plus",), ("c",)),
    "Cortex-M4": Core("mps2-an386", ("-mcpu=cortex-m4", "-mfloat-abi=hard")),
    "Cortex-M55": Core(
        "mps3-an547",
        ("-mcpu=cortex-m55", "-mfloat-abi=hard"),
        ("helium", "dsp", "c"),
        512 << 10,
        0x21000000,
    ),
    "RV32IMAC": Core(
        "virt,firmware=none",
        ("-march=rv32imac", "-mabi=ilp32"),
        ("c",),
        ram_address=0x80400000,
        flash_address=0x80000000,
        triplet="riscv64-unknown-elf",
        qemu="qemu-system-riscv32",
    ),
}


@dataclass(frozen=True)
class Job:
    frame: FrameLayout
    content: bytes
    model: int = 0
    zone: int = -1
    """With SENSE, a sensor takes the frame, and the outcome is its last zone's."""
    kernels: int = 0
    """0 is the fastest set that the core runs."""
    offset: int = 0
    """How far the frame and the arena lie past a multiple of 8."""


@dataclass(frozen=True)
class Outcome:
    kernels: str
    instructions: Mapping[str, float]
    """By stage, to within a tick of the clock, which is 40 instructions at most."""
    arena_bytes: int
    stack_bytes: int
    label: int
    scores: NDArray[np.float32]
    histogram: SparseHistogram
    objects: NDArray[np.float32]
    """A row of label, x, y and confidence for each."""

    def has(self, histogram: SparseHistogram) -> bool:
        """Bit for bit."""
        pairs = ((self.histogram.bins, histogram.bins), (self.histogram.values, histogram.values))
        return all(ours.tobytes() == theirs.tobytes() for ours, theirs in pairs)


@dataclass(frozen=True)
class Firmware:
    core: Core
    folder: Path
    flags: tuple[str, ...]

    @classmethod
    def build(
        cls, library: Path, core: Core, folder: Path, flags: Sequence[str] = CMAKE_FLAGS
    ) -> "Firmware":
        """`folder` is made. The flags name nothing about alignment, as a user's would not."""
        folder.mkdir(parents=True)
        common = ("--specs=picolibc.specs", *core.flags, *flags, f"-I{library.absolute() / 'src'}")
        sources = sorted(library.absolute().glob("src/*.c"))
        compiler = f"{core.triplet}-gcc"
        run_program(compiler, *common, "-ffunction-sections", "-c", *sources, folder=folder)
        firmware = cls(core, folder, common)
        firmware.link()
        return firmware

    @property
    def objects(self) -> list[Path]:
        return sorted(self.folder.glob("*.o"))

    @property
    def image(self) -> Path:
        return self.folder / "firmware.elf"

    def link(self, *flags: str) -> None:
        memory = {"flash": self.core.flash_address, "flash_size": self.core.flash_bytes}
        memory |= {"ram": self.core.ram_address, "ram_size": 4 << 20, "stack_size": 40 << 10}
        run_program(
            f"{self.core.triplet}-gcc",
            *(*self.flags, *flags, "--oslib=semihost", "--crt0=semihost"),
            "-DPICOLIBC_INTEGER_PRINTF_SCANF",  # For the start-up code's report of a fault.
            *(f"-Wl,--defsym=__{name}={value}" for name, value in memory.items()),
            # Last, or the script would not see those symbols.
            "-Tpicolibc.ld",
            _FIRMWARE,
            *self.objects,
            f"-o{self.image}",
        )

    def flash_bytes(self) -> int:
        """The whole image: the library, what it takes of libc, and some 2 KiB of firmware."""
        sizes = run_program(f"{self.core.triplet}-size", self.image)
        code, data = sizes.splitlines()[1].split()[:2]
        return int(code) + int(data)

    def run(self, jobs: Sequence[Job]) -> list[Outcome]:
        (self.folder / "jobs").write_bytes(b"".join(map(_encoded, jobs)))
        run_program(
            self.core.qemu,
            *("-machine", self.core.machine, "-icount", "shift=0", "-semihosting"),
            *("-display", "none", "-serial", "none", "-monitor", "none", "-nic", "none"),
            *("-kernel", self.image.name),
            folder=self.folder,
        )
        stream = io.BytesIO((self.folder / "results").read_bytes())
        instructions, ticks = _take(stream, "<i4", 2)
        return [_decoded(stream, instructions / ticks) for _ in jobs]


def to_rgb565(bgr: Pixels) -> tuple[bytes, Pixels]:
    """With the high byte first, and the picture that those bits stand for."""
    dropped = np.array([3, 2, 3], np.uint8)
    fields = bgr >> dropped
    rounded = fields << dropped | fields >> (8 - 2 * dropped)
    return (fields @ [1, 32, 2048]).astype(">u2").tobytes(), rounded.astype(np.uint8)


def _encoded(job: Job) -> bytes:
    frame = (job.frame.format_index, job.frame.width, job.frame.height)
    fields = (job.model, job.kernels, *frame, job.offset, len(job.content), job.zone)
    return np.array(fields, "<i4").tobytes() + job.content


def _take(stream: io.BytesIO, dtype: str, count: int) -> NDArray[Any]:
    return np.frombuffer(stream.read(4 * count), dtype, count)


def _decoded(stream: io.BytesIO, per_tick: float) -> Outcome:
    kernels = stream.read(_take(stream, "<i4", 1)[0]).decode()
    counts = (_take(stream, "<u4", len(STAGES)) * per_tick).tolist()
    arena, stack, label, classes, bins = _take(stream, "<i4", 5).tolist()
    scores = _take(stream, "<f4", classes)
    histogram = SparseHistogram(_take(stream, "<u4", bins), _take(stream, "<f4", bins))
    objects = _take(stream, "<f4", 4 * _take(stream, "<i4", 1)[0]).reshape(-1, 4)
    by_stage = dict(zip(STAGES, counts, strict=True))
    return Outcome(kernels, by_stage, arena, stack, label, scores, histogram, objects)
