"""Opening the folder to teach in: its task, its photos and its model."""

from pathlib import Path

from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.models.file import load_model
from edge_nsvm.models.heads.anomaly import GOOD
from edge_nsvm.models.tasks import DEFAULT_TASK, TASKS
from edge_nsvm.training.data.editable import editable
from edge_nsvm.training.data.parts import holds_loose_photos
from edge_nsvm.training.teach.model_file import ModelFile
from edge_nsvm.training.teach.objects import ObjectStore
from edge_nsvm.training.teach.store import PhotoStore

_TASK_FILE = ".task"


def open_folder(
    data: Path, model_path: Path | None, doubtful: Path | None, task: str | None
) -> tuple[str, PhotoStore, ModelFile]:
    """The task is the one given, or else the one last given for this folder, or its model's."""
    path = model_path or DEFAULT_MODEL
    # A damaged model is refused before any folder is made.
    its_task = load_model(path).task if path.exists() else DEFAULT_TASK
    noted = data / _TASK_FILE
    chosen = task or (noted.read_text("utf-8", "replace").strip() if noted.is_file() else None)
    if chosen not in TASKS:
        chosen = its_task if model_path else DEFAULT_TASK
    store = (
        ObjectStore(data, doubtful) if chosen == "locate" else PhotoStore(editable(data), doubtful)
    )
    file = ModelFile(store, path, named=model_path is not None)
    if task:
        write_atomically(store.data / _TASK_FILE, f"{task}\n".encode())
    elif file.model and not noted.exists() and file.model.task != chosen:
        return open_folder(data, model_path, doubtful, file.model.task)
    if chosen == "anomaly" and GOOD not in (shelf.name for shelf in store.classes()):
        if holds_loose_photos(store.data):
            # Beside a `good` folder, training would take them for faults.
            raise EdgeNsvmError(f"{data}: move the good photos into {data / GOOD} first")
        store.add_class(GOOD)
    return str(chosen), store, file
