"""How much of a JPEG a run decodes."""

import cv2
import pytest

from edge_nsvm.live.job import run_job
from edge_nsvm.live.settings import Settings
from edge_nsvm.live.summary import Summary
from edge_nsvm.zones import Zone, write_zones
from tests.cameras.clips import encode
from tests.support import photo


@pytest.mark.parametrize(
    ("need", "width"), [("nothing", 480), ("a small zone", 1920), ("snapshots", 1920)]
)
def test_frames_are_reduced_unless_something_needs_their_detail(
    need, width, model_path, tmp_path, monkeypatch
):
    frames = [cv2.resize(photo("dots", 0), (1920, 1080))] * 2
    write_zones([Zone("a", ((0, 0), (0.2, 0), (0.2, 0.2), (0, 0.2)))], tmp_path / "zones.toml")
    options = {
        "a small zone": {"zones": tmp_path / "zones.toml"},
        "snapshots": {"save_snapshots": tmp_path / "snapshots"},
    }.get(need, {})
    widths = []
    monkeypatch.setattr(
        Summary, "write_frame", lambda _, image, __: widths.append(image.y.shape[1])
    )
    clip = encode(tmp_path / "a.mjpeg", frames, "mjpeg")
    run_job(Settings(inputs=(clip,), model_path=model_path, **options))
    assert widths == [width] * 2
