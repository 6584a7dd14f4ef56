"""Builds driver.c, writes its jobs and reads its results."""

import ast
import io
import subprocess
from dataclasses import dataclass

import numpy as np

from edge_nsvm.engine.sources import C_FILES, FOLDER, INCLUDE_FLAGS
from edge_nsvm.models.file import model_bytes
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import YuvPlanes
from tests.support import ROOT, program

FORMATS = "GREY BGR RGB BGRA RGBA RGB565 RGB565_BE YUYV NV12 NV21 I420"


@dataclass(frozen=True)
class Packed:
    """`image` as the bytes of one of the public header's formats."""

    image: object
    format: str
    content: np.ndarray
    stride: int = 0


@dataclass(frozen=True)
class Zoned:
    picture: object
    corners: tuple


@dataclass(frozen=True)
class Job:
    model: Model
    images: dict


def shipped_flags():
    """The compiler flags in setup.py."""
    assignments = (
        n for n in ast.parse((ROOT / "setup.py").read_bytes()).body if isinstance(n, ast.Assign)
    )
    return next(ast.literal_eval(n.value) for n in assignments if n.targets[0].id == "FLAGS")


def build(path, main, compiler, flags, objects):
    """The engine is compiled into the folder `objects` once, for all the programs that use it."""
    command = [program(compiler), *shipped_flags(), "-Wall", "-Wextra", "-Werror", *flags]
    command += [*INCLUDE_FLAGS, "-pthread"]
    if not objects.exists():
        objects.mkdir()
        run([*command, "-c", FOLDER.parent / "pool.c", *C_FILES], cwd=objects)
    run([*command, ROOT / f"tests/engine/{main}.c", *objects.iterdir(), "-lm", "-o", path])
    return path


def run(command, stdin=b"", **options):
    done = subprocess.run(command, input=stdin, capture_output=True, **options)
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
        for name in job.images:
            result = {f"map {i}": take("u2", *take("i4", 2)) for i in range(take("i4"))}
            result["detail"], result["label"], count = take("i4", 3)
            result["bins"], result["values"] = take("u4", count), take("f4", count)
            result["scores"], result["novelty"] = take("f8", len(job.model.classes)), take("f8")
            results[name] = result
    assert not stream.read()
    return results


def _planes(image):
    return (image.y, image.u, image.v) if isinstance(image, YuvPlanes) else (image,)


def _ints(*values):
    return np.array(values, "<i4").tobytes()


def _sized(content):
    return _ints(len(content)) + content


def _job_parts(job):
    content = model_bytes(job.model)
    yield _sized(content + bytes(-len(content) % 8)) + _ints(len(job.images))
    for index, image in enumerate(job.images.values()):
        yield _ints(zoned := isinstance(image, Zoned))
        if zoned:
            yield np.array(image.corners, "<f4").tobytes()
            image = image.picture
        if isinstance(image, Packed):
            height, width = _planes(image.image)[0].shape[:2]
            yield _ints(0, FORMATS.split().index(image.format), width, height, image.stride)
            yield _sized(image.content.tobytes())
            continue
        yield _ints(len(_planes(image)))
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
