import numpy as np

from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.teach.gathering import Gatherer
from tests.live.fakes import grey
from tests.support import photo


def gather(root, frames, cap_bytes=10**6, shown=False):
    gatherer = Gatherer(root, cap_bytes)
    gatherer.note_shown("tab", gatherer.folder(zoned=False) if shown else None)
    for frame in frames:
        gatherer.store((gatherer.folder(zoned=False), View(), [frame]))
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
