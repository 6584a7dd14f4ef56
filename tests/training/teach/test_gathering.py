import time
from types import SimpleNamespace

import numpy as np

from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.teach.gathering import FLICKERING, Gatherer
from tests.live.fakes import grey
from tests.support import photo
from tests.web.pages import wait_for


def gather(root, frames, cap_bytes=10**6, shown=False):
    gatherer = Gatherer(root, cap_bytes)
    gatherer.note_shown("tab", gatherer.folder(zoned=False) if shown else None)
    for frame in frames:
        gatherer.store((gatherer.folder(zoned=False), View(), [(frame, False)]))
    gatherer.close()
    return list_images(root)


def test_a_still_scene_is_gathered_once_also_after_a_restart(tmp_path):
    assert len(gather(tmp_path, [grey(40)] * 5 + [grey(200)])) == 2
    assert len(gather(tmp_path, [grey(40), grey(120)])) == 3


def test_gathering_keeps_under_its_cap_and_deletes_no_upload(tmp_path):
    upload = tmp_path / "frames" / "uploads" / "mine.jpg"
    upload.parent.mkdir(parents=True)
    upload.write_bytes(bytes(10**5))
    # The first picture is the smallest, so the number of pictures alone would not keep the cap.
    frames = [np.zeros((120, 160, 3), np.uint8), *(photo("dots", seed) for seed in range(20))]
    kept = gather(tmp_path, frames, 60_000)
    assert upload in kept and len(kept) > 2
    assert sum(path.stat().st_size for path in kept if path != upload) <= 60_000


def test_nothing_pushes_out_the_pictures_that_a_tab_shows(tmp_path):
    on_screen, others = gather(tmp_path, [grey(40), grey(50)], 9000), [grey(200), grey(120)]
    assert gather(tmp_path, others, 9000, shown=True) == on_screen
    assert not set(on_screen) <= set(gather(tmp_path, others, 9000))


def test_a_label_that_changes_and_changes_back_marks_its_picture(tmp_path):
    gather(tmp_path, [grey(40)])
    gatherer = Gatherer(tmp_path, 10**6)

    def names_after(*labels):
        gatherer.pause(60)
        for time_s, label in labels:
            gatherer.pause(0 if label is labels[-1][1] and time_s == labels[-1][0] else 60)
            record = SimpleNamespace(
                result=SimpleNamespace(label=label),
                subject=None,
                zone=None,
                corners=None,
                time_s=time_s,
            )
            gatherer.offer(grey(40), [record], False, View())
        return [FLICKERING in path.name for path in list_images(tmp_path)]

    assert names_after((0, "open"), (1, "shut"), (60, "open")) == [False]
    names_after((100, "shut"), (101, "open"))
    wait_for(lambda: [FLICKERING in path.name for path in list_images(tmp_path)] == [True])
    gatherer.close()


def test_a_full_sample_makes_room_for_each_new_day(tmp_path, monkeypatch):
    extremes = [grey(level) for level in range(0, 256, 12)]
    yesterday = gather(tmp_path, extremes, 60_000)
    assert gather(tmp_path, [grey(6)], 60_000) == yesterday
    monkeypatch.setattr(time, "strftime", lambda _: "2099-01-01")
    today = gather(tmp_path, [grey(6)], 60_000)
    assert len(set(today) - set(yesterday)) == 1 and len(today) > len(yesterday) / 2
