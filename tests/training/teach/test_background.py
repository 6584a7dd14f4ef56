from edge_nsvm.pictures.frames import View
from edge_nsvm.training.teach.background import BackgroundTraining, Status
from edge_nsvm.training.teach.lesson import Lesson
from edge_nsvm.training.teach.model_file import ModelFile
from edge_nsvm.training.teach.store import PhotoStore
from edge_nsvm.training.teach.worker import Standby


def test_cancelled_training_saves_and_installs_nothing(photos, tmp_path):
    installed, file = [], ModelFile(PhotoStore(photos), tmp_path / "model.nsvm", named=True)
    training = BackgroundTraining(file, lambda: installed.append(1), Standby())
    training.start(Lesson(photos, "classify", View(), "fast"), "", installed.append)
    training.close()
    assert (training.status, installed, list(tmp_path.iterdir())) == (Status(), [], [])
