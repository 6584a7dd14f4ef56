"""Every kernel set gives the reference's bits, on every kind of CPU and under the sanitizers."""

import fcntl
import os
import platform
import subprocess

import cv2
import numpy as np
import pytest

from edge_nsvm import save_model
from edge_nsvm.engine.kernels import available_kernels
from edge_nsvm.features import reference
from edge_nsvm.features.extractor import SparseHistogram
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import Block
from edge_nsvm.models import reference as verdicts
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN
from edge_nsvm.pictures.frames import View, YuvPlanes, looked_at
from edge_nsvm.pictures.zones import straighten
from tests.engine import driver
from tests.engine.random_heads import aligning, random_head_model
from tests.engine.random_heads import expected as head_results
from tests.engine.random_models import random_model
from tests.support import photo, program
from tests.support.scenes import covered, motion, moved, scenery

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="it cross-compiles from x86"),
]

BUILDS = {
    "arm64": ("aarch64-linux-gnu-gcc", ("-march=armv8-a", "-static")),
    "armhf": ("arm-linux-gnueabihf-gcc", ("-static",)),
    "address": ("gcc", ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")),
    "thread": ("gcc", ("-O1", "-g", "-fsanitize=thread")),
}
CPUS = {
    "cortex-r5f": ("armhf", "qemu-arm", ["c"]),
    "cortex-a7": ("armhf", "qemu-arm", ["neon", "c"]),
    "cortex-a53": ("arm64", "qemu-aarch64", ["neon", "c"]),
    "cortex-a72": ("arm64", "qemu-aarch64", ["neon", "c"]),
    "cortex-a76": ("arm64", "qemu-aarch64", ["neondot", "neon", "c"]),
}
BLOCKS = (
    Block("shape", 0.3, level_limit=1),
    Block("shape", 0.3, rows=3, columns=3, shift=4),
    Block("shape", 0.2, rows=8, columns=5, shift=7),
    Block("contrast", 0.4, rows=2),
    Block("colour_shape", 0.3),
    Block("colour_contrast", 0.3),
    Block("tone", 0.1, rows=3),
    Block("grain", 1.0, rows=3, columns=2),
)


def make_job(settings, classes, images, **options):
    return driver.Job(random_model(settings, classes, **options), images)


def formats(random, tag):
    """Each public format, whole, cropped and warped."""
    bgra, luma = random.integers(0, 256, (45, 62, 4), np.uint8), photo("dots", 0, 62, 45)[..., 0]
    bgr, (u, v) = bgra[..., :3], random.integers(0, 256, (2, 45, 31), np.uint8)
    fields = bgr >> np.array([3, 2, 3], np.uint8)
    rounded = (fields << [3, 2, 3] | fields >> [2, 4, 2]).astype(np.uint8)
    halved = YuvPlanes(luma, u[::2], v[::2])
    packed = [
        (luma, "GREY", np.pad(luma, ((0, 0), (0, 9))).ravel()[:-9], 71),
        (bgr, "BGR", bgr),
        (bgr, "RGB", bgr[..., ::-1]),
        (bgr, "BGRA", bgra),
        (bgr, "RGBA", bgra[..., [2, 1, 0, 3]]),
        (rounded, "RGB565", (fields @ [1, 32, 2048]).astype("<u2")),
        (rounded, "RGB565_BE", (fields @ [1, 32, 2048]).astype(">u2")),
        (YuvPlanes(luma, u, v), "YUYV", np.dstack([luma[:, ::2], u, luma[:, 1::2], v])),
        (halved, "NV12", np.append(luma, np.dstack([halved.u, halved.v]))),
        (halved, "NV21", np.append(luma, np.dstack([halved.v, halved.u]))),
        (halved, "I420", np.append(luma, [halved.u, halved.v])),
    ]
    zones = {
        "cropped": ((0.2, 0.1), (1, 0.1), (1, 0.8), (0.2, 0.8)),
        "warped": ((0, 0), (0.9, 0.3), (1, 1), (0.1, 0.7)),
    }
    whole = {f"{each[1]}, {tag}": driver.Packed(*each) for each in packed}
    return whole | {
        f"{name}, {kind}": driver.Zoned(picture, corners)
        for name, picture in whole.items()
        for kind, corners in zones.items()
    }


def pixels_of(image):
    if isinstance(image, driver.Zoned):
        return straighten(pixels_of(image.picture), image.corners)
    return image.image if isinstance(image, driver.Packed) else image


def layouts(random):
    bgr, bgra = photo("dots", 0, 203, 131), random.integers(0, 256, (70, 93, 4), np.uint8)
    grey = bgr[..., 1].copy()
    return {
        "bgr": bgr,
        "grey": grey,
        "rgb": bgr[..., ::-1],
        "bgra": bgra[..., :3],
        "mirrored rgba": bgra[:, ::-1, 2::-1],
        "one channel": bgr[..., 2],
        "mirrored": bgr[:, ::-1],
        "mirrored grey": grey[:, ::-1],
        "upside down": bgr[::-1, ::-1],
        "turned left": np.rot90(bgr),
        "turned right": np.rot90(bgr, -1),
        "turned grey": np.rot90(grey),
        "turned rgba": np.rot90(bgra[..., 2::-1], -1)[:, ::-1],
        "cropped": bgr[7:-9, 13:-2],
        "every other pixel": bgr[::2, ::2],
        "channels first": np.ascontiguousarray(bgr.transpose(2, 0, 1)).transpose(1, 2, 0),
        "broadcast": np.broadcast_to(grey[0], (40, 203)),
        "i420": YuvPlanes(grey, bgr[::2, ::2, 0].copy(), bgr[::2, ::2, 2].copy()),
        "nv12": YuvPlanes(grey, *np.moveaxis(bgra[..., :2].copy(), 2, 0)),
        "turned yuv": YuvPlanes(*(np.rot90(bgra[..., i].copy()) for i in range(3))),
    }


def sizes(random):
    shapes = [(1, 1), (1, 1, 3), (2, 3, 3), (8, 4000), (4000, 8, 3), (1, 700, 3), (900, 1200)]
    shapes += [(24, width, 3) for width in (5, 10, 11, 16, 21, 22)]
    shapes += [(33, width) for width in (15, 16, 17, 31, 32, 33, 63, 64, 65)]
    shapes += [(*random.integers(1, 400, 2).tolist(), *[3] * (i % 2)) for i in range(12)]
    images = {f"noise {shape}": random.integers(0, 256, shape, np.uint8) for shape in shapes}
    for shape in ((32, 16), (31, 16), (33, 15), (47, 17, 3), (40, 3000), (300, 411, 3), (90, 20)):
        pixels = random.integers(0, 256, shape, np.uint8)
        images |= {f"{shape} turned {turns}": np.rot90(pixels, turns) for turns in (1, 3)}
    return images


def extremes(random, tag):
    """At the working size of 62 × 62, so that no contrast is averaged away."""
    y, x = np.mgrid[:62, :62]
    binary = 255 * random.integers(0, 2, (3, 62, 62, 3), np.uint8)
    blocks = binary[2].repeat(16, 0).repeat(16, 1)[:62, :62]
    images = {
        "black": np.zeros((62, 62, 3), np.uint8),
        "white": np.full((62, 62, 3), 255, np.uint8),
        "binary": binary[0, ..., 0],
        "binary colour": binary[1],
        "pure colours": blocks,
        "pure chroma": YuvPlanes(*np.moveaxis(blocks, 2, 0)),
        "bars": (x // 2 % 2 * 255).astype(np.uint8),
        "checks": ((x // 2 + y // 2) % 2 * 255).astype(np.uint8),
        "edge": (x + y > 60).astype(np.uint8) * 255,
        "faint to strong": (128 + random.uniform(-2, 2, x.shape) * y).astype(np.uint8),
    }
    return {f"{name}, {tag}": image for name, image in images.items()}


@pytest.fixture(scope="module")
def jobs():
    random, small = np.random.default_rng(0), (1000, 600)
    frame = {"frame": photo("checks", 1, 640, 480)}
    shape_only = FastSettings(64 * 64, BLOCKS[:2], small, depth=2, floor=0, lbp_step=0)
    tinted, view = (
        FastSettings(70 * 70, BLOCKS, small, cast_limit=26),
        View((0.1, 0, 0.7, 1), 270, True),
    )
    jobs = [
        make_job(FastSettings(256 * 256, BLOCKS), 6, frame),
        make_job(tinted, 2, layouts(random) | formats(random, "plain"), kernel="intersection"),
        make_job(tinted, 3, formats(random, "turned"), view=view, kernel="chi2", axes=16),
        make_job(FastSettings(56 * 56, BLOCKS, small, 2, lbp_step=1), 9, sizes(random), axes=5),
        make_job(shape_only, 17, extremes(random, "shape only"), kernel="rbf-euclidean", wide=True),
    ]
    # The largest sums of each sign, and ties.
    for classes, weights in enumerate(([-128, 127], [62, 127], [-128, -62], [127]), 3):
        settings = FastSettings(
            64 * 64, BLOCKS, small, floor=1024 * (classes % 2), lbp_step=5, cast_limit=64
        )
        jobs += [
            make_job(
                settings, classes, extremes(random, (weights, wide)), weights=weights, wide=wide
            )
            for wide in (False, True)
        ]
    for counted in (0, 3, 17):
        images = extremes(random, ("head", counted)) | formats(random, ("head", counted))
        images[f"one pixel, {counted}"] = np.ones((1, 1), np.uint8)
        jobs.append(driver.Job(random_head_model(counted, 66 + counted), images))
    images = extremes(random, "aligned") | {"aligned sliver": photo("dots", 0, 203, 131)[:2]}
    jobs.append(driver.Job(aligning(random_head_model(0, 66)), images))
    return jobs


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Builds each driver once, for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def path_of(name, main="driver"):
        path = folder / f"{main}-{name}"
        with (folder / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return path if path.exists() else driver.build(path, main, *BUILDS[name], folder / name)

    return path_of


@pytest.fixture(scope="module")
def run(jobs):
    encoded = driver.encode(jobs)
    return lambda *command: driver.decode(jobs, driver.run(list(map(str, command)), encoded))


@pytest.fixture(scope="module")
def plain(run, built):
    return run(built("address"), "c", 1)


def same(part, ours, theirs):
    """The C libraries' exponentials may differ in the last place."""
    if part in ("scores", "novelty"):
        return np.allclose(ours, theirs, rtol=1e-14, atol=1e-14)
    return np.array_equal(ours, theirs)


def assert_same(results, expected):
    wrong = [
        f"{name}: {part}"
        for name, parts in expected.items()
        for part, value in parts.items()
        if not same(part, results[name][part], value)
    ]
    assert not wrong


def test_plain_c_gives_the_reference_words_and_histograms(jobs, plain):
    expected = {}
    for job in (job for job in jobs if job.model.task == "classify"):
        for name, image in job.images.items():
            model = job.model
            image = looked_at(pixels_of(image), model.view)
            maps = reference.word_maps(image, model.features, model.head.vocabulary)
            histogram = reference.histogram(maps, model.features)
            expected[name] = {f"map {i}": words for i, words in enumerate(maps)}
            expected[name] |= vars(histogram) | {"detail": reference.detail(image, model.features)}
    assert_same(plain, expected)


def test_plain_c_gives_the_reference_scores_and_verdicts(jobs, plain):
    unknowns = []
    for job in (job for job in jobs if job.model.task == "classify"):
        model, head = job.model, job.model.head
        for name, image in job.images.items():
            result = plain[name]
            histogram = SparseHistogram(result["bins"], result["values"])
            scores = verdicts.scores(histogram, head.machine)
            if head.looks:
                layout = reference.layout(looked_at(pixels_of(image), model.view), model.features)
                scores = verdicts.with_looks(scores, layout, head.looks)
            novelty = verdicts.novelty(histogram, head.known, scores)
            if head.looks:
                nearest = ((layout - head.looks.vectors) ** 2).sum(1).min()
                novelty *= head.looks.novelty_factor(nearest)
            blank = result["detail"] < head.known.least_detail
            unknowns.append(blank or head.known.rejects(novelty, scores, DEFAULT_UNKNOWN))
            assert result["scores"] == pytest.approx(scores, abs=1e-5)
            assert result["novelty"] == pytest.approx(novelty, rel=1e-4)
            assert result["label"] == (-1 if unknowns[-1] else scores.argmax())
    assert 20 < sum(unknowns) < len(unknowns) - 20  # Both verdicts were tried.


def test_plain_c_gives_the_reference_counts_and_anomaly_scores(jobs, plain):
    for job in (job for job in jobs if job.model.task != "classify"):
        for name, image in job.images.items():
            # The reference aligns no separate planes.
            planes = isinstance(image, YuvPlanes) and getattr(job.model.head, "alignment", None)
            if not (planes or isinstance(image, driver.Zoned)):
                scores, _ = head_results(job.model, pixels_of(image))
                assert plain[name]["scores"] == pytest.approx(scores), name


@pytest.mark.parametrize("cpu", CPUS)
def test_each_cpu_is_offered_the_kernels_that_it_can_run(built, cpu):
    build, qemu, kernels = CPUS[cpu]
    assert driver.run([program(qemu), "-cpu", cpu, built(build)]).decode().split() == kernels


@pytest.mark.parametrize(
    ("cpu", "kernels", "threads"),
    [
        ("cortex-r5f", "c", 1),
        ("cortex-a7", "neon", 2),
        ("cortex-a53", "neon", 1),
        ("cortex-a76", "neondot", 3),
    ],
)
def test_arm_kernels_give_the_bits_of_plain_c(run, built, plain, cpu, kernels, threads):
    build, qemu, _ = CPUS[cpu]
    assert_same(run(program(qemu), "-cpu", cpu, built(build), kernels, threads), plain)


@pytest.mark.parametrize("kernels", available_kernels())
def test_native_kernels_pass_the_address_and_undefined_behaviour_sanitizers(
    run, built, plain, kernels
):
    assert_same(run(built("address"), kernels, 3), plain)


@pytest.mark.parametrize("wide", [False, True])
def test_no_damage_to_a_model_makes_the_engine_read_out_of_bounds(built, tmp_path, wide):
    settings = FastSettings(40 * 40, BLOCKS, (1000, 600), depth=2)
    save_model(random_model(settings, 3, axes=8, wide=wide), tmp_path / "model.nsvm")
    accepted = int(driver.run([built("address", "fuzz"), tmp_path / "model.nsvm", "3000"]))
    assert 300 < accepted < 2700


@pytest.mark.parametrize("counted", [0, 17])
def test_no_damage_to_a_head_makes_the_engine_read_out_of_bounds(built, tmp_path, counted):
    model = random_head_model(counted, 40)
    save_model(model if counted else aligning(model), tmp_path / "model.nsvm")
    accepted = int(driver.run([built("address", "fuzz"), tmp_path / "model.nsvm", "2000"]))
    assert 200 < accepted < 1800


def test_threads_share_a_frame_without_a_data_race(run, built, plain):
    if b"FATAL: ThreadSanitizer" in subprocess.run([built("thread")], capture_output=True).stderr:
        pytest.skip("ThreadSanitizer does not start with this kernel's address-space layout")
    assert_same(run(built("thread"), available_kernels()[0], 4), plain)


@pytest.mark.parametrize(("size", "format"), [((640, 360), "BGR"), ((120, 500), "RGB565")])
def test_the_view_is_the_same_on_every_cpu_and_safe_from_damage(built, tmp_path, size, format):
    still, cover = scenery(0, *size), covered(128, 2, 0, *size)
    frames = np.array([still, moved(still, motion(12, -9, 1)), cover, scenery(1, *size), still])
    if format == "RGB565":
        frames = np.array([cv2.cvtColor(frame, cv2.COLOR_BGR2BGR565) for frame in frames])
    frames.tofile(tmp_path / "frames")
    numbers = *size, driver.FORMATS.split().index(format), frames[0].nbytes
    arguments = [tmp_path / "frames", *map(str, numbers)]
    expected = driver.run([built("address", "view"), *arguments])
    assert [line.split()[0] for line in expected.splitlines()] == b"0 1 2 2 0".split()
    for build, qemu in (("armhf", "qemu-arm"), ("arm64", "qemu-aarch64")):
        assert driver.run([program(qemu), built(build, "view"), *arguments]) == expected
