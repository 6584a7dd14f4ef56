"""The C gives the reference's bits: on ARM, and under the sanitizers."""

import platform

import numpy as np
import pytest

from edge_nsvm.features.sift.descriptors import FROM_BGR, FROM_YUV
from tests.engine.driver import run, shipped_flags
from tests.features.sift import reference
from tests.support import ROOT, photo, program

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it cross-compiles from x86")

SOURCES = ROOT / "edge_nsvm/features/sift/c"
UNMIXED = 256 * np.eye(3, 4, dtype=np.int32)


def pictures(random):
    for height, width in ((21, 21), (23, 22), (21, 42), (24, 45), (27, 66), (70, 24), (31, 131)):
        yield random.integers(0, 256, (3, height, width), np.uint8), FROM_YUV
    yield np.moveaxis(photo("dots", 0, 90, 70), 2, 0), FROM_BGR
    # The largest gradients on an axis and a diagonal, the faintest, and none.
    y, x = np.mgrid[:40, :50]
    yield (255 * np.array([x // 2 % 2, (x // 2 + y // 2) % 2, x + y > 40])).astype("u1"), UNMIXED
    yield np.array([(x == 20) & (y == 20), x > 20, 0 * x], np.uint8), UNMIXED
    yield 255 * random.integers(0, 2, (3, 40, 50), np.uint8), FROM_BGR


def centres(random, descriptors, count, parts):
    """Among them are equals, and the longest that a model may hold."""
    chosen = random.choice(descriptors, count)[:, : 128 * parts].reshape(count, parts, 128)
    lengths = np.linalg.norm(chosen[::2], axis=2, keepdims=True)
    chosen[::2] = np.minimum(chosen[::2] * (255.9 / (lengths + 1e-9)), 127)
    return chosen.reshape(count, -1)


def codebook(chosen):
    squares = (chosen.astype(int) ** 2).sum(1)
    return chosen, (4095 - np.arange(len(chosen)) - (squares << 12)).astype("i4")


@pytest.fixture(scope="module")
def exchange():
    """The driver's input, and the output that the reference gives."""
    random, given, expected = np.random.default_rng(0), [], []
    for case, (planes, matrix) in enumerate(pictures(random)):
        parts, least_norm, count = (3, 1)[case % 2], (0, 32, 1500)[case % 3], (4096, 24)[case != 7]
        mixed = reference.mix(planes, matrix)
        grids, norms = zip(*(reference.describe(p, least_norm) for p in mixed), strict=True)
        descriptors = np.concatenate(grids, 2).reshape(-1, 384)
        words, guides = (centres(random, descriptors, n, parts) for n in (count, 8))
        lists = random.integers(0, count, (8, 16), np.uint16)
        given += [np.array([*planes.shape[1:], least_norm, parts, count, 8, 16], "i4"), planes]
        given += [matrix, *codebook(words), lists, *codebook(guides), np.arange(8, dtype="u2")]
        found = reference.find_words(descriptors, words, guides, lists)
        expected += [mixed, np.array(norms, "i4"), descriptors, found.astype("u2")]
    return [b"".join(array.tobytes() for array in arrays) for arrays in (given, expected)]


def build(folder, compiler, *flags):
    sources = [ROOT / "tests/features/sift/driver.c", *sorted(SOURCES.glob("*.c"))]
    options = [*shipped_flags(), "-Wall", "-Wextra", "-Werror", *flags, f"-I{SOURCES}"]
    run([program(compiler), *options, *sources, "-lm", "-o", folder / "driver"])
    return folder / "driver"


@pytest.mark.parametrize(
    ("compiler", "qemu", "cpu"),
    [
        ("aarch64-linux-gnu-gcc", "qemu-aarch64", "cortex-a53"),
        ("arm-linux-gnueabihf-gcc", "qemu-arm", "cortex-r5f"),
        ("gcc", "qemu-x86_64", "Nehalem"),
    ],
)
def test_other_cpus_give_the_reference_bits(tmp_path, exchange, compiler, qemu, cpu):
    driver, (given, expected) = build(tmp_path, compiler, "-static"), exchange
    same = run([program(qemu), "-cpu", cpu, driver], given) == expected
    assert same


def test_this_cpu_gives_them_under_the_sanitizers(tmp_path, exchange, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # The driver frees nothing.
    flags = "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    driver, (given, expected) = build(tmp_path, "gcc", *flags), exchange
    same = run([driver], given) == expected
    assert same
