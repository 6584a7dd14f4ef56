"""The compiled feature path against the NumPy reference, on every kernel set of this CPU."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_nsvm import EdgeNsvmError, YuvPlanes
from edge_nsvm.engine._engine import Resizer
from edge_nsvm.engine.kernels import available_kernels, start_workers
from edge_nsvm.features import reference
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import Block
from edge_nsvm.models.looks import LAYOUT_ONLY
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.tasks.classify.budget import LADDER
from edge_nsvm.training.tasks.classify.profiles import BLOCKS
from tests.engine.random_models import ANY_WEIGHT, random_vocabulary
from tests.support import real_data

LAYOUTS = {
    "bgr": lambda p: np.ascontiguousarray(p[..., :3]),
    "bgra": lambda p: p[..., :3],
    "reversed channels": lambda p: p[..., 2::-1],
    "upside down": lambda p: p[::-1, ::-1, :3],
    "rotated": lambda p: np.rot90(p[..., :3]),
    "every other column": lambda p: p[:, ::2, :3],
    "grey": lambda p: np.ascontiguousarray(p[..., 0]),
    "one channel": lambda p: p[:, ::-1, 3],
    "one repeated row": lambda p: np.broadcast_to(p[:1, :, :3], p[..., :3].shape),
    "grey as colour": lambda p: np.broadcast_to(p[..., :1], p[..., :3].shape),
    "yuv": lambda p: YuvPlanes(p[..., 0].copy(), p[::2, ::2, 1].copy(), p[::2, ::2, 2]),
    "limited": lambda p: YuvPlanes(p[..., 0], p[::2, ::2, 1], p[:, ::2, 2], limited=True),
    "bt709": lambda p: YuvPlanes(p[..., 0], p[..., 1], p[..., 2], bt709=True),
    "hd video": lambda p: YuvPlanes(p[..., 0].copy(), p[::2, ::2, 1], p[::2, ::2, 2], True, True),
}


def assert_like_reference(image, settings, tree, threads=1):
    maps = reference.word_maps(image, settings, tree)
    expected, layout = reference.histogram(maps, settings), reference.layout(image, settings)
    for kernels in available_kernels():
        extractor = Extractor(settings, tree, start_workers(threads, kernels), head=LAYOUT_ONLY)
        np.testing.assert_array_equal(extractor.run(image).layout(), layout)
        found = extractor.word_maps(image)
        for ours, theirs in zip(found, maps, strict=True):
            np.testing.assert_array_equal(ours, theirs)
        np.testing.assert_array_equal(extractor.extract(image).bins, expected.bins)
        np.testing.assert_array_equal(extractor.extract(image).values, expected.values)


@given(
    height=st.integers(1, 200),
    width=st.integers(1, 200),
    layout=st.sampled_from(list(LAYOUTS)),
    side=st.integers(32, 90),
    depth=st.integers(2, 3),
    lbp_step=st.integers(1, 5),
    cast_limit=st.sampled_from([0, 26, 64]),
    extreme=st.booleans(),
    wide=st.booleans(),
    threads=st.integers(1, 4),
)
def test_any_size_and_stride_gives_the_reference_histogram(
    height, width, layout, side, depth, lbp_step, cast_limit, extreme, wide, threads
):
    random = np.random.default_rng([height, width])
    pixels = random.choice((0, 255) if extreme else np.arange(256), (height, width, 4))
    pixels = pixels * random.choice((0, 0.7, 0.9, 1, 1, 1), 4)
    settings = FastSettings(side * side, BLOCKS, (1000, 600, 350), depth, 4, lbp_step, cast_limit)
    image = LAYOUTS[layout](pixels.astype(np.uint8))
    assert_like_reference(
        image,
        settings,
        random_vocabulary(settings, (-128, 127) if extreme else ANY_WEIGHT, wide),
        threads,
    )


@pytest.mark.parametrize("profile", LADDER, ids=lambda profile: profile.name)
def test_each_profile_gives_the_reference_histogram_of_a_real_photo(profile):
    photo = read_image(next(real_data("fmd/train/foliage").iterdir()))
    assert_like_reference(photo, profile.features, random_vocabulary(profile.features), threads=2)


def test_shape_words_alone_give_the_reference_histogram():
    settings = FastSettings(80 * 80, (Block("shape", rows=2, columns=2),), lbp_step=0)
    pixels = np.random.default_rng(0).integers(0, 256, (70, 90), np.uint8)
    assert_like_reference(pixels, settings, random_vocabulary(settings))


def test_an_earlier_image_of_another_size_leaves_no_trace():
    settings = LADDER[1].features
    random, tree = np.random.default_rng(0), random_vocabulary(settings)
    images = [random.integers(0, 256, s, np.uint8) for s in ((90, 700, 3), (300, 20), (50, 60, 3))]
    used = Extractor(settings, tree, start_workers())
    for image in images * 2:
        fresh = Extractor(settings, tree, start_workers())
        np.testing.assert_array_equal(used.extract(image).values, fresh.extract(image).values)


@pytest.mark.parametrize("kernels", available_kernels())
@pytest.mark.parametrize("size", [(1, 1), (31, 33), (64, 32), (200, 500)])
def test_resizing_matches_the_reference(kernels, size):
    source = np.random.default_rng(0).integers(0, 256, (97, 300), np.uint8)
    target = np.empty(size, np.uint8)
    Resizer(start_workers(1, kernels)).resize(source, target)
    np.testing.assert_array_equal(target, reference.resize(source, *size))


def test_a_vocabulary_whose_sums_could_leave_16_bits_is_refused():
    settings = LADDER[1].features
    vocabulary = random_vocabulary(settings)
    settings.check_vocabulary(vocabulary)
    vocabulary["tree"][-1] = -17
    with pytest.raises(EdgeNsvmError, match="furthest sum"):
        settings.check_vocabulary(vocabulary)


def test_a_step_edge_falls_in_its_own_direction():
    brighter_right = np.tile(np.arange(22) > 10, (22, 1)) * 200
    for turns, direction in enumerate((0, 6, 4, 2)):
        cells = reference.cells(np.rot90(brighter_right, turns), floor=0)
        assert np.flatnonzero(cells.sum((0, 1))).tolist() == [direction]


def test_the_environment_forces_slower_kernels(monkeypatch):
    monkeypatch.setenv("EDGE_NSVM_KERNELS", "c")
    assert start_workers().kernels == "c"


def test_kernels_that_the_cpu_lacks_are_refused_with_those_it_has():
    with pytest.raises(EdgeNsvmError, match=available_kernels()[0]):
        start_workers(1, "altivec")


def test_a_mild_tint_leaves_the_colour_words_but_not_the_tone():
    grey = np.random.default_rng(0).integers(60, 200, (12, 16)).repeat(10, 0).repeat(10, 1)
    settings = LADDER[-1].features
    extractor = Extractor(settings, random_vocabulary(settings), start_workers())

    def share_neutral(gains):
        maps = extractor.word_maps((grey[..., None] * gains).astype(np.uint8))
        return [float(np.mean(words % 49 == 24)) for words in maps[-4:-1]]

    assert share_neutral([1, 1, 1]) == [1, 1, 1]
    assert share_neutral([0.85, 1, 1.15]) == [1, 1, 0]
    assert share_neutral([0.3, 0.3, 1.2]) == [0, 0, 0]
