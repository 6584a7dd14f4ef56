from edge_nsvm.pictures.frames import View
from edge_nsvm.training.teach.background import BackgroundTraining, Status


def test_cancelled_training_saves_and_installs_nothing(photos, tmp_path):
    installed = []
    training = BackgroundTraining(photos, tmp_path / "model.nsvm", "fast", installed.append)
    training.start(View())
    training.close()
    assert (training.status, installed, list(tmp_path.iterdir())) == (Status(), [], [])
