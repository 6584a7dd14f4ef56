import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from edge_nsvm import Classifier, read_image, save_model
from edge_nsvm.cameras import video_frames
from edge_nsvm.cli import cli
from edge_nsvm.pictures.levels import SIXTEEN_BITS, common_levels
from edge_nsvm.training import train
from edge_nsvm.training.evaluation.evaluation import evaluate
from tests.cameras.test_video import ffmpeg
from tests.support import photo

ROOM = 29_440  # 21 °C in hundredths of a kelvin.


def thermal(seed, warmer=0):
    return photo("dots", seed)[..., 0].astype(np.uint16) + ROOM + warmer


def test_a_model_tells_scenes_apart_by_their_absolute_values_in_every_command(tmp_path):
    for part, first in (("train", 0), ("test", 10)):
        for name, warmer in (("cold", 0), ("warm", 250)):
            (tmp_path / part / name).mkdir(parents=True)
            for seed in range(first, first + 6):
                cv2.imwrite(str(tmp_path / part / name / f"{seed}.png"), thermal(seed, warmer))
    path = tmp_path / "model.nsvm"
    save_model(train(tmp_path).model, path)
    with Classifier(path) as classifier:
        low, high = classifier.model.view.levels
        assert ROOM - 50 < low < ROOM + 60 and ROOM + 400 < high < ROOM + 550
        assert evaluate(tmp_path, classifier).summary.mean_class_accuracy == 1
    printed = CliRunner().invoke(cli, ["run", str(tmp_path / "test"), "-m", str(path), "--json"])
    lines = [json.loads(line) for line in printed.stdout.splitlines()]
    assert [line["nearest"] for line in lines] == ["cold"] * 6 + ["warm"] * 6

    photos = [line["source"] for line in lines]
    samples = [cv2.imread(photo, cv2.IMREAD_UNCHANGED) for photo in photos]
    np.array(samples).tofile(tmp_path / "raw")
    raw = "-f", "rawvideo", "-pix_fmt", "gray16le", "-s", "160x120", "-i", tmp_path / "raw"
    ffmpeg(*raw, "-c:v", "ffv1", tmp_path / "thermal.mkv")
    frames = (frame.image for frame in video_frames(tmp_path / "thermal.mkv"))
    with Classifier(path) as classifier:
        for images in map(read_image, photos), samples, frames:
            scores = [classifier.classify(image).scores["warm"] for image in images]
            assert scores == pytest.approx([line["scores"]["warm"] for line in lines], abs=1e-3)
    assert isinstance(read_image(photos[0]).mean(), float)


@pytest.mark.parametrize(
    ("suffix", "kind", "channels"),
    [
        (".png", np.uint16, 1),
        (".png", np.uint16, 3),
        (".tif", np.uint16, 1),
        (".tif", np.uint16, 3),
        (".tif", np.int16, 1),
        (".tif", np.float32, 1),
        (".pgm", np.uint16, 1),
    ],
)
def test_every_deep_format_keeps_a_narrow_range(tmp_path, suffix, kind, channels):
    samples, path = thermal(0), tmp_path / f"deep{suffix}"
    cv2.imwrite(str(path), np.dstack([samples] * channels).astype(kind))
    assert np.array_equal(read_image(path, levels=(ROOM, ROOM + 256))[..., 1], samples - ROOM)
    assert np.ptp(read_image(path)) == 255


def test_dead_pixels_missing_values_and_a_blank_frame_do_not_widen_the_range():
    frames = [thermal(seed).astype(np.float32) for seed in range(8)]
    frames[0][0, :3] = 0, 65535, np.nan
    low, high = common_levels([*frames, np.zeros((120, 160))])
    assert low > ROOM and high < ROOM + 256


def test_ordinary_sixteen_bit_photos_keep_their_upper_bits():
    assert common_levels([photo("dots", 0).astype(np.uint16) * 257]) == SIXTEEN_BITS
