import resource
import sqlite3
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from edge_nsvm.cameras import Outage
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Field, Kind
from edge_nsvm.common.memory import MIB
from edge_nsvm.outputs.history import History, Store, recorder
from edge_nsvm.outputs.history.schema import CAMERA, FILE, Key, Series
from edge_nsvm.outputs.history.writer import Writer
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

EVER = 0, 10**14


def keep(folder, events, cap_bytes=8 * MIB, live=False, **options):
    play_and_close(events, History(folder, cap_bytes, live=live), view=False, **options)
    return Store(folder)


def every(store, field, *filters):
    found = store.events(*EVER, *filters, count=10**6, newest_first=False)
    return [event for event in found if event.series.key.field == field]


def values(*arguments):
    return [event.value for event in every(*arguments)]


def level(store, event):
    content = np.frombuffer(store.picture(event.picture).jpeg, np.uint8)
    return round(cv2.imdecode(content, cv2.IMREAD_COLOR).mean())


def test_each_change_is_kept_once_with_its_zones_picture(tmp_path):
    frames = [lot(20, 40), lot(20, 40), lot(40, 40), lot(0, 40)]
    store = keep(tmp_path, frames, zones=bays("a", "b"))
    changes = every(store, "state", "zone a")
    assert [(e.value, level(store, e)) for e in changes] == [
        ("closed", 20),
        ("open", 40),
        (None, 0),
    ]
    assert store.picture(changes[0].picture).zone == "a"
    assert values(store, "state", "zone b") == ["open"]
    assert values(store, "total:open") == [1, 2, 1]
    assert values(store, "state", "", "open") == ["open", "open"]


def test_names_stay_texts(tmp_path):
    levels = [20 * (1 + index) for index in range(len(ODD_NAMES))]
    store = keep(tmp_path, levels, classifier=ByBrightness(ODD_NAMES))
    assert values(store, "state") == list(ODD_NAMES)
    assert values(store, "state", "", "10") == ["10"]


def test_counts_and_fields_that_it_has_never_met_are_kept(tmp_path):
    wind = Field("wind", Kind.COUNT, "kn", "Wind")

    def blow(scene):
        scene.fields[wind] = scene.frame.index // 2

    store = keep(tmp_path, [20, 40, 40, 100], classifier=Counting(), before=[blow])
    assert (values(store, "count:bolt"), values(store, "count:nut")) == ([1, 2, 5], [0, 1])
    assert [(e.value, e.series.unit) for e in every(store, "wind")] == [(0, "kn"), (1, "kn")]


def test_a_measure_is_sampled_and_not_kept_for_every_frame(tmp_path):
    frames = [*range(10, 60), 150]
    store = keep(tmp_path / "a", frames, classifier=Inspecting())
    assert values(store, "anomaly") == [0.1, 1.5]


def test_outages_stops_and_removed_zones_are_kept_and_a_restart_repeats_nothing(tmp_path):
    keep(tmp_path, [lot(20, 40), Outage("gone"), lot(20, 40)], zones=bays("a", "b"))
    store = keep(tmp_path, [lot(20, 20)], zones=bays("a", "c"))
    assert values(store, "camera") == [
        "online",
        "offline",
        "online",
        "stopped",
        "online",
        "stopped",
    ]
    assert values(store, "state", "zone a") == ["closed"]
    ended = {series.key.name: points[-1][1] for series, points in store.timeline(*EVER)}
    assert (ended["a"], ended["b"], ended["c"]) == ("closed", "", "closed")


def test_a_run_that_was_killed_ends_when_it_was_last_alive(tmp_path):
    with closing(Writer(tmp_path, MIB)) as writer:
        writer.write([(1000, [(CAMERA, "online")], None)], 61_000)
    Writer(tmp_path, MIB).close()
    assert [(e.time_ms, e.value) for e in every(Store(tmp_path), "camera")] == [
        (1000, "online"),
        (61_001, "stopped"),
    ]


def test_a_clock_that_is_behind_after_a_power_cut_does_not_reorder_events(tmp_path):
    later_ms = round(1e3 * time.time()) + 1_800_000
    with closing(Writer(tmp_path, MIB)) as writer:
        writer.write([(later_ms, [(CAMERA, "online")], None)], later_ms)
    assert values(keep(tmp_path, [20]), "camera") == ["online", "stopped", "online", "stopped"]


def noisy(count):
    random = np.random.default_rng(0)
    return (
        (20 + 20 * (n % 2) + random.integers(-19, 20, (240, 320, 3))).astype(np.uint8)
        for n in range(count)
    )


def test_under_the_cap_old_pictures_go_and_their_events_stay(tmp_path):
    def measure(scene):
        sizes.append(sum(path.stat().st_size for path in tmp_path.iterdir()))

    sizes = []
    store = keep(tmp_path, noisy(300), 2 * MIB, after=[measure])
    changes = every(store, "state")
    assert len(changes) == 300 and MIB < max(sizes) <= 2 * MIB
    assert store.picture(changes[0].picture) is None and store.picture(changes[-1].picture)


def test_a_busy_series_does_not_push_out_a_quiet_ones_events(tmp_path):
    door, crowd = (Series(Key("zone", name, "state"), Kind.COUNT) for name in ("door", "crowd"))
    with closing(Writer(tmp_path, MIB)) as writer:
        writer.write([(1, [(door, 1)], None)], 1)
        for start in range(0, 80_000, 2000):
            writer.write([(n, [(crowd, n)], None) for n in range(start, start + 2000)], start)
    assert (tmp_path / FILE).stat().st_size <= MIB
    store = Store(tmp_path)
    assert values(store, "state", "zone door") == [1]
    kept = values(store, "state", "zone crowd")
    assert kept == list(range(kept[0], 80_000)) and 5000 < len(kept) < 80_000


def test_a_camera_that_never_rests_is_written_in_batches_and_gets_fewer_pictures(tmp_path):
    with closing(History(tmp_path, 64 * MIB, live=True)) as history:
        start_s = time.monotonic()
        play([20, 40] * 200, history, view=False)
        wait_for(lambda: len(every(history.store, "state")) == 400)
        log = (tmp_path / f"{FILE}-wal").read_bytes()
        # A frame of the log that ends a transaction says how long the database then is.
        commits = sum(log[at + 4 : at + 8] != bytes(4) for at in range(32, len(log), 24 + 4096))
        assert commits <= 3 + (time.monotonic() - start_s) / recorder.WRITE_S
    assert sum(bool(each.picture) for each in every(history.store, "state")) == recorder.BURST


def test_a_full_disk_is_outlasted_and_loses_no_event(tmp_path, caplog):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(History(tmp_path, 8 * MIB, live=True)) as history:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
        try:
            play([20, 40], history, view=False)
            wait_for(lambda: "cannot write" in caplog.text)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert values(history.store, "state") == ["closed", "open"]


def test_a_damaged_file_is_set_aside(tmp_path, caplog):
    (tmp_path / FILE).write_bytes(b"torn" * 2000)
    assert values(keep(tmp_path, [20]), "state") == ["closed"]
    assert [path.read_bytes() for path in tmp_path.glob("damaged-*.sqlite")] == [b"torn" * 2000]
    assert "is damaged" in caplog.text


@pytest.mark.parametrize(
    ("pragma", "cause"),
    [("user_version = 2", "a later release"), ("application_id = 0", "another program")],
)
def test_a_file_that_it_does_not_know_is_left_alone(tmp_path, pragma, cause):
    keep(tmp_path, [20])
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        db.execute(f"PRAGMA {pragma}")
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(EdgeNsvmError, match=cause):
        History(tmp_path, MIB, live=True)
    assert (tmp_path / FILE).read_bytes() == before


def test_two_runs_cannot_share_a_history(tmp_path):
    with closing(History(tmp_path, MIB, live=True)), pytest.raises(EdgeNsvmError, match="another"):
        History(tmp_path, MIB, live=True)


def test_a_crowded_timeline_is_thinned_and_keeps_extremes_and_brief_states(tmp_path):
    count = Series(Key("", "", "count:car"), Kind.COUNT)
    door = Series(Key("", "", "state"), Kind.CHOICE)
    with closing(Writer(tmp_path, 8 * MIB)) as writer:
        counts = [
            (n, [(count, {7777: 99, 8888: -1, 9000: None}.get(n, n % 5))], None)
            for n in range(20_000)
        ]
        doors = [
            (n + at, [(door, label)], None)
            for n in range(0, 20_000, 20)
            for at, label in enumerate(("open", "shut"))
        ]
        writer.write(counts + doors, 0)
    (_, numbers), (_, states) = Store(tmp_path).timeline(0, 20_000)
    assert len(numbers) <= 1800 and {(7777, 99, None), (8888, -1, None)} <= set(numbers)
    open_ms = sum(b[0] - a[0] for a, b in zip(states, states[1:], strict=False) if a[1] == "open")  # noqa: RUF007
    assert len(states) < 2000 and 0 < open_ms <= 1000
