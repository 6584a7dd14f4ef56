import shutil

from edge_nsvm.common.progress import silent
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.distil.footage import find_footage
from edge_nsvm.training.teach.history import ANYONE
from edge_nsvm.training.teach.intake import Intake
from edge_nsvm.training.teach.store import PhotoStore
from tests.live.fakes import grey, write_video
from tests.support import write_photos


def test_footage_comes_in_whatever_its_names_and_stays_out_once_it_is_sorted(tmp_path):
    data = write_photos(tmp_path / "photos", ("dots",), count=3)
    footage = write_photos(tmp_path / "footage", ("dots",), count=3, first_seed=50)
    for number in range(3):
        (footage / "dots" / f"{50 + number}.png").rename(footage / f"{number}.png")
    shutil.copy(data / "dots" / "0.png", footage / "labelled.png")
    write_video(footage / "clip.avi", [grey(level) for level in (0, 30, 250)])

    def restart(view):
        store = PhotoStore(data)
        Intake(find_footage([footage]), (), None, view, store.unlabelled_folder, store.decided())(
            silent
        )
        return store, {path.name: key for key, path in store.unlabelled().photos.items()}

    store, keys = restart(View())
    assert set(keys) == {f"{stem}{n}.png" for stem in ("", "clip-") for n in range(3)}
    dots = store.classes()[0].key
    store.sort_unlabelled({keys["0.png"]: "", keys["clip-1.png"]: "", keys["1.png"]: dots}, ANYONE)
    store.empty_trash()
    assert set(restart(View(rotation=90))[1]) == {"2.png", "clip-0.png", "clip-2.png"}
