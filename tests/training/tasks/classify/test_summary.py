import shutil

import pytest
from click.testing import CliRunner

from edge_nsvm.cli import cli
from edge_nsvm.training.tasks.classify.summary import chance_level


def test_train_warns_of_mixed_up_labels_and_of_a_view_that_it_drops(photos, tmp_path, caplog):
    for path in photos.glob("*/*"):
        folder = tmp_path / "mixed" / "ab"[int(path.stem) % 2]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / f"{path.parent.name}{path.name}")
    model = tmp_path / "model.nsvm"

    def train(data, *options):
        line = ["train", str(data), "--profile", "fast", "-o", str(model), *options]
        assert CliRunner().invoke(cli, line).exit_code == 0

    train(photos, "--rotate", "90", "--crop", "0.25,0,0.5,1")
    train(photos, "--rotate", "90", "--crop", "0.25,0,0.5,1", "--flip")
    assert "Warning" not in caplog.text
    train(tmp_path / "mixed")
    assert "was trained with --rotate 90 --flip --crop 0.25,0,0.5,1," in caplog.text
    assert "no better than chance (50%)" in caplog.text


@pytest.mark.parametrize(
    ("accuracy", "counts", "warned"),
    [(0.6, (16, 16), True), (0.6, (500, 500), False), (1, (2, 2), False), (0.3, (50,) * 10, False)],
)
def test_chance_depends_on_the_number_of_photos_and_classes(accuracy, counts, warned):
    assert bool(chance_level(accuracy, counts, sum(counts))) == warned
