import shutil

import pytest

from tests.live.fakes import write_video
from tests.support import photo
from tests.web.pages import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def teach(tmp_path, photos, model_path):
    """The arguments that go on teaching a copy of the shared photos and model."""
    video = write_video(tmp_path / "camera.avi", [photo("dots", seed) for seed in range(8)])
    data = shutil.copytree(photos, tmp_path / "photos")
    model = shutil.copy(model_path, tmp_path / "model.nsvm")
    return "teach", data, "-m", model, "--profile", "fast", "--camera", video
