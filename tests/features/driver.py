"""Builds driver.c, writes its jobs and reads its results."""

import ast
import io
import struct
import subprocess
from dataclasses import dataclass

import numpy as np

from edge_nsvm.features.fast import FastSettings
from edge_nsvm.models.novelty import Known
from edge_nsvm.pictures.frames import YuvPlanes
from tests.support import ROOT, program

SOURCES = ROOT / "edge_nsvm/features/c"
SCORE_LANES = 8
FENCED = ("-static", "-DFENCE_ALLOCATIONS", "-Wl,--wrap=posix_memalign,--wrap=free")


@dataclass(frozen=True)
class Job:
    settings: FastSettings
    tree: np.ndarray
    weights: np.ndarray
    scales: np.ndarray
    known: Known
    images: dict


def shipped_flags():
    """The compiler flags in setup.py."""
    assignments = (
        n for n in ast.parse((ROOT / "setup.py").read_bytes()).body if isinstance(n, ast.Assign)
    )
    return next(ast.literal_eval(n.value) for n in assignments if n.targets[0].id == "FLAGS")


def build(path, compiler, flags):
    sources = [ROOT / "tests/features/driver.c", *sorted(SOURCES.glob("*.c"))]
    options = [*shipped_flags(), "-Wall", "-Wextra", "-Werror", *flags, f"-I{SOURCES}", "-pthread"]
    run([program(compiler), *options, *sources, "-lm", "-o", path])
    return path


def run(command, stdin=b""):
    done = subprocess.run(command, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def encode(jobs):
    return _ints(len(jobs)) + b"".join(part for job in jobs for part in _job_parts(job))


def decode(jobs, output):
    """Each image's results, by its name."""
    stream, results = io.BytesIO(output), {}

    def take(dtype, *shape):
        size = np.dtype(dtype).itemsize * int(np.prod(shape))
        return np.frombuffer(stream.read(size), dtype).reshape(shape)

    for job in jobs:
        for name, image in job.images.items():
            result = {f"map {i}": take("u2", *s) for i, s in enumerate(_map_shapes(job, image))}
            result["detail"], count = take("i4", 2)
            result["bins"], result["values"] = take("u4", count), take("f4", count)
            result["sums"], result["novelty"] = take("f4", 3, len(job.scales)), take("f4")
            results[name] = result
    assert not stream.read()
    return results


def _planes(image):
    return (image.y, image.u, image.v) if isinstance(image, YuvPlanes) else (image,)


def _cells(job, image):
    return job.settings.level_cells(*_planes(image)[0].shape[:2])


def _map_shapes(job, image):
    cells, step = _cells(job, image), job.settings.grain_step
    levels = [(rows - 3, columns - 3) for rows, columns in cells]
    if not step:
        return levels
    grain = ((4 * cells[0][0] + 3) // step + 1, 4 * cells[0][1] + 4)
    return [*levels, *levels, *[levels[0]] * 3, grain]


def _ints(*values):
    return np.array(values, "<i4").tobytes()


def _sized(content):
    return _ints(len(content)) + content


def _job_parts(job):
    settings, known = job.settings, job.known
    yield _ints(settings.depth, settings.floor, len(settings.scales), settings.grain_step)
    yield _ints(settings.cast_limit) + _sized(job.tree.tobytes())
    blocks = [
        _ints(p.maps.start, len(p.maps), p.block.shift, p.words, p.block.rows, p.block.columns)
        + struct.pack("<f", p.weight)
        for p in settings.placements()
    ]
    yield _ints(len(blocks)) + _sized(b"".join(blocks)) + _ints(len(job.scales))
    for table in (job.weights, job.scales):
        yield _sized(np.pad(table.ravel(), (0, SCORE_LANES)).tobytes())
    yield _ints(len(known.centre), len(known.reaches))
    for name in ("slots", "gains", "centre", "axes", "shrink", "points", "residuals", "reaches"):
        table = getattr(known, name)
        yield _sized((table.T if name == "points" else table).tobytes())
    yield _sized(known.strangeness.tobytes()) + _ints(len(job.images))
    for index, image in enumerate(job.images.values()):
        yield _ints(*np.ravel(_cells(job, image)), isinstance(image, YuvPlanes))
        for plane in _planes(image):
            yield _ints(index % 3 != 2) + _picture(plane)


def _picture(pixels):
    """Only the bytes from its lowest address to its highest, with its own strides."""
    reaches = [(n - 1) * step for n, step in zip(pixels.shape, pixels.strides, strict=True)]
    origin = -sum(min(reach, 0) for reach in reaches)
    memory = bytearray(b"\xa5" * (sum(map(abs, reaches)) + 1))
    np.ndarray(pixels.shape, np.uint8, memory, origin, pixels.strides)[...] = pixels
    height, width, channels = (*pixels.shape, 1)[:3]
    return _sized(bytes(memory)) + _ints(origin, width, height, channels, *(*pixels.strides, 1)[:3])
