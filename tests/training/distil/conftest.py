import pytest


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """Each test starts with no embeddings, and leaves none in the user's cache."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("EDGE_NSVM_CACHE", str(folder))
    return folder
