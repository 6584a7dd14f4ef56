import os
import shutil
import subprocess
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from edge_nsvm import EdgeNsvmError, load_model
from edge_nsvm.cli import LazyGroup, cli
from edge_nsvm.common.files import write_atomically
from tests.support import COMMAND


@pytest.fixture
def folder(tmp_path, photos, model_path, monkeypatch):
    shutil.copytree(photos, tmp_path / "photos")
    shutil.copy(model_path, tmp_path / "model.nsvm")
    (tmp_path / "link").symlink_to("model.nsvm")
    (tmp_path / "options.toml").write_text("fps = 5\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def call(line):
    return CliRunner().invoke(cli, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("evaluate photos --report model.nsvm", "model.nsvm"),
        ("evaluate photos --report link", "model.nsvm"),
        ("evaluate photos -m link --report photos/../model.nsvm", "model.nsvm"),
        ("evaluate photos --report photos/dots/1.png", "photos/dots/1.png"),
        ("train photos --profile fast -o photos/dots/1.png", "photos/dots/1.png"),
        ("train photos --backbone options.toml -o options.toml", "options.toml"),
        ("export tflite -o link", "model.nsvm"),
        ("export bundle --config options.toml -o options.toml", "options.toml"),
        ("export image --base options.toml -o model.nsvm", "model.nsvm"),
        ("run photos --csv model.nsvm", "model.nsvm"),
        ("run photos --config options.toml --csv options.toml", "options.toml"),
    ],
)
def test_no_output_replaces_an_input(folder, line, kept):
    before = (folder / kept).read_bytes()
    with pytest.raises(EdgeNsvmError, match="is the input"):
        call(line)
    assert (folder / kept).read_bytes() == before


def test_teach_may_save_the_zones_that_it_was_given(folder):
    save = click.Command(
        "teach",
        params=[click.Option(["--zones"], type=click.Path(path_type=Path))],
        callback=lambda zones: write_atomically(zones, b"edited"),
    )
    CliRunner().invoke(LazyGroup("", "", {"teach": save}), ["teach", "--zones", "options.toml"])
    assert (folder / "options.toml").read_text() == "edited"


def test_a_repeated_option_is_named_and_the_last_counts_as_before(folder, caplog):
    assert "checks" in call("info -m gone.nsvm --json --model=model.nsvm --json").stdout
    assert [record.message[:36] for record in caplog.records] == [
        "Warning: -m/--model was given 2 time"
    ]


def test_a_pipe_that_nothing_reads_costs_no_model(folder):
    reader, writer = os.pipe()
    os.close(reader)
    line = [*COMMAND, "train", "photos", "--profile", "fast", "-o", "new.nsvm"]
    assert subprocess.run(line, stdout=writer, stderr=writer).returncode == 0
    os.close(writer)
    assert len(load_model("new.nsvm").classes) == 3


def test_without_stderr_no_message_lands_in_a_file(folder):
    (folder / "photos/cut.png").write_bytes((folder / "photos/dots/1.png").read_bytes()[:999])
    line = [*COMMAND, "run", "photos", "--csv", "rows.csv"]
    done = subprocess.run(line, stdout=subprocess.PIPE, preexec_fn=lambda: os.close(2))
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 24)
    assert len((folder / "rows.csv").read_text().splitlines()) == 1 + 24


@pytest.mark.parametrize("line", ["evaluate photos --report", "export tflite -o"])
def test_only_training_replaces_a_model_even_one_that_is_no_input(folder, line):
    shutil.copy("model.nsvm", "other.nsvm")
    with pytest.raises(EdgeNsvmError, match="it is a model"):
        call(f"{line} other.nsvm")
    assert Path("other.nsvm").read_bytes() == Path("model.nsvm").read_bytes()
