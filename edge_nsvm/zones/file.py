"""`zones.toml`: a `[[zone]]` table for each zone, and one for each reading."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.common.toml_file import read_toml, unknown_key
from edge_nsvm.zones.readings import READERS, Plan
from edge_nsvm.zones.zone import Zone, check_zones

_KEYS = ("name", "corners", "crop", "model")


def read_zones(path: str | os.PathLike[str]) -> tuple[Zone, ...]:
    """Models' paths start at the file's folder, and are not opened."""
    return read_plan(path).zones


def read_plan(path: str | os.PathLike[str]) -> Plan:
    """The zones, lines, numbers and alerts, of which there is one at least."""
    path = Path(path)
    content = read_toml(path, '[[zone]], then name = "gate", then crop = [0.7, 0.1, 0.2, 0.3]')
    readers: dict[str, Any] = {"zone": partial(_zone, folder=path.parent), **READERS}
    try:
        for key in content.keys() - readers.keys():
            raise EdgeNsvmError(
                f"unknown key '{key}': each zone starts with the line [[zone]], and each "
                "reading with [[line]], [[number]] or [[alert]]"
            )
        plan = Plan(*(_tables(kind, content.get(kind, []), read) for kind, read in readers.items()))
        if plan == Plan():
            _check(plan.zones)
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{path}: {error}") from error
    return plan


def write_zones(zones: Sequence[Zone], path: str | os.PathLike[str]) -> None:
    """Replace the file in one step, with one that `read_zones` reads as the same zones."""
    import tomlkit  # A run only reads.

    path = Path(path)
    _check(zones)
    tables = [_table(zone, path.parent) for zone in zones]
    write_atomically(path, tomlkit.dumps({"zone": tables}).encode())


def _check(zones: Sequence[Zone]) -> None:
    if not zones:
        raise EdgeNsvmError("there are no zones. Each starts with the line [[zone]]")
    check_zones(zones)


def _tables(kind: str, tables: object, read: Callable[[dict[str, Any]], Any]) -> tuple[Any, ...]:
    if not isinstance(tables, list) or not all(type(table) is dict for table in tables):
        raise EdgeNsvmError(f"each {kind} starts with the line [[{kind}]]")
    found = []
    for number, table in enumerate(tables, 1):
        if type(table.get("name")) is int:  # Bays are often numbered.
            table["name"] = str(table["name"])
        try:
            found.append(read(table))
        except (EdgeNsvmError, OverflowError) as error:
            name = table.get("name")
            called = f" ({name[:80]!r})" if isinstance(name, str) else ""
            raise EdgeNsvmError(f"{kind} {number}{called}: {error}") from error
    return tuple(found)


def _zone(table: dict[str, Any], folder: Path) -> Zone:
    for key in table:
        if key not in _KEYS:
            raise EdgeNsvmError(unknown_key(key, _KEYS))
    if ("corners" in table) == ("crop" in table):
        raise EdgeNsvmError("it needs either corners or crop, and not both")
    name: Any = table.get("name")
    model = _model(table["model"], folder) if "model" in table else None
    if "crop" in table:
        return Zone.from_crop(name, table["crop"], model)
    return Zone(name, table["corners"], model)


def _model(written: object, folder: Path) -> Path:
    if not isinstance(written, str) or not written or "\0" in written:
        raise EdgeNsvmError('model must be a file in quotes, such as model = "bays.nsvm"')
    return folder / os.path.expanduser(written)  # noqa: PTH111 (never raises)


def _table(zone: Zone, folder: Path) -> dict[str, object]:
    values: dict[str, object] = {"name": zone.name, "corners": zone.corners}
    if zone.model:
        model, base = zone.model.absolute(), folder.absolute()
        near = model.relative_to(base) if model.is_relative_to(base) else model
        values["model"] = str(near)
    return values
