import csv
import resource
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.csv_file import CsvFile
from edge_nsvm.outputs.doubtful import DoubtfulFrames, doubtful_frames
from edge_nsvm.outputs.snapshots import Snapshots
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from tests.live.fakes import (
    ODD_NAMES,
    ByBrightness,
    Counting,
    Inspecting,
    bays,
    lot,
    play,
    play_and_close,
)
from tests.support.broker import wait_for

UNSURE = ByBrightness(confidence=0.5)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_csv_keeps_every_name_as_text_and_apart_from_unknown(tmp_path):
    path, classifier = tmp_path / "log.csv", ByBrightness((*ODD_NAMES, "=1+1"))
    play_and_close(range(0, 180, 20), CsvFile(path), classifier=classifier)
    assert [row["label"] for row in rows(path)] == ["", *ODD_NAMES, "'=1+1"]
    assert [row["unknown"] for row in rows(path)] == ["1"] + ["0"] * 8


def test_csv_is_appended_to_also_after_a_power_cut(tmp_path):
    path = tmp_path / "log.csv"
    play_and_close([20, 20], CsvFile(path))
    path.write_bytes(path.read_bytes()[:-9])
    play_and_close([40, 40, 40, 20], CsvFile(path, changes_only=True))
    assert [row["label"] for row in rows(path)] == ["closed", "closed", "open", "closed"]


@pytest.mark.parametrize("how", ["deleted", "renamed", "renamed and made anew", "emptied"])
def test_rows_follow_the_path_when_the_file_is_rotated(tmp_path, how):
    path, old = tmp_path / "log.csv", tmp_path / "log.csv.1"
    with closing(CsvFile(path)) as output:
        play([20], output)
        if how == "deleted":
            path.unlink()
        elif "renamed" in how:
            path.rename(old)
        if how.endswith(("anew", "emptied")):
            path.write_bytes(b"")
        play([40, 40], output)
    assert [row["label"] for row in rows(path)] == ["open", "open"]
    assert not old.exists() or len(rows(old)) == 1


def test_csv_gains_the_columns_of_zones_counts_and_anomalies(tmp_path):
    path, (a, b) = tmp_path / "log.csv", bays("=a", "b")
    own = {"zones": [a, replace(b, model=path)], "zone_classifiers": {path: Inspecting()}}
    for _ in range(2):
        play_and_close([lot(40, 150)], CsvFile(path), classifier=Counting(), **own)
    columns = "zone", "count:bolt", "state_count:nut", "anomaly", "label"
    assert [[row[column] for column in columns] for row in rows(path)] == 2 * [
        ["'=a", "2", "0", "", "bolt"],
        ["b", "", "", "1.5", "anomalous"],
    ]


def test_a_file_gains_the_columns_of_a_new_model_midway_and_at_the_next_start(tmp_path):
    with closing(CsvFile(path := tmp_path / "log.csv")) as output:
        play([20], output)
        play([20], output, classifier=Inspecting())
    play_and_close([20], CsvFile(path), zones=bays("a"))
    play_and_close([40], CsvFile(path))
    assert [(row["label"], row["anomaly"], row["zone"]) for row in rows(path)] == [
        ("closed", "", ""),
        ("good", "0.2", ""),
        ("closed", "", "a"),
        ("open", "", ""),
    ]
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_too_large_to_gain_a_column_is_moved_aside_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("edge_nsvm.outputs.csv_file.MOST_WIDENED_BYTES", 10)
    play_and_close([20], CsvFile(path := tmp_path / "log.csv"))
    before = path.read_bytes()
    play_and_close([20], CsvFile(path), classifier=Inspecting())
    assert [aside.read_bytes() for aside in tmp_path.glob("log-*.csv")] == [before]
    assert [row["anomaly"] for row in rows(path)] == ["0.2"]


def test_each_change_of_state_keeps_its_picture_under_the_cap(tmp_path):
    play_and_close([20, 21, 40, 41, 0, 22], Snapshots(tmp_path, 3 * 4096, live=False))
    assert [np.median(read_image(path)) for path in sorted(tmp_path.iterdir())] == [40, 0, 22]


def test_another_csv_file_is_left_alone(tmp_path):
    (path := tmp_path / "prices.csv").write_text("item,price\n")
    with pytest.raises(EdgeNsvmError, match="holds other columns"):
        CsvFile(path)
    assert path.read_text() == "item,price\n"


def test_a_full_disk_leaves_whole_rows_and_is_an_error_only_at_the_end(tmp_path):
    output, limits = CsvFile(tmp_path / "log.csv"), resource.getrlimit(resource.RLIMIT_FSIZE)
    # Sparse, and larger than the files that pytest writes to meanwhile.
    with (tmp_path / "log.csv").open("ab") as file:
        file.truncate(start := 1 << 26)
    resource.setrlimit(resource.RLIMIT_FSIZE, (start + 500, limits[1]))
    try:
        assert len(play([20] * 20, output)) == 20
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with (tmp_path / "log.csv").open("rb") as file:
        file.seek(start)
        kept = file.read()
    assert kept.endswith(b"\r\n")
    with pytest.raises(EdgeNsvmError, match=f"{20 - len(kept.splitlines())} rows could not be"):
        output.close()


def test_only_unknown_or_unsure_frames_are_saved_each_once_and_whole(tmp_path):
    cropping = ByBrightness(view=View((0, 0, 0.5, 0.5), 90))
    with closing(DoubtfulFrames(tmp_path, 1 << 20, 0.7, live=False)) as output:
        play([20, 40, 0, 0, 0, 40], output, classifier=cropping)
        play([100, 101], output, classifier=UNSURE)
    saved = [read_image(path) for path in doubtful_frames(tmp_path)]
    assert [(image.mean(), image.shape) for image in saved] == [
        (0, (48, 64, 3)),
        (100, (48, 64, 3)),
    ]


def test_the_cap_holds_across_runs_and_costs_only_our_own_oldest_files(tmp_path):
    mine = tmp_path / "doubtful-but-mine.jpg"
    mine.write_bytes(bytes(99_999))
    for levels in ([30, 60, 90, 120], [150, 180]):
        output = DoubtfulFrames(tmp_path, 3 * 4096, 0.7, live=False)
        play_and_close(levels, output, classifier=UNSURE)
    assert [np.median(read_image(path)) for path in doubtful_frames(tmp_path)] == [120, 150, 180]
    assert mine.exists()


def test_a_cameras_doubtful_frames_are_spaced_out(tmp_path):
    output = DoubtfulFrames(tmp_path / "new", 1 << 20, 0.7, live=True, interval_s=600)
    with closing(output):
        play([30], output, classifier=UNSURE)
        wait_for(lambda: doubtful_frames(tmp_path / "new"))
        play([90, 150], output, classifier=UNSURE)
    assert len(doubtful_frames(tmp_path / "new")) == 1
