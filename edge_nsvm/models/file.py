"""A model as one safetensors file. docs/model-file.md describes the format."""

import json
import os
import pkgutil
import stat
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.features.settings import FeatureSettings
from edge_nsvm.models.model import Model

FORMAT_VERSION = 2
"""Each version only adds fields, whose defaults give what the earlier ones did."""
MAX_FILE_BYTES = 1 << 29

Tensors: TypeAlias = dict[str, NDArray[Any]]

# One key, because safetensors writes several in an order that changes from run to run.
_METADATA_KEY = "edge-nsvm"
_FEATURES = {
    "FastSettings": "edge_nsvm.features.fast",
    "SiftSettings": "edge_nsvm.features.sift.settings",
}


def model_bytes(model: Model) -> bytes:
    tensors: Tensors = {}
    described = _encode(model, "", tensors)
    checksum = _checksum(described, tensors)
    metadata = {"format_version": FORMAT_VERSION, "checksum": checksum, "model": described}
    return safetensors.numpy.save(tensors, {_METADATA_KEY: json.dumps(metadata)})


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
    model: Model = _decode(Model, metadata["model"], tensors)
    return model


def _checksum(described: object, tensors: Tensors) -> str:
    """Against damage, not forgery. A cryptographic hash would load 3 MiB of OpenSSL."""
    layout = {name: (array.dtype.name, array.shape) for name, array in tensors.items()}
    crc = zlib.crc32(json.dumps([described, layout], sort_keys=True).encode())
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].data, crc)
    return f"crc32:{crc:08x}"


def _encode(value: object, name: str, tensors: Tensors) -> object:
    """As JSON. An array goes into `tensors` under its path, and that name stands in its place."""
    if isinstance(value, np.ndarray):
        tensors[name] = np.ascontiguousarray(value)
        return name
    if is_dataclass(value):
        kind = {"kind": type(value).__name__} if isinstance(value, FeatureSettings) else {}
        value = kind | {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        prefix = name and f"{name}."
        return {key: _encode(part, prefix + key, tensors) for key, part in value.items()}
    if isinstance(value, tuple):
        return [_encode(part, f"{name}.{index}", tensors) for index, part in enumerate(value)]
    return value


def _decode(kind: Any, value: Any, tensors: Tensors) -> Any:
    """Follows the dataclasses' annotations. They then check their own ranges."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType and NoneType in arguments:
        return None if value is None else _decode(arguments[0], value, tensors)
    if origin is tuple:
        return tuple(_decode(arguments[0], part, tensors) for part in _decode(list, value, tensors))
    if origin is Mapping:
        return {key: _decode(arguments[1], part, tensors) for key, part in value.items()}
    if origin is not None:
        return tensors[value]
    if kind is FeatureSettings:
        name = value.pop("kind")
        kind = pkgutil.resolve_name(f"{_FEATURES[name]}:{name}")
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{key: _decode(hints[key], part, tensors) for key, part in value.items()})
    if type(value) not in ((int, float) if kind is float else (kind,)):
        raise TypeError(f"{value!r:.40} is not of type {kind.__name__}")
    return value
