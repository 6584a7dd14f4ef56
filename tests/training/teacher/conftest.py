import pytest


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """Each test starts with no embeddings, and leaves none in the user's cache."""
    folder = tmp_path / "cache"
    path = folder / "embeddings.sqlite"
    monkeypatch.setattr("edge_nsvm.training.teacher.cache.cache_path", lambda: path)
    return folder
