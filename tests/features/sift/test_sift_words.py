import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.settings import Block
from edge_nsvm.features.sift.settings import SiftSettings
from edge_nsvm.features.sift.words import channel_arrays
from edge_nsvm.pictures.frames import YuvPlanes
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.paper import FEATURES, pyramid_blocks
from tests.features.sift import reference
from tests.support import missing, photo, real_data

SMALL = SiftSettings(80 * 60, pyramid_blocks("grey", "colour"), (1000, 600, 300), 64, 8, 16)
BGR = photo("dots", 0, 203, 131)


@pytest.fixture(scope="module")
def vocabulary():
    random, sift, found = np.random.default_rng(0), SMALL.dense_sift(start_workers()), {}
    sift.describe(BGR)
    for channel, length in (("grey", 128), ("colour", 384)):
        found[f"{channel}_words"] = random.choice(sift.descriptors, 64)[:, :length]
        found[f"{channel}_guides"] = random.choice(sift.descriptors, 8)[:, :length]
        found[f"{channel}_shortlists"] = random.integers(0, 64, (8, 16), np.uint16)
    return found


def words_of(finder, image):
    return np.concatenate([grid.ravel() for grid in finder.find(image)])


@pytest.mark.parametrize("threads", [1, 3])
def test_one_finder_gives_the_reference_words_as_sizes_change(vocabulary, threads):
    finder = SMALL.word_finder(vocabulary, start_workers(threads))
    random = np.random.default_rng(0)
    shapes = (1, 1), (2, 3, 3), (8, 4000), (4000, 8, 3), (60, 80, 3), (60, 80)
    images = [BGR, YuvPlanes(BGR[..., 0], BGR[::2, ::2, 1], BGR[::2, ::2, 2])]
    for image in images + [random.integers(0, 256, shape, np.uint8) for shape in shapes]:
        sift = SMALL.dense_sift(start_workers(1, "c"))
        sift.pyramid(image)
        levels = [[reference.describe(plane, 32) for plane in level] for level in sift.levels]
        rows = np.vstack([np.dstack([g for g, _ in level]).reshape(-1, 384) for level in levels])
        expected = [
            reference.find_words(rows, *channel_arrays(vocabulary, name)) for name in SMALL.channels
        ]
        np.testing.assert_array_equal(words_of(finder, image), np.concatenate(expected))
        assert finder.detail() == levels[-1][0][1]


def test_strides_change_no_word(vocabulary):
    finder = SMALL.word_finder(vocabulary, start_workers())
    for view in (BGR[::-1, ::-1], np.rot90(BGR), BGR[..., ::-1], BGR[::2, 5::2], BGR[..., 1].T):
        np.testing.assert_array_equal(words_of(finder, view), words_of(finder, view.copy()))


def test_a_grey_picture_gives_the_same_words_in_every_form(vocabulary):
    finder, grey = SMALL.word_finder(vocabulary, start_workers()), BGR[..., 1]
    neutral = np.full((40, 50), 128, np.uint8)
    for image in (np.dstack([grey] * 3), YuvPlanes(grey, neutral, neutral)):
        words_of(finder, BGR)
        np.testing.assert_array_equal(words_of(finder, grey), words_of(finder, image))


def test_bgr_and_yuv_give_the_opponent_colours():
    bgr = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    y, v, u = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb))
    b, g, r = np.moveaxis(bgr.astype(float), 2, 0)
    sift = SMALL.dense_sift(start_workers())
    for image in (bgr, YuvPlanes(y, u, v)):
        sift.pyramid(image)
        assert abs(sift.levels[0] - [y, 128 + (r - g) / 2, 128 + (r + g - 2 * b) / 4]).max() < 2


def test_shares_interpolate_the_angle_and_add_up_to_the_length():
    gx, gy = np.mgrid[-255:256:3, -255:256:3]
    turn = (np.arctan2(gy, gx)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4
    length = np.hypot(gx, gy)[..., None]
    error = abs(reference.shares(gx, gy) / 8 - length * np.maximum(0, 1 - abs(turn)))
    assert (error <= 0.015 * length + 1 / 8).all()


@pytest.mark.parametrize("flat", [True, False])
def test_descriptors_are_those_of_vlfeat(flat):
    from edge_nsvm.benchmarks.reproduce.sift_peer import cosines

    sift = FEATURES.dense_sift(start_workers())
    for path in sorted(real_data("fmd").glob("train/*/*"))[::250]:
        grids = sift.describe(read_image(path))
        try:
            found = [cosines(sift.levels[i], grids[i], flat) for i in (5, 7)]
        except EdgeNsvmError as error:
            missing(str(error))
        assert np.concatenate(found).mean() >= 0.98


@pytest.mark.parametrize("size", [(120, 160), (480, 640)])
def test_a_blank_noisy_frame_has_little_detail(size):
    sift = FEATURES.dense_sift(start_workers())
    sift.describe(np.random.default_rng(0).normal(100, 8, (*size, 3)).astype(np.uint8))
    blank = sift.strongest
    sift.describe(photo("checks", 0, *size[::-1]))
    assert blank < 1000 < sift.strongest


@pytest.mark.parametrize("image", [BGR, BGR[:5], BGR[:, :5]], ids=["photo", "wide", "tall"])
def test_buffers_come_once_and_within_the_stated_size(vocabulary, image):
    settings = replace(SMALL, area=FEATURES.area, scales=FEATURES.scales)
    finder = settings.word_finder(vocabulary, start_workers())
    tracemalloc.start()
    try:
        finder.find(image)
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.reset_peak()
        finder.find(image)
        assert tracemalloc.get_traced_memory()[1] - held < 8000
    finally:
        tracemalloc.stop()
    assert peak <= settings.buffer_bytes(1) < 2 * peak


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("grey_shortlists", lambda a: a + 64, "a word on the grey shortlists"),
        ("colour_shortlists", lambda a: a[:-1], "shape"),
        ("grey_shortlists", lambda a: a.astype(np.int16), "uint16"),
        ("colour_words", lambda a: a[:, :128], "shape"),
        ("grey_words", lambda a: a[:-8], "shape"),
        ("grey_guides", lambda a: a | 32, "larger than any descriptor"),
        ("colour_words", lambda a: 128 * np.eye(*a.shape, dtype="u1"), "larger than any"),
        ("colour_guides", lambda a: None, "has no colour guides"),
    ],
)
def test_a_bad_vocabulary_is_refused(vocabulary, name, spoil, cause):
    spoilt = vocabulary | {name: spoil(vocabulary[name])}
    with pytest.raises(EdgeNsvmError, match=cause):
        SMALL.word_finder({k: v for k, v in spoilt.items() if v is not None}, start_workers())


@pytest.mark.parametrize(
    "change",
    [
        {"words": 4104},
        {"words": 60},
        {"guides": 0},
        {"shortlist": 12},
        {"scales": ()},
        {"scales": (500, 1000)},
        {"least_norm": -1},
        {"blocks": (Block("shape"),)},
    ],
)
def test_bad_settings_are_refused(change):
    with pytest.raises(EdgeNsvmError):
        replace(SMALL, **change)
