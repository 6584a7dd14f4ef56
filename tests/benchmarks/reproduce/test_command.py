import re
from functools import partial

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from edge_nsvm.benchmarks.reproduce import features, scores
from edge_nsvm.benchmarks.reproduce.__main__ import main
from edge_nsvm.benchmarks.reproduce.data import find_sets
from edge_nsvm.benchmarks.reproduce.report import SECTIONS
from edge_nsvm.benchmarks.reproduce.scores import folds
from edge_nsvm.benchmarks.reproduce.study import SMALL, Study
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import silent
from edge_nsvm.training.fisher import FisherVectors
from tests.support import PATTERNS, photo, write_photos

pytestmark = pytest.mark.slow


def reproduce(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write_voc(folder):
    """Each image shows two patterns, and the first of each set is "difficult" for every class."""
    (folder / "JPEGImages").mkdir(parents=True)
    (folder / "ImageSets/Main").mkdir(parents=True)
    for name, seeds in (("trainval", range(13)), ("test", range(20, 27))):
        for seed in seeds:
            shown = [photo(p, seed, 80, 100) for p in PATTERNS if p != PATTERNS[seed % 3]]
            cv2.imwrite(str(folder / f"JPEGImages/{seed:06}.jpg"), np.hstack(shown))
        for pattern in PATTERNS:
            signs = {s: (s != seeds[0]) * (-1 if pattern == PATTERNS[s % 3] else 1) for s in seeds}
            lines = "".join(f"{seed:06} {sign:2}\n" for seed, sign in signs.items())
            (folder / f"ImageSets/Main/{pattern}_{name}.txt").write_text(lines)


def test_the_small_version_writes_every_page_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "FisherVectors", partial(FisherVectors, 8, 4, max_iter=2))
    monkeypatch.setattr(features, "FISHER_SAMPLES", 2000)
    monkeypatch.setattr(scores, "COSTS", (10.0,))
    monkeypatch.setattr(scores, "GAMMAS", (0.5, 1.0))
    data, cache = tmp_path / "data", tmp_path / "cache"
    write_photos(data / "fmd/train", count=4)
    write_photos(data / "fmd/test", count=2, first_seed=10)
    write_voc(data / "VOC2007")
    first = reproduce(data, "--small", "--cache", cache)
    assert first.exit_code == 0, first.output
    pages = {p.stem: p.read_text(encoding="utf-8") for p in (cache / "small").glob("*.md")}
    assert pages.keys() == {*SECTIONS, "README"}
    assert "every table on Scene-15, MIT Indoor-67, HAT" in pages["README"]
    plots = re.findall(r"\]\((.*\.png)\)", "".join(pages.values()))
    assert len(plots) == 6
    assert all(cv2.imread(str(cache / "small" / plot)).std() > 0 for plot in plots)
    # Plain patterns: on both data sets, the RBF-χ² column must rank them well.
    rows = re.findall(r"\| (?:Kernel SVM|nSVM, distilled).*", pages["kernels"])[:4]
    assert all(float(row.split("|")[4].split()[0]) > 90 for row in rows), rows

    again = reproduce(data, "--small", "--cache", cache, "--only", "kernels")
    assert "rbf-chi2" in first.stderr
    assert "rbf-chi2" not in again.stderr
    assert (cache / "small/kernels.md").read_text(encoding="utf-8") == pages["kernels"]


def test_a_folder_without_a_known_set_is_refused(tmp_path):
    with pytest.raises(EdgeNsvmError, match="no folder named any of fmd, scene15"):
        reproduce(tmp_path, "--cache", tmp_path / "cache")


def test_a_set_kept_as_lists_is_found_and_cut_to_size(tmp_path):
    images = write_photos(tmp_path / "mit67/Images", count=5)
    for name, pattern in (("TrainImages.txt", "*/[0-3].png"), ("TestImages.txt", "*/4.png")):
        lines = [str(path.relative_to(images)) for path in images.glob(pattern)]
        (images.parent / name).write_text("\n".join(lines))
    (found,) = find_sets(tmp_path, per_class=3).values()
    assert (found.train.signs > 0).sum(axis=0).tolist() == [3, 3, 3]
    assert len(found.test.paths) == 3
    with pytest.raises(EdgeNsvmError, match="'checks' needs 3 training images"):
        find_sets(tmp_path, per_class=2)


def test_a_set_with_no_test_split_is_never_tested_on_its_training_images(tmp_path):
    write_photos(tmp_path / "fmd", count=3)
    with pytest.raises(EdgeNsvmError, match="separate train and test"):
        find_sets(tmp_path)


def test_each_label_is_held_out_once_and_never_fitted_then():
    signs = np.random.default_rng(0).integers(-1, 2, (40, 4))
    kept, held = map(np.array, zip(*folds(signs), strict=True))
    np.testing.assert_array_equal(held.sum(axis=0), signs)
    assert not (kept * held).any()
    assert (held > 0).any(axis=1).all()


def test_a_step_is_done_again_only_if_its_inputs_change_or_its_file_is_damaged(tmp_path):
    study, counter = Study({}, SMALL, tmp_path, tmp_path, silent), iter(range(9))

    def step(inputs):
        return study.remember("step", inputs, lambda: {"run": np.array(next(counter))})["run"]

    assert [step("a"), step("a"), step("b")] == [0, 0, 1]
    for path in (tmp_path / "steps").iterdir():
        path.write_bytes(path.read_bytes()[:40])
    assert step("a") == 2
