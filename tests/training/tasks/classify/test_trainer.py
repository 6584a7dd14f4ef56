import json
import os
import shutil

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, EdgeNsvmError, View, load_model, read_image, save_model
from edge_nsvm.models.file import model_bytes
from edge_nsvm.training import train
from edge_nsvm.training.tasks.classify import trainer
from edge_nsvm.training.tasks.classify.augmentations import Augmentation
from tests.support import PATTERNS, edge_nsvm, photo, real_data, with_head, write_photos

C_LOCALE = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def write_class(folder, images):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number:02}.png"), image)


def cap(colour, seed):
    random = np.random.default_rng(seed)
    table = random.normal(150, 5, (120, 160, 3)).clip(0, 255).astype(np.uint8)
    centre = random.integers((40, 40), (120, 80)).tolist()
    return cv2.circle(table, centre, int(random.integers(18, 28)), colour, -1)


def test_the_same_seed_gives_the_same_file_on_any_number_of_cores(photos, model_path, tmp_path):
    one_core = {min(os.sched_getaffinity(0))}
    done = edge_nsvm(
        "train", photos, cwd=tmp_path, preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    )
    assert (tmp_path / "model.nsvm").read_bytes() == model_path.read_bytes()
    assert model_bytes(train(photos, seed=1).model) != model_path.read_bytes()
    for shown in ("Validation accuracy: 100.0%", " MB", " ms per"):
        assert shown in done.stdout
    assert "Reading photos" in done.stderr


def test_validation_python_and_run_give_the_same_scores(photos, tmp_path):
    trained = train(photos, profile="fast")
    save_model(trained.model, tmp_path / "model.nsvm")
    paths = [trained.dataset.paths[example.index] for example in trained.examples]
    validated = trainer.device_scores(
        trained.model.head.machine, trained.examples, trained.model.features
    )
    classifier = Classifier(tmp_path / "model.nsvm")
    words = Classifier(with_head(trained.model, looks=None))
    lines = edge_nsvm("run", "--json", *paths, cwd=tmp_path).stdout.splitlines()
    for path, scores, line in zip(paths, validated.tolist(), lines, strict=True):
        exact = list(classifier.classify(cv2.imread(str(path))).scores.values())
        alone = list(words.classify(cv2.imread(str(path))).scores.values())
        assert scores == pytest.approx(alone, abs=0.01)  # Training packs its histograms.
        assert list(json.loads(line)["scores"].values()) == exact


@pytest.mark.parametrize("counts", [(5, 5), (2, 2), (40, 5)])
def test_few_or_unequal_photos_give_right_but_not_certain_answers(tmp_path, counts):
    for pattern, count in zip(PATTERNS, counts, strict=False):
        write_class(tmp_path / pattern, [photo(pattern, seed) for seed in range(count)])
    classifier = Classifier(train(tmp_path, profile="fast").model)
    for pattern in PATTERNS[:2]:
        results = [classifier.classify(photo(pattern, seed)) for seed in range(100, 105)]
        assert {result.nearest for result in results} == {pattern}
        assert all(0.5 <= result.confidence < 0.9999 for result in results)


def test_classes_that_cannot_be_told_apart_get_low_confidence(tmp_path):
    for first, name in enumerate("ab"):
        write_class(tmp_path / name, [photo("dots", seed) for seed in range(first, 60, 2)])
    classifier = Classifier(train(tmp_path, profile="fast").model)
    assert np.mean([classifier.classify(photo("dots", s)).confidence for s in range(70, 90)]) < 0.65


def test_red_and_green_caps_of_one_shape_and_brightness_separate(tmp_path):
    colours = {"red": (40, 40, 200), "green": (40, 121, 40)}
    for name, colour in colours.items():
        write_class(tmp_path / name, [cap(colour, seed) for seed in range(10)])
    classifier = Classifier(train(tmp_path).model)
    for name, colour in colours.items():
        assert {classifier.classify(cap(colour, seed)).label for seed in range(50, 60)} == {name}


def test_mirrored_copies_are_dropped_where_left_and_right_are_the_classes(tmp_path):
    write_class(tmp_path / "left", [photo("stripes", seed) for seed in range(8)])
    write_class(tmp_path / "right", [photo("stripes", seed)[:, ::-1] for seed in range(8, 16)])
    trained = train(tmp_path, profile="fast")
    assert Augmentation.MIRRORED not in trained.recipe.augmentations
    assert Classifier(trained.model).classify(photo("stripes", 50)[:, ::-1]).nearest == "right"


def test_upside_down_copies_are_dropped_where_up_and_down_are_the_classes(tmp_path):
    def arrow(seed, turns):
        pixels = photo("dots", seed) // 4
        cv2.fillConvexPoly(pixels, np.array([[40, 5 + seed], [10, 55], [70, 55]]), (255,) * 3)
        return np.rot90(pixels, turns)

    write_class(tmp_path / "up", [arrow(seed, 0) for seed in range(8)])
    write_class(tmp_path / "down", [arrow(seed, 2) for seed in range(8, 16)])
    trained = train(tmp_path, profile="fast")
    assert Augmentation.UPSIDE_DOWN in trained.examples[0].plan
    assert Augmentation.UPSIDE_DOWN not in trained.recipe.augmentations


def test_a_blank_class_can_be_taught(tmp_path):
    write_class(tmp_path / "dark", [np.full((60, 80), level, np.uint8) for level in range(6)])
    write_class(tmp_path / "lit", [photo("dots", seed) for seed in range(6)])
    classifier = Classifier(train(tmp_path, profile="fast").model)
    assert classifier.classify(np.full((60, 80), 3, np.uint8)).label == "dark"


def test_identical_photos_in_every_class_still_give_a_model(tmp_path, caplog):
    for name in "ab":
        write_class(tmp_path / name, [np.zeros((1, 1), np.uint8)] * 3)
    result = Classifier(train(tmp_path, profile="fast").model).classify(photo("dots", 0))
    assert np.isfinite(list(result.scores.values())).all()
    assert "'a', 'b' are nearly alike" in caplog.text


def test_validation_keeps_near_duplicates_on_one_side(tmp_path):
    random = np.random.default_rng(0)
    for name in "ab":
        scenes = [cv2.resize(random.integers(0, 256, (6, 8), np.uint8), (80, 60)) for _ in range(5)]
        write_class(tmp_path / name, [s // 2 + shade for s in scenes for shade in range(4)])
    for fold in train(tmp_path, profile="fast").folds:
        taught, held_out = ({e.index // 4 for e in side} for side in (fold.taught, fold.held_out))
        assert held_out
        assert not taught & held_out


def test_a_still_scene_with_one_odd_photo_is_not_held_out_whole(tmp_path, caplog):
    write_class(tmp_path / "still", [photo("dots", 0) + shade for shade in range(12)])
    cv2.imwrite(str(tmp_path / "still/odd.png"), photo("stripes", 0))
    write_class(tmp_path / "varied", [photo("checks", seed) for seed in range(12)])
    assert train(tmp_path, profile="fast").accuracy > 0.9
    assert "'still' are nearly alike" in caplog.text


def test_awkward_class_names_survive_every_output_in_a_c_locale(tmp_path):
    names = ["10", "Grüne Äpfel", 'a,b "c"', "猫"]
    write_photos(tmp_path / "p", names[:3], count=3)
    write_photos(tmp_path / "p", names[3:], count=3, first_seed=9)
    options = {"cwd": tmp_path, "env": C_LOCALE}
    assert edge_nsvm("train", "p", "--profile", "fast", "-o", "猫.nsvm", **options).returncode == 0
    line = edge_nsvm("run", "p/10/0.png", "--json", "-m", "猫.nsvm", **options).stdout
    assert sorted(json.loads(line)["scores"]) == names
    for command in (["info"], ["evaluate", "p"]):
        text = edge_nsvm(*command, "-m", "猫.nsvm", **options).stdout
        assert all(name in text for name in names)


def test_an_unreadable_photo_is_named_once_and_skipped(photos, tmp_path):
    shutil.copytree(photos, tmp_path / "p")
    (tmp_path / "p/dots/broken.jpg").write_bytes(b"\xff\xd8 no photo")
    done = edge_nsvm("train", "p", "--profile", "fast", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stderr.count("broken.jpg") == 1
    assert load_model(tmp_path / "model.nsvm").photo_counts == (8, 8, 8)


def test_a_class_left_without_photos_is_named_and_the_old_model_kept(tmp_path):
    write_photos(tmp_path / "p", count=2)
    for path in (tmp_path / "p/dots").iterdir():
        path.write_bytes(b"")
    (tmp_path / "model.nsvm").write_text("old")
    done = edge_nsvm("train", "p", "--profile", "fast", cwd=tmp_path)
    assert done.returncode == 1
    assert "'dots' has no readable photo" in done.stderr
    assert (tmp_path / "model.nsvm").read_text() == "old"


def test_too_many_photos_are_refused_before_any_is_read(photos, monkeypatch):
    monkeypatch.setattr(trainer, "MAX_PHOTOS", 23)
    with pytest.raises(EdgeNsvmError, match="24 photos are over the limit of 23"):
        train(photos, progress=lambda *step: pytest.fail("it began"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "nowhere/m.nsvm"], "no folder nowhere"),
        (["--crop", "0,0,2,1"], "range 0 to 1"),
        (["--crop", "half"], "four shares"),
        (["--cascade"], "needs --backbone"),
        (["--time-budget", "soon"], "5ms"),
        (["--device", "pi4"], "needs --time-budget"),
    ],
)
def test_bad_options_are_refused_before_training(photos, tmp_path, arguments, cause):
    done = edge_nsvm("train", photos, *arguments, cwd=tmp_path)
    assert done.returncode
    assert cause in done.stderr
    assert "Sampling" not in done.stderr


@pytest.mark.slow
def test_view_and_kernel_are_stored_with_the_model(photos, tmp_path):
    flags = "--profile fast --crop 0,0.5,1,0.5 --rotate 90 --flip --kernel intersection"
    edge_nsvm("train", photos, *flags.split(), cwd=tmp_path)
    classifier = Classifier(tmp_path / "model.nsvm")
    assert classifier.model.view == View((0, 0.5, 1, 0.5), 90, True)
    assert classifier.model.head.machine.kernel == "intersection"
    assert classifier.classify(photo("stripes", 40)).nearest == "stripes"


@pytest.mark.slow
def test_real_materials_are_learned_and_calibrated(tmp_path):
    edge_nsvm("train", real_data("fmd"), cwd=tmp_path)
    figures = json.loads(edge_nsvm("evaluate", real_data("fmd"), "--json", cwd=tmp_path).stdout)
    assert figures["mean_class_accuracy"] > 0.5
    assert figures["expected_calibration_error"] < 0.09


def test_every_exif_orientation_is_taught_and_classified_upright(tmp_path):
    shutil.copytree(real_data("formats/exif"), tmp_path / "upright", copy_function=shutil.copyfile)
    upright = read_image(tmp_path / "upright/Landscape_1.jpg")[::4, ::4]
    write_class(tmp_path / "inverted", [upright[::-1, shift:] for shift in range(8)])
    classifier = Classifier(train(tmp_path, profile="fast").model)
    for path in (tmp_path / "upright").iterdir():
        assert classifier.classify(read_image(path)).nearest == "upright"
    assert classifier.classify(upright[::-1]).nearest == "inverted"
