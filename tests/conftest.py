import pytest
from hypothesis import settings

from tests.support import write_photos

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Eight made-up photos of each of `PATTERNS`. Tests must not change them."""
    return write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def model_path(photos, tmp_path_factory):
    """A `balanced` model of `photos`."""
    from edge_nsvm.models.file import save_model
    from edge_nsvm.training import train

    path = tmp_path_factory.mktemp("model") / "model.nsvm"
    save_model(train(photos).model, path)
    return path
