"""What a model file stores, key by key. docs/how-it-works.md describes it for readers.

A record lists each stored key with its type. A key that a file lacks takes its class's default,
which gives what the release that wrote the file did. One that moves needs a migration.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_nsvm.engine.tables import Tables

TENSOR = "tensor"
"""The JSON holds its name, which is its path among the keys."""
TENSORS = "tensors by name"
_FIELDS = {
    "grain_step": "lbp_step",
    "sharpness": "inverse_temperature",
    "strangeness": "outlier_axis",
}
"""The stored keys whose fields have another name."""


@dataclass(frozen=True)
class Record:
    made_by: str
    """Its class, as `module:name`, imported only for a file that has it."""
    keys: Mapping[str, Any]
    """Each is a JSON type, a list of one, a `Record`, `Kinds`, `Maybe`, `TENSOR` or `TENSORS`."""


@dataclass(frozen=True)
class Maybe:
    """That type, or null."""

    kind: Any


@dataclass(frozen=True)
class Kinds:
    """One of several records, whose key `kind` names its class."""

    records: tuple[Record, ...]

    def named(self, kind: str) -> Record:
        return {record.made_by.partition(":")[2]: record for record in self.records}[kind]


def by_stored_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    keys = {field: key for key, field in _FIELDS.items()}
    return {keys.get(field, field): value for field, value in fields.items()}


def all_of(kind: Any, keys: str) -> dict[str, Any]:
    return dict.fromkeys(keys.split(), kind)


_VIEW = Record(
    "edge_nsvm.pictures.frames:View",
    {"crop": [float], "rotation": int, "flip": bool, "levels": Maybe([float])},
)
_BLOCK = Record(
    "edge_nsvm.features.settings:Block",
    {"channel": str, "weight": float, **all_of(int, "rows columns shift first_level level_limit")},
)
_PYRAMID = {"area": int, "blocks": [_BLOCK], "scales": [int]}
_FAST = Record(
    "edge_nsvm.features.fast:FastSettings",
    _PYRAMID | all_of(int, "depth floor grain_step cast_limit"),
)
_SIFT = Record(
    "edge_nsvm.features.sift.settings:SiftSettings",
    _PYRAMID | all_of(int, "words guides shortlist least_norm"),
)
MODEL = Record(
    "edge_nsvm.models.model:Model",
    {
        "classes": [str],
        "profile": str,
        "view": _VIEW,
        "features": Kinds((_FAST, _SIFT)),
        "photo_counts": [int],
        "fingerprints": TENSOR,
        "validation_accuracy": float,
        "reference": Maybe(TENSOR),
        "blank_greys": Maybe([int]),
    },
)
"""All but the head, which lists its own keys."""


def encode(kind: Any, value: Any, tensors: Tables, path: str = "") -> Any:
    """As JSON, with the arrays put into `tensors`."""
    if isinstance(kind, Maybe):
        return None if value is None else encode(kind.kind, value, tensors, path)
    if isinstance(kind, Kinds):
        name = type(value).__name__
        return {"kind": name} | encode(kind.named(name), value, tensors, path)
    if isinstance(kind, Record):
        return {
            key: encode(
                part, getattr(value, _FIELDS.get(key, key)), tensors, f"{path}.{key}".lstrip(".")
            )
            for key, part in kind.keys.items()
        }
    if isinstance(kind, list):
        return [encode(kind[0], part, tensors, f"{path}.{i}") for i, part in enumerate(value)]
    if kind == TENSORS:
        return {key: encode(TENSOR, part, tensors, f"{path}.{key}") for key, part in value.items()}
    if kind == TENSOR:
        tensors[path] = np.ascontiguousarray(value)
        return path
    return kind(value)


def decode(kind: Any, value: Any, tensors: Tables, **given: Any) -> Any:
    """Checks the types. The classes then check their own ranges. `given` fields are not stored."""
    if isinstance(kind, Maybe):
        return None if value is None else decode(kind.kind, value, tensors)
    if isinstance(kind, Kinds):
        return decode(kind.named(value.pop("kind")), value, tensors)
    if isinstance(kind, Record):
        parts = {
            _FIELDS.get(key, key): decode(kind.keys[key], part, tensors)
            for key, part in value.items()
        }
        return pkgutil.resolve_name(kind.made_by)(**parts, **given)
    if isinstance(kind, list):
        return tuple(decode(kind[0], part, tensors) for part in decode(list, value, tensors))
    if kind == TENSORS:
        return {key: tensors[part] for key, part in value.items()}
    if kind == TENSOR:
        return tensors[value]
    if type(value) not in ((int, float) if kind is float else (kind,)):
        raise TypeError(f"{value!r:.40} is not of type {kind.__name__}")
    return value
