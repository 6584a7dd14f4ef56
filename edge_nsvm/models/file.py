"""A model as one safetensors file. docs/how-it-works.md describes the format."""

import json
import os
import stat
import zlib
from pathlib import Path

from safetensors import SafetensorError, safe_open

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.engine import _engine
from edge_nsvm.engine.tables import Tables, completed, file_bytes
from edge_nsvm.models import schema
from edge_nsvm.models.migrations import migrate
from edge_nsvm.models.model import Model
from edge_nsvm.models.tasks import TASKS

FORMAT_VERSION = _engine.FORMAT_VERSION
MAX_FILE_BYTES = 1 << 29

# One key, because safetensors writes several in an order that changes from run to run.
_METADATA_KEY = "edge-nsvm"


def model_bytes(model: Model) -> bytes:
    tensors, head = model.tables(), model.head
    described = schema.encode(schema.MODEL, model, tensors)
    keys = schema.encode(_head_record(head.task), head, tensors, head.tensor_prefix)
    described["head"] = {"task": head.task} | keys
    tensors = completed(tensors)
    checksum = _checksum(described, tensors)
    metadata = {"format_version": FORMAT_VERSION, "checksum": checksum, "model": described}
    return file_bytes(tensors, {_METADATA_KEY: json.dumps(metadata)})


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    content = model_bytes(model)
    if len(content) > MAX_FILE_BYTES:
        raise EdgeNsvmError(f"{path}: the model is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    write_atomically(Path(path), content)


def load_model(path: str | os.PathLike[str]) -> Model:
    try:
        return _load(Path(path))
    except FileNotFoundError as error:
        remedy = "Make one with `edge-nsvm train PHOTOS`, or name another with -m"
        raise EdgeNsvmError(f"{path}: there is no such model file. {remedy}") from error
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot read: {error.strerror or error}") from error
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{path}: {error}") from error
    except SafetensorError as error:
        cause = f"not an edge-nsvm model, or a truncated or damaged one ({error})"
        raise EdgeNsvmError(f"{path}: {cause}") from error
    except (
        AttributeError,
        LookupError,
        OverflowError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise EdgeNsvmError(f"{path}: the model is damaged ({error!r})") from error


def stored_version(path: Path) -> int:
    """The format version of a file that `load_model` accepts."""
    with safe_open(path, "numpy") as file:
        return int(json.loads(file.metadata()[_METADATA_KEY])["format_version"])


def _load(path: Path) -> Model:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise EdgeNsvmError("not a file, so not a model")
    if status.st_size > MAX_FILE_BYTES:
        raise EdgeNsvmError(f"over the limit of {MAX_FILE_BYTES >> 20} MiB for a model")
    # Opened here first, as safetensors reports every refusal as a missing file.
    with path.open("rb"), safe_open(path, "numpy") as file:
        text = (file.metadata() or {}).get(_METADATA_KEY)
        if text is None:
            raise EdgeNsvmError("a safetensors file, but not an edge-nsvm model")
        metadata = json.loads(text)
        if metadata["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise EdgeNsvmError(
                f"the model has format version {metadata['format_version']}, and this edge-nsvm "
                f"reads 1 to {FORMAT_VERSION}. For a newer model, upgrade edge-nsvm"
            )
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if _checksum(metadata["model"], tensors) != metadata["checksum"]:
        raise EdgeNsvmError("the checksum does not match: the file was damaged or altered")
    described = metadata["model"]
    migrate(metadata["format_version"], described, tensors)
    keys = described.pop("head")
    head = schema.decode(_head_record(keys.pop("task")), keys, tensors)
    model: Model = schema.decode(schema.MODEL, described, tensors, head=head)
    return model


def _head_record(task: str) -> schema.Record:
    return schema.Record(TASKS[task].head, TASKS[task].head_class().stored)


def _checksum(described: object, tensors: Tables) -> str:
    """Against damage, not forgery. A cryptographic hash would load 3 MiB of OpenSSL."""
    layout = {name: (array.dtype.name, array.shape) for name, array in tensors.items()}
    crc = zlib.crc32(json.dumps([described, layout], sort_keys=True).encode())
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].data, crc)
    return f"crc32:{crc:08x}"
