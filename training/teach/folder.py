"""Opening the folder to teach in: its task, its photos, its zones and its model."""

import os
from pathlib import Path

from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.common.files import write_atomically
from edge_nsvm.models.file import load_model
from edge_nsvm.models.tasks import DEFAULT_TASK, TASKS
from edge_nsvm.training.teach.model_file import ModelFile
from edge_nsvm.training.teach.page import Page, find_page
from edge_nsvm.training.teach.store import PhotoStore

_TASK_FILE, _ZONES_FILE = ".task", ".zones"


def open_folder(
    data: Path, model_path: Path | None, doubtful: Path | None, task: str | None
) -> tuple[str, Page, PhotoStore, ModelFile]:
    """The task is the one given, or else the one last given for this folder, or its model's."""
    path = model_path or DEFAULT_MODEL
    # A damaged model is refused before any folder is made.
    its_task = load_model(path).task if path.exists() else DEFAULT_TASK
    chosen = task or _noted(data / _TASK_FILE).strip()
    if not (settled := chosen in TASKS):
        chosen = its_task if model_path else DEFAULT_TASK
    page = find_page(chosen)
    store = page.open(data, doubtful)
    file = ModelFile(store, path, named=model_path is not None)
    if not settled and file.model and file.model.task != chosen:
        return open_folder(data, model_path, doubtful, file.model.task)
    if task or chosen != DEFAULT_TASK:
        write_atomically(store.data / _TASK_FILE, f"{chosen}\n".encode())
    return chosen, page, store, file


def zones_path(data: Path, given: Path | None) -> Path:
    """The one given, or else the one last given for this folder."""
    if given:
        noted = os.path.relpath(given.absolute(), data.resolve())
        write_atomically(data / _ZONES_FILE, os.fsencode(noted))
        return given
    if noted := _noted(data / _ZONES_FILE):
        path = Path(os.path.relpath(data.resolve() / noted))
        if path.exists():
            return path
    return data / "zones.toml"


def _noted(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""
