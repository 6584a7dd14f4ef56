import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, EdgeNsvmError, View, YuvPlanes, load_model
from edge_nsvm.cameras import to_bgr
from edge_nsvm.engine.kernels import available_kernels, start_workers
from edge_nsvm.features import reference
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.models.machine import KERNELS, Machine
from tests.support import PATTERNS, photo, with_head

UNSEEN = photo("dots", 99)


@pytest.fixture(scope="module")
def classifier(model_path):
    return Classifier(model_path)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_an_unseen_photo_gets_its_class(classifier, pattern):
    result = classifier.classify(photo(pattern, 100))
    assert result.label == pattern
    assert result.confidence == max(result.probabilities.values()) > 0.7
    assert sum(result.probabilities.values()) == pytest.approx(1)
    stages = dict(result.time_ms)
    assert stages.pop("total") >= sum(stages.values())
    assert {"pyramid", "cells", "words", "histogram", "score"} <= set(stages)


@pytest.mark.parametrize("kernels", available_kernels())
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_kernels_and_threads_change_no_score(classifier, model_path, kernels, threads):
    with Classifier(model_path, threads=threads, kernels=kernels) as other:
        for _ in range(5):
            assert other.classify(UNSEEN).scores == classifier.classify(UNSEEN).scores


def test_rgb_alpha_and_grey_layouts_give_the_same_scores(classifier):
    scores = classifier.classify(UNSEEN).scores
    assert classifier.classify(UNSEEN[..., ::-1].copy(), rgb=True).scores == scores
    assert classifier.classify(cv2.cvtColor(UNSEEN, cv2.COLOR_BGR2BGRA)).scores == scores
    assert classifier.classify(cv2.cvtColor(UNSEEN, cv2.COLOR_BGR2RGBA), rgb=True).scores == scores
    grey = UNSEEN[..., 1]
    forms = (grey, grey[..., None], np.dstack([grey] * 3))
    assert len({tuple(classifier.classify(form).scores.values()) for form in forms}) == 1


def test_camera_planes_score_like_the_same_picture_in_bgr(classifier):
    y, v, u = cv2.split(cv2.cvtColor(UNSEEN, cv2.COLOR_BGR2YCrCb))
    planes = YuvPlanes(y, *(cv2.resize(c, (80, 60), interpolation=cv2.INTER_AREA) for c in (u, v)))
    scores = classifier.classify(UNSEEN).scores
    assert classifier.classify(planes).scores == pytest.approx(scores, abs=0.1)


@pytest.mark.parametrize(("limited", "bt709"), [(True, False), (False, True), (True, True)])
def test_the_planes_of_video_score_like_the_same_picture_in_bgr(classifier, limited, bt709):
    colourful = (UNSEEN * [0.3, 0.6, 1]).astype(np.uint8)
    coded = av.VideoFrame.from_ndarray(colourful, "bgr24").reformat(
        format="yuv444p",
        dst_colorspace="ITU709" if bt709 else "ITU601",
        dst_color_range="MPEG" if limited else "JPEG",
    )
    planes = YuvPlanes(*coded.to_ndarray(), limited, bt709)
    assert np.abs(to_bgr(planes) - colourful.astype(int)).max() <= 2
    features = classifier.model.features
    lumas = [reference.pyramid(each, features)[0][0] for each in (planes, colourful)]
    assert np.abs(lumas[0] - lumas[1]).mean() < 0.7
    scores = classifier.classify(colourful).scores
    assert classifier.classify(planes).scores == pytest.approx(scores, abs=0.05)


def test_the_view_turns_mirrors_and_then_crops(classifier):
    viewed = Classifier(replace(classifier.model, view=View((0.25, 0, 0.75, 0.5), 90, True)))
    by_hand = cv2.flip(cv2.rotate(UNSEEN, cv2.ROTATE_90_CLOCKWISE), 1)[:80, 30:]
    assert viewed.classify(UNSEEN).scores == classifier.classify(by_hand).scores


@pytest.mark.parametrize("kernel", KERNELS)
def test_scores_follow_the_kernels_formula(classifier, kernel):
    model, random = classifier.model, np.random.default_rng(0)
    weights, biases = (
        random.normal(0, 1e-4, model.head.machine.weights.shape),
        random.normal(size=3),
    )
    machine = Machine.rounded(kernel, weights, biases, gamma=0.5, gain=2)
    histogram = Extractor(model.features, model.head.vocabulary, start_workers()).extract(UNSEEN)
    x, w = histogram.values[:, None].astype(float), weights[histogram.bins]
    chi2 = (2 * x * w / (x + abs(w))).sum(0)
    expected = {
        "chi2": chi2,
        "rbf-chi2": np.exp(chi2 / 0.5),
        "intersection": (np.sign(w) * np.minimum(x, abs(w))).sum(0),
        "rbf-euclidean": np.exp((x * w).sum(0) / np.linalg.norm(x) / 0.5),
    }[kernel]
    for kernels in available_kernels():
        result = Classifier(
            with_head(model, machine=machine, looks=None), kernels=kernels
        ).classify(UNSEEN)
        assert list(result.scores.values()) == pytest.approx(2 * (expected + biases), abs=2e-5)


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 1, 3), (8, 4000, 3), (4000, 8), (480, 640, 3), (6000, 8400, 3)]
)
def test_black_frames_of_any_shape_are_unknown_with_finite_scores(classifier, shape):
    result = classifier.classify(np.zeros(shape, np.uint8))
    assert result.unknown
    assert result.nearest in PATTERNS
    assert np.isfinite(list(result.scores.values())).all()


@pytest.mark.parametrize("level", [6, 128, 250])
def test_a_noisy_wall_is_unknown_even_at_the_least_strictness(model_path, level):
    wall = np.random.default_rng(0).normal(level, 6, (480, 640, 3)).clip(0, 255).astype(np.uint8)
    assert Classifier(model_path, unknown=0).classify(wall).label is None


def test_strictness_decides_whether_a_strange_picture_is_unknown(classifier, model_path):
    blobs = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
    strange = cv2.resize(blobs, (320, 240), interpolation=cv2.INTER_CUBIC)
    assert classifier.classify(strange).unknown
    assert not Classifier(model_path, unknown=0).classify(strange).unknown


def test_evidence_lies_where_the_class_is(classifier):
    mixed = photo("stripes", 50)
    mixed[:, :110] = photo("dots", 50)[:, :110]
    assert classifier.classify(mixed).nearest == "dots"
    evidence = classifier.explain(mixed)
    third = evidence.shape[1] // 4
    assert evidence[:, :third].mean() > 0 > evidence[:, -third:].mean()


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "NoneType"),
        (np.zeros((9, 9), np.float32), "float32"),
        (np.zeros((9, 9, 2), np.uint8), "channels"),
        (np.zeros((0, 9), np.uint8), "channels"),
        (np.zeros(9, np.uint8), "channels"),
        (np.zeros((1, 70_000), np.uint8), "65536"),
    ],
)
def test_what_is_not_an_image_is_refused_with_the_cause(classifier, image, cause):
    with pytest.raises(EdgeNsvmError, match=cause):
        classifier.classify(image)


def test_threads_can_share_a_classifier(classifier):
    images = [photo(pattern, 7, 100 + 50 * i) for i, pattern in enumerate(PATTERNS)] * 10
    with ThreadPoolExecutor(4) as threads:
        shared = [result.scores for result in threads.map(classifier.classify, images)]
    assert shared == [classifier.classify(image).scores for image in images]


def test_a_class_is_the_label_only_from_its_threshold_on(classifier, model_path):
    confidence = classifier.classify(UNSEEN).confidence
    reached = Classifier(model_path, thresholds={"dots": confidence, "checks": 1})
    assert reached.classify(UNSEEN).label == "dots"
    result = Classifier(model_path, thresholds={"dots": (1 + confidence) / 2}).classify(UNSEEN)
    assert (result.label, result.nearest) == (None, "dots")
    with pytest.raises(EdgeNsvmError, match="no class 'spots'"):
        Classifier(model_path, thresholds={"spots": 0.5})


def test_a_closed_classifier_says_so(model_path):
    with Classifier(load_model(model_path), threads=2) as classifier:
        pass
    with pytest.raises(EdgeNsvmError, match="closed"):
        classifier.classify(UNSEEN)


def test_a_forked_child_classifies_whatever_its_parents_threads_were_doing(model_path):
    program = f"""
import os, signal, threading, numpy, edge_nsvm
classifier, frame = edge_nsvm.Classifier({str(model_path)!r}, 2), numpy.eye(99, dtype="u1") * 200
scores = classifier.classify(frame).scores
def classify():
    while True:
        classifier.classify(frame.T[::-1])
threading.Thread(target=classify, daemon=True).start()
for _ in range(10):
    if not os.fork():
        signal.alarm(60)
        same = classifier.classify(frame).scores == scores
        classifier.close()
        os._exit(0 if same else 1)
    if os.wait()[1]:
        os._exit(1)
os._exit(0)
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0


def test_running_imports_no_side_package_and_no_extra(model_path, photos):
    command = [sys.executable, "-m", "edge_nsvm", "run", "-m", model_path, photos / "dots"]
    log = subprocess.run(
        command, env=os.environ | {"PYTHONVERBOSE": "1"}, capture_output=True, text=True, check=True
    ).stderr
    assert "import 'edge_nsvm.inference.classifier'" in log
    sides = [f"edge_nsvm.{side}" for side in ("training", "export", "benchmarks")]
    for name in (*sides, "sklearn", "scipy", "aiohttp", "paho", "ai_edge_litert"):
        assert f"import '{name}" not in log
