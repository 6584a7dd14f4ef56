import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner

from edge_nsvm.cli import cli
from edge_nsvm.training import train
from edge_nsvm.training.tasks.classify.next_step import next_step
from edge_nsvm.training.tasks.classify.summary import chance_level, verdicts_text
from tests.support import real_data, write_photos


def test_train_warns_of_mixed_up_labels_and_of_a_view_that_it_drops(photos, tmp_path, caplog):
    for path in photos.glob("*/*"):
        folder = tmp_path / "mixed" / "ab"[int(path.stem) % 2]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / f"{path.parent.name}{path.name}")
    model = tmp_path / "model.nsvm"

    def run(data, *options):
        line = ["train", str(data), "--profile", "fast", "-o", str(model), *options]
        assert CliRunner().invoke(cli, line).exit_code == 0

    run(photos, "--rotate", "90", "--crop", "0.25,0,0.5,1")
    run(photos, "--rotate", "90", "--crop", "0.25,0,0.5,1", "--flip")
    assert "Warning" not in caplog.text
    run(tmp_path / "mixed")
    assert "was trained with --rotate 90 --flip --crop 0.25,0,0.5,1," in caplog.text
    assert "no better than chance (50%)" in caplog.text


@pytest.mark.parametrize(
    ("accuracy", "counts", "warned"),
    [(0.6, (16, 16), True), (0.6, (500, 500), False), (1, (2, 2), False), (0.3, (50,) * 10, False)],
)
def test_chance_depends_on_the_number_of_photos_and_classes(accuracy, counts, warned):
    assert bool(chance_level(accuracy, counts, sum(counts))) == warned


def test_train_counts_an_unknown_verdict_as_not_right(photos):
    trained = train(photos, profile="tiny")
    assert "100.0% right, 0.0% wrong, 0.0% unknown" in trained.summary[1]
    assert "help most" not in "".join(trained.summary)
    blank = replace(trained.held_out, blank=trained.held_out.labels == 0)
    assert verdicts_text(replace(trained, held_out=blank)) == (
        "66.7% right, 0.0% wrong, 33.3% unknown"
    )


def test_two_folders_of_one_thing_are_named_as_the_step_that_would_help_most(tmp_path):
    write_photos(tmp_path, count=12)
    shutil.move(
        write_photos(tmp_path / "more", count=12, first_seed=40) / "dots", tmp_path / "spots"
    )
    shutil.rmtree(tmp_path / "more")
    advice = train(tmp_path, profile="tiny").summary[-1]
    assert "'dots'" in advice
    assert "'spots'" in advice


@pytest.mark.parametrize(("may_fuse", "step"), [(True, "--backbone"), (False, "add photos")])
def test_a_backbone_is_advised_for_real_materials_where_one_can_run(materials, may_fuse, step):
    (advice,) = next_step(materials, may_fuse)
    assert step in advice


@pytest.fixture(scope="module")
def materials(tmp_path_factory):
    folder = tmp_path_factory.mktemp("materials")
    for name in ("glass", "metal", "paper", "plastic", "water"):
        (folder / name).mkdir()
        for path in sorted(real_data(f"fmd/train/{name}").iterdir())[:25]:
            (folder / name / path.name).symlink_to(path)
    return train(folder, profile="fast")
