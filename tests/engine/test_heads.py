"""The locate and anomaly heads against their reference, with tables of random numbers."""

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, EdgeNsvmError, View, YuvPlanes, load_model, save_model
from edge_nsvm.engine.kernels import available_kernels
from tests.engine.random_heads import aligning, expected, random_head_model
from tests.support import photo

PICTURE = photo("dots", 0, 203, 131)
IMAGES = {
    "colour": PICTURE,
    "dark grey": PICTURE[..., 1] // 3,
    "bright": PICTURE | 192,
    "planes": YuvPlanes(PICTURE[..., 1], PICTURE[::2, ::2, 0], PICTURE[::2, ::2, 2]),
    "thin": PICTURE[:9],
    "one pixel": PICTURE[:1, :1],
    "extremes": 255 * np.random.default_rng(0).integers(0, 2, (30, 30, 3), np.uint8),
}


@pytest.mark.parametrize("kernels", available_kernels())
@pytest.mark.parametrize("counted", [0, 1, 3, 17])
def test_the_heads_give_the_references_results(kernels, counted):
    model = random_head_model(counted)
    with Classifier(model, 2, kernels=kernels) as classifier:
        for name, image in IMAGES.items():
            result, (scores, objects) = classifier.classify(image), expected(model, image)
            assert list(result.scores.values()) == pytest.approx(scores), name
            found = [(model.classes.index(o.label), o.x, o.y, o.confidence) for o in result.objects]
            np.testing.assert_allclose(found, objects, atol=1e-6)
            assert result.label == max(result.scores, key=result.scores.get)
            assert sum(result.probabilities.values()) == pytest.approx(1)
            assert classifier.explain(image).min() >= 0
        assert len(classifier.classify(PICTURE).objects) >= min(counted, 3)


@pytest.mark.parametrize("turns", [0, 1])
def test_an_aligned_part_gives_the_references_score(turns):
    model = aligning(random_head_model(0), turns)
    wedge, images = np.array([[[60, 90], [60, 130], [250, 110]]]), dict(IMAGES)
    for angle in range(0, 360, 40):
        corners = cv2.transform(wedge, cv2.getRotationMatrix2D((150, 110), angle, 1))
        images[angle] = cv2.fillPoly(np.full((230, 301, 3), 200, np.uint8), corners, (90, 40, 20))
    del images["planes"]
    classifier = Classifier(model)
    for name, image in images.items():
        scores = list(classifier.classify(image).scores.values())
        assert scores == pytest.approx(expected(model, image)[0]), name
        assert classifier.explain(image).min() >= 0


def test_a_crowd_is_counted_whole_and_its_most_confident_are_listed():
    noise = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    model = random_head_model(17, side=1000)
    result, (_, objects) = Classifier(model).classify(noise), expected(model, noise)
    assert sum(result.counts.values()) == len(objects) > len(result.objects) == 1024
    assert [each.confidence for each in result.objects] == pytest.approx(
        [each[3] for each in objects[:1024]]
    )


@pytest.mark.parametrize("counted", [0, 3])
def test_a_head_survives_its_file(tmp_path, counted):
    model = random_head_model(counted, view=View(rotation=90))
    save_model(model, tmp_path / "model.nsvm")
    before, after = (Classifier(m).classify(PICTURE) for m in (model, tmp_path / "model.nsvm"))
    assert (before.scores, before.objects) == (after.scores, after.objects)
    assert load_model(tmp_path / "model.nsvm").task == ("locate" if counted else "anomaly")


def test_a_window_past_the_limit_is_refused():
    model = random_head_model(1)
    model.head.network.dilations[0] = 1000
    with pytest.raises(EdgeNsvmError, match="damaged"):
        Classifier(model)
