import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm.benchmarks.peers import MOBILENET_V1_025, MOBILENET_V2
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.training import train
from edge_nsvm.training.backbone import add_backbone
from edge_nsvm.training.backbone.cascade import LEAST_THRESHOLD, choose_threshold
from edge_nsvm.training.backbone.fuse import USUAL_SHARE, WORD_SHARES
from edge_nsvm.training.backbone.head import fit_heads
from edge_nsvm.training.calibration import choose_share
from tests.support import PATTERNS, edge_nsvm, photo, real_data, with_head

GREY = np.full((120, 160), 128, np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8)


def changed(model, **fields):
    return with_head(model, backbone=replace(model.head.backbone, **fields))


def test_the_model_file_holds_the_backbone(fused, tmp_path):
    save_model(fused.model, tmp_path / "m.nsvm")
    image = photo("dots", 50)
    result = Classifier(tmp_path / "m.nsvm").classify(image)
    assert result.nearest == "dots"
    assert result.scores == Classifier(fused.model).classify(image).scores
    assert "猫.tflite" in edge_nsvm("info", tmp_path / "m.nsvm").stdout
    facts = json.loads(edge_nsvm("info", tmp_path / "m.nsvm", "--json").stdout)
    assert (facts["backbone"]["features"], facts["backbone"]["cascade"]) == (24, False)


def test_the_head_alone_tells_new_photos_apart(fused):
    classifier = Classifier(changed(fused.model, word_share=0.0))
    assert [classifier.classify(photo(name, 50)).nearest for name in PATTERNS] == list(PATTERNS)


def test_a_cascade_runs_the_network_exactly_on_unsure_frames(trained, fused):
    images, words = [photo("dots", 50), NOISE], Classifier(trained.model)
    sure, unsure = (words.classify(image) for image in images)
    model = changed(fused.model, cascade=True, threshold=(sure.confidence + unsure.confidence) / 2)
    first, second = map(Classifier(model).classify, images)
    assert "backbone" not in first.time_ms
    assert (first.scores, first.confidence) == (sure.scores, sure.confidence)
    assert "backbone" in second.time_ms
    assert second.scores != unsure.scores

    assert "backbone" in Classifier(model, cascade=False).classify(images[0]).time_ms
    always = changed(model, cascade=False)
    assert "backbone" in Classifier(always).classify(images[0]).time_ms
    assert "backbone" not in Classifier(always, cascade=True).classify(images[0]).time_ms


def test_a_cascade_spends_nothing_on_a_blank_frame(fused):
    model = changed(fused.model, cascade=True, threshold=1.0)
    assert "backbone" not in Classifier(model).classify(GREY).time_ms
    result = Classifier(model, cascade=False).classify(GREY)
    assert "backbone" in result.time_ms
    assert result.unknown


@pytest.mark.parametrize("judges", [True, False])
def test_a_tie_of_the_fused_scores_is_unknown_except_in_earlier_models(fused, judges):
    mute = {name: 0 * getattr(fused.head.backbone, name) for name in ("weights", "biases")}
    model = changed(fused.model, word_share=0.0, judges_unknown=judges, **mute)
    assert Classifier(model).classify(photo("checks", 0)).unknown == judges


def test_rgb_frames_score_as_their_bgr_and_can_be_explained(fused):
    classifier, image = Classifier(fused.model), photo("checks", 50)
    assert classifier.classify(image[..., ::-1], True).scores == classifier.classify(image).scores
    assert classifier.explain(image).std() > 0


def test_a_cascade_without_a_backbone_is_refused(trained):
    with pytest.raises(EdgeNsvmError, match="--backbone"):
        Classifier(trained.model, cascade=True)


def test_a_head_that_does_not_fit_its_network_is_refused(fused):
    with pytest.raises(EdgeNsvmError, match="do not fit"):
        Classifier(changed(fused.model, weights=fused.model.head.backbone.weights[1:]))


def test_a_model_without_a_backbone_loads_no_tflite(model_path):
    script = (
        "import sys, edge_nsvm; edge_nsvm.Classifier(sys.argv[1]);"
        "print([name for name in sys.modules if 'litert' in name or 'tflite' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, model_path]).strip() == b"[]"


def test_a_small_class_weighs_as_much_as_a_large_one():
    labels = np.repeat([0, 1], [90, 10])
    (head,) = fit_heads(labels[:, None].astype(np.float32), labels, [30])
    assert head.scores(np.array([[0.45], [0.55]], np.float32)).argmax(1).tolist() == [0, 1]


def test_the_threshold_rises_with_what_the_network_has_to_add():
    confidence, labels = np.linspace(0.5, 0.99, 200), np.arange(200) % 2
    wrong = (np.arange(200) % 3 == 0) & (confidence < 0.9)
    own = np.where(wrong, 1 - confidence, confidence)
    words = np.where(np.eye(2)[labels] == 1, own[:, None], 1 - own[:, None])
    perfect = np.eye(2)[labels]
    low, high = (
        choose_threshold(words, perfect, answers, labels) for answers in (1 - labels, labels)
    )
    assert LEAST_THRESHOLD < low < high < 0.9
    assert choose_threshold(words, words, labels, labels) == LEAST_THRESHOLD


def test_frames_less_sure_than_any_held_out_photo_go_to_the_network():
    labels = np.arange(100) % 2
    sure = np.where(np.eye(2)[labels] == 1, 0.95, 0.05)
    assert choose_threshold(sure, sure, labels, labels) == pytest.approx(0.95)


@pytest.mark.parametrize(
    ("word_noise", "network_noise", "low", "high"),
    [(0.05, 0.2, USUAL_SHARE, USUAL_SHARE), (0.4, 30, 0.9, 1), (30, 0.4, 0, 0.1)],
)
def test_the_share_moves_only_where_a_channel_makes_mistakes(word_noise, network_noise, low, high):
    labels, random = np.arange(60) % 2, np.random.default_rng(0)
    words, network = (
        np.eye(2)[labels] + random.normal(0, noise, (60, 2))
        for noise in (word_noise, network_noise)
    )
    assert low <= choose_share(words, network, labels, WORD_SHARES, USUAL_SHARE) <= high


@pytest.mark.slow
def test_a_mobilenet_improves_on_the_words_for_real_materials(tmp_path):
    for name in ("glass", "metal", "paper", "plastic", "water"):
        (tmp_path / name).mkdir()
        for path in sorted((real_data("fmd") / "train" / name).iterdir())[::2]:
            (tmp_path / name / path.name).symlink_to(path)
    words = train(tmp_path, profile="fast")
    cascade = add_backbone(words, real_data("tflite") / MOBILENET_V2, cascade=True)
    assert cascade.accuracy > words.accuracy + 0.05
    assert 0 < cascade.model.head.backbone.unsure_share < 1


def test_classifying_stays_within_the_bytes_declared(trained, tmp_path):
    path = tmp_path / "m.nsvm"
    save_model(add_backbone(trained, real_data("tflite") / MOBILENET_V1_025).model, path)
    assert load_model(path).head.backbone.name == MOBILENET_V1_025
    script = """
import sys, numpy as np, edge_nsvm
from edge_nsvm.common.memory import peak_bytes, resident_bytes
frame = np.random.default_rng(0).integers(0, 256, (1080, 1920, 4), np.uint8)
classifier = edge_nsvm.Classifier(sys.argv[1])
planned = max(peak_bytes(), resident_bytes() + classifier.buffer_bytes)
for image in [frame, frame[:480, :640]] * 3:
    classifier.classify(image)
print(planned - peak_bytes())
"""
    assert int(subprocess.check_output([sys.executable, "-c", script, path])) >= 0
