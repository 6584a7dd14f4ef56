"""What a model file stores, key by key. docs/model-file.md describes it for readers.

A record lists each stored key with its type. A key that a file lacks takes its class's default,
which gives what the release that wrote the file did. No key is ever renamed or removed.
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


@dataclass(frozen=True)
class Record:
    made_by: str
    """Its class, as `module:name` under edge_nsvm, imported only for a file that has it."""
    keys: Mapping[str, Any]
    """Each is a JSON type, a list of one, a `Record`, `Kinds`, `TENSOR` or `TENSORS`."""
    nullable: tuple[str, ...] = ()


@dataclass(frozen=True)
class Kinds:
    """One of several records, whose key `kind` names its class."""

    records: tuple[Record, ...]

    def named(self, kind: str) -> Record:
        return {record.made_by.partition(":")[2]: record for record in self.records}[kind]


def _all(kind: Any, keys: str) -> dict[str, Any]:
    return dict.fromkeys(keys.split(), kind)


_VIEW = Record(
    "pictures.frames:View",
    {"crop": [float], "rotation": int, "flip": bool, "levels": [float]},
    nullable=("levels",),
)
_BLOCK = Record(
    "features.settings:Block",
    {"channel": str, "weight": float, **_all(int, "rows columns shift first_level level_limit")},
)
_PYRAMID = {"area": int, "blocks": [_BLOCK], "scales": [int]}
_FAST = Record(
    "features.fast:FastSettings", _PYRAMID | _all(int, "depth floor grain_step cast_limit")
)
_SIFT = Record(
    "features.sift.settings:SiftSettings", _PYRAMID | _all(int, "words guides shortlist least_norm")
)
_MACHINE = Record(
    "models.machine:Machine",
    {"kernel": str, **_all(TENSOR, "weights scales biases"), **_all(float, "gamma gain")},
)
_KNOWN = Record(
    "models.novelty:Known",
    {
        **_all(
            TENSOR, "slots gains centre axes shrink points residuals reaches limits strangeness"
        ),
        "least_detail": int,
        "score_weight": float,
    },
    nullable=("strangeness",),
)
_BACKBONE = Record(
    "backbone.settings:Backbone",
    {
        "name": str,
        "network": Record("backbone.settings:Network", _all(TENSOR, "graph levels")),
        **_all(TENSOR, "weights biases"),
        **_all(float, "word_share sharpness threshold unsure_share"),
        "cascade": bool,
    },
)
_NETWORK = Record("models.heads:Network", _all(TENSOR, "dilations weights biases shifts"))
_LOCATOR = Record(
    "models.heads:Locator", {"network": _NETWORK, "peaks": TENSOR, "photo_pixels": int}
)
_INSPECTOR = Record(
    "models.heads:Inspector",
    {
        "network": _NETWORK,
        **_all(TENSOR, "means gains"),
        **_all(int, "brightness knee network_weight place_weight limit margin"),
        "false_alarms": float,
    },
)
MODEL = Record(
    "models.model:Model",
    {
        "classes": [str],
        "profile": str,
        "view": _VIEW,
        "features": Kinds((_FAST, _SIFT)),
        "vocabulary": TENSORS,
        "machine": _MACHINE,
        "sharpness": float,
        "known": _KNOWN,
        "photo_counts": [int],
        "fingerprints": TENSOR,
        "validation_accuracy": float,
        "backbone": _BACKBONE,
        "head": Kinds((_LOCATOR, _INSPECTOR)),
    },
    nullable=("machine", "known", "backbone", "head"),
)


def encode(kind: Any, value: Any, tensors: Tables, path: str = "") -> Any:
    """As JSON, with the arrays put into `tensors`."""
    if value is None:
        return None
    if isinstance(kind, Kinds):
        name = type(value).__name__
        return {"kind": name} | encode(kind.named(name), value, tensors, path)
    if isinstance(kind, Record):
        return {
            key: encode(part, getattr(value, key), tensors, f"{path}.{key}".lstrip("."))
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


def decode(kind: Any, value: Any, tensors: Tables) -> Any:
    """Checks the types. The classes then check their own ranges."""
    if isinstance(kind, Kinds):
        return decode(kind.named(value.pop("kind")), value, tensors)
    if isinstance(kind, Record):
        parts = {
            key: None
            if part is None and key in kind.nullable
            else decode(kind.keys[key], part, tensors)
            for key, part in value.items()
        }
        return pkgutil.resolve_name(f"edge_nsvm.{kind.made_by}")(**parts)
    if isinstance(kind, list):
        return tuple(decode(kind[0], part, tensors) for part in decode(list, value, tensors))
    if kind == TENSORS:
        return {key: tensors[part] for key, part in value.items()}
    if kind == TENSOR:
        return tensors[value]
    if type(value) not in ((int, float) if kind is float else (kind,)):
        raise TypeError(f"{value!r:.40} is not of type {kind.__name__}")
    return value
