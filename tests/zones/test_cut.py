import json

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, read_image
from edge_nsvm.zones import Zone, write_zones
from edge_nsvm.zones.cut import cut
from tests.live.fakes import write_video
from tests.support import edge_nsvm, photo

FRAME = np.hstack([photo("dots", 0), photo("stripes", 0)])
ZONES = (
    Zone("../Bucht ü", ((0.02, 0.05), (0.47, 0.02), (0.49, 0.96), (0.01, 0.9))),
    Zone.from_crop("gate", (0.5, 0, 0.5, 1)),
)


@pytest.fixture
def scene(tmp_path):
    cv2.imwrite(str(tmp_path / "lot.png"), FRAME)
    write_zones(ZONES, tmp_path / "zones.toml")
    return tmp_path


def test_a_cut_picture_gets_the_very_scores_that_run_gives_its_zone(scene, model_path):
    arguments = "lot.png", "--zones", "zones.toml"
    assert edge_nsvm("cut", *arguments, "-o", "out", cwd=scene).returncode == 0
    outputs = "--json", "--explain", "--save-snapshots", "kept", "--save-doubtful", "doubts"
    done = edge_nsvm(
        "run", *arguments, "-m", model_path, *outputs, "--doubtful-below", 1, cwd=scene
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["zone"], line["nearest"]) for line in lines] == [
        ("../Bucht ü", "dots"),
        ("gate", "stripes"),
    ]
    with Classifier(model_path) as classifier:
        for line, zone in zip(lines, ZONES, strict=True):
            picture = read_image(scene / "out" / zone.file_name / "lot.png")
            assert classifier.classify(picture).scores == line["scores"]
            saved = [
                scene / "explained" / zone.file_name / "lot.evidence.jpg",
                *scene.glob(f"*/*Z.zone-{zone.file_name}.jpg"),
            ]
            assert [read_image(path).shape for path in saved] == [picture.shape] * 3


def test_frames_are_numbered_names_stay_apart_and_a_bad_file_is_passed_over(scene):
    write_video(scene / "clip.avi", [FRAME] * 3)
    (scene / "torn.jpg").write_bytes(b"\xff\xd8 torn")
    inputs = [scene / name for name in ("lot.png", "torn.jpg", "clip.avi", "lot.png")]
    done = cut(inputs, ZONES[1:], scene / "out")
    assert (done.frames, done.skipped_files) == (5, 1)
    stems = {path.stem for path in (scene / "out/gate").iterdir()}
    assert stems == {"lot", "lot_2", "clip-0", "clip-1", "clip-2"}


def test_a_missing_model_is_named_with_its_zone_before_anything_is_written(scene):
    (scene / "zones.toml").write_text(
        '[[zone]]\nname = "a"\ncrop = [0, 0, 1, 1]\nmodel = "gone.nsvm"'
    )
    done = edge_nsvm("run", "lot.png", "--zones", "zones.toml", "--csv", "log.csv", cwd=scene)
    assert (done.returncode, done.stdout) == (1, "")
    assert "zones.toml: zone 'a': gone.nsvm" in done.stderr
    assert not (scene / "log.csv").exists()
