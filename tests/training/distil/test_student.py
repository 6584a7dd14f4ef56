from dataclasses import replace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from edge_nsvm import Classifier
from edge_nsvm.cli import cli
from edge_nsvm.models.file import save_model
from edge_nsvm.training import train
from edge_nsvm.training.distil.embedding import embed
from edge_nsvm.training.distil.networks import Teacher
from edge_nsvm.training.distil.student import add_teacher
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.profiles import fast_profile
from edge_nsvm.training.tasks.classify.validation import HeldOut
from tests.backbone.networks import network
from tests.support import photo

PROFILE = fast_profile("small", 64, (1000, 600))
CLASSES = ("checks", "dots", "stripes")


def cluttered(label, seed):
    """A faint pattern under strong clutter, which a few labels cannot tell from the pattern.

    Its first pixel holds the answer, for the made-up teacher.
    """
    random = np.random.default_rng([label, seed])
    pixels = photo(CLASSES[label % 3], seed, 64, 64)
    for _ in range(20):
        corners, colour = random.integers(0, 64, (2, 2)).tolist(), random.integers(0, 256, 3)
        cv2.line(pixels, *corners, colour.tolist(), int(random.integers(3, 14)))
    pixels[0, 0] = label
    return pixels


def written(folder, labels, seeds):
    paths = []
    for label in labels:
        (folder / str(label)).mkdir(parents=True)
        for seed in seeds:
            paths.append(folder / str(label) / f"{seed}.png")
            cv2.imwrite(str(paths[-1]), cluttered(label, seed))
    return paths


def made_up(name, knowledge, calls=None):
    def embedding(pixels):
        if calls is not None:
            calls.append(1)
        noise = np.random.default_rng(int(pixels.sum())).normal(0, 0.1, 32)
        vector = knowledge * np.eye(32)[pixels[0, 0, 0]] + noise
        return (vector / np.linalg.norm(vector)).astype(np.float32)

    return Teacher(name, name, lambda: embedding)


def accuracy(model):
    with Classifier(model) as classifier:
        tests = [(label, cluttered(label, seed)) for label in range(3) for seed in range(900, 940)]
        return np.mean([classifier.classify(pixels).label == str(label) for label, pixels in tests])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    written(folder, range(3), range(5))
    return train(folder, profile=PROFILE)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    return written(tmp_path_factory.mktemp("pool"), range(3), range(100, 160))


def test_a_good_teacher_gains_at_the_same_size_and_foreign_pictures_are_left_out(
    plain, pool, tmp_path
):
    foreign = written(tmp_path / "foreign", (7,), range(30))
    taught = add_teacher(plain, [*pool, *foreign], made_up("wise", 1))
    assert taught.kept
    assert taught.counts == (60, 60, 60)
    assert accuracy(taught.trained.model) > accuracy(plain.model) + 0.05
    assert taught.trained.accuracy == taught.taught_accuracy > plain.accuracy
    assert len(taught.trained.held_out.labels) == 15
    assert "left out 30" in taught.summary()
    assert "The teacher gained" in taught.summary()
    for name, model in (("plain", plain.model), ("taught", taught.trained.model)):
        save_model(model, tmp_path / name)
    assert abs((tmp_path / "plain").stat().st_size - (tmp_path / "taught").stat().st_size) < 64


def test_an_ignorant_teacher_leaves_the_plain_model(plain, pool):
    taught = add_teacher(plain, pool, made_up("ignorant", 0))
    assert taught.trained is plain
    assert "gained nothing beyond chance, so the plain model is kept" in taught.summary()


def test_without_footage_a_gain_that_may_be_chance_leaves_the_plain_model(plain):
    scores = plain.held_out.scores.copy()
    right = np.flatnonzero(plain.held_out.nearest == plain.held_out.labels)
    scores[right[:2]] *= -1
    unlucky = plain.with_head(plain.head, scores)
    taught = add_teacher(unlucky, [], made_up("wise", 1))
    assert taught.taught_accuracy > unlucky.accuracy
    assert taught.trained is unlucky


def test_a_held_out_label_does_not_reach_its_own_validation(plain, pool):
    fold, rows = plain.folds[0], len(plain.folds[0].held_out)
    held_out = HeldOut(*(values[:rows] for values in vars(plain.held_out).values()))
    plain = replace(plain, folds=[fold], held_out=held_out)
    changed = [replace(e, label=(e.label + 1) % 3) for e in fold.held_out]
    mislabelled = replace(
        plain,
        examples=sorted([*fold.taught, *changed], key=lambda e: e.index),
        folds=[replace(fold, held_out=changed)],
        held_out=replace(held_out, labels=(held_out.labels + 1) % 3),
    )
    teacher = made_up("wise", 1)
    right = add_teacher(plain, pool, teacher)
    wrong = add_teacher(mislabelled, pool, teacher)
    assert (right.teacher_accuracy, wrong.teacher_accuracy) == (1, 0)
    assert right.taught_accuracy + wrong.taught_accuracy <= 1


def test_a_second_training_embeds_nothing_and_gives_the_same_model(plain, pool):
    calls = []
    first = add_teacher(plain, pool[::2], made_up("wise", 1, calls))
    assert len(calls) == 15 + 90
    second = add_teacher(plain, pool[::2], made_up("wise", 1, calls))
    assert len(calls) == 15 + 90
    assert np.array_equal(
        first.trained.model.head.machine.weights, second.trained.model.head.machine.weights
    )


def test_a_damaged_cache_costs_only_time(pool, cache_folder, caplog):
    caplog.set_level("INFO")
    cache_folder.mkdir(exist_ok=True)
    (cache_folder / "training.sqlite").write_bytes(b"not a database" * 100)
    assert len(embed(Photos(pool[:3]), made_up("wise", 1))) == 3
    assert "not cached" in caplog.text


@pytest.mark.parametrize("unlabelled", [True, False])
def test_the_command_takes_a_tflite_teacher(photos, tmp_path, unlabelled):
    (tmp_path / "net.tflite").write_bytes(network())
    (tmp_path / "footage").mkdir()
    for seed, pattern in enumerate(CLASSES * 3):
        cv2.imwrite(str(tmp_path / "footage" / f"{seed}.png"), photo(pattern, 50 + seed))
    arguments = ["train", photos, "-o", tmp_path / "m.nsvm", "--teacher", tmp_path / "net.tflite"]
    arguments += ["--profile", "fast"]
    arguments += ["--unlabelled", tmp_path / "footage"] * unlabelled
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    assert ("of 9 varied unlabelled pictures" in result.output) == unlabelled
    assert "gained nothing" in result.output


def test_zones_without_footage_are_refused(photos, tmp_path):
    arguments = ["train", str(photos), "-o", str(tmp_path / "m.nsvm"), "--zones", "zones.toml"]
    assert "--zones needs --unlabelled" in CliRunner().invoke(cli, arguments).output
