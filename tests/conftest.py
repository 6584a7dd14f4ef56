import os

import pytest
from hypothesis import settings

from tests.support import write_photos

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the tests that are marked slow too")


def pytest_configure(config):
    """Tests leave nothing in the user's own cache."""
    os.environ.setdefault("EDGE_NSVM_CACHE", str(config.rootpath / ".pytest_cache" / "edge-nsvm"))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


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
