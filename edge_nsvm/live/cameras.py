"""The settings of several cameras, from a file's top level and a table for each."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live.settings import OPTIONS, Settings
from edge_nsvm.outputs.addresses import pin_assignments
from edge_nsvm.outputs.home_assistant import Sensor
from edge_nsvm.zones.zone import file_name

MOST_CAMERAS = 32
_OF_THE_RUN = ("web", "memory_budget_bytes", "as_json", "changes_only")
_FOLDERS = ("history", "photos", "save_doubtful", "save_snapshots", "explain")
"""Each camera gets a folder of its own in the one that the top level names."""


def several_cameras(
    top: Mapping[str, Any], tables: Mapping[str, Mapping[str, Any]], typed: Mapping[str, Any]
) -> Settings:
    """`top` has every option, and `typed` those of the command line, which outrank the tables."""
    if "camera" in typed or any(each.get("inputs") for each in (top, typed, *tables.values())):
        raise EdgeNsvmError("with [cameras.NAME], give no files and no --camera")
    if len(tables) > MOST_CAMERAS:
        raise EdgeNsvmError(f"{len(tables)} cameras are over the limit of {MOST_CAMERAS}")
    cameras = []
    for key, table in tables.items():
        own = {name: value for name, value in table.items() if name not in typed}
        try:
            cameras.append(_camera(key, top, own, len(tables)))
        except EdgeNsvmError as error:
            raise EdgeNsvmError(f"[cameras.{key}] {error}") from error
    _refuse_shared(cameras, "name", lambda s: [Sensor.named(s.name or "").key])
    _refuse_shared(cameras, "pin", lambda s: pin_assignments(s.gpio))
    for name in ("keep", *_FOLDERS):
        flag = OPTIONS[name].flag.lstrip("-")
        _refuse_shared(cameras, flag, lambda s, name=name: filter(None, [getattr(s, name)]))  # type: ignore[misc]
    taught = [each for each in cameras if each.photos]
    _refuse_shared(taught, "model", lambda s: [s.model_path])
    _refuse_shared(taught, "zones", lambda s: filter(None, [s.zones]))
    return Settings(**top, cameras=tuple(cameras))


def _camera(key: str, top: Mapping[str, Any], own: Mapping[str, Any], count: int) -> Settings:
    if not (key.strip(". ") and key.isprintable() and len(key) <= 60):
        raise EdgeNsvmError("its name must have 1 to 60 printable characters")
    for name in own.keys() & _OF_THE_RUN:
        raise EdgeNsvmError(f"{OPTIONS[name].flag[2:]} is for all cameras. Put it at the top")
    inherited = {name: top[name] / file_name(key) for name in _FOLDERS if top[name]}
    inherited["disk_cap_bytes"] = top["disk_cap_bytes"] // count
    inherited["name"] = f"{top['name']} {key}" if top["name"] else key
    settings = Settings(**{**top, **inherited, **own}, key=key)
    if not settings.live:
        raise EdgeNsvmError('has no camera. Add one, such as camera = true or camera = "rtsp://…"')
    return settings


def _refuse_shared(
    cameras: Iterable[Settings], what: str, values_of: Callable[[Settings], Iterable[object]]
) -> None:
    owners: dict[object, Settings] = {}
    for camera in cameras:
        for value in values_of(camera):
            if (first := owners.setdefault(value, camera)) is not camera:
                raise EdgeNsvmError(
                    f"the cameras '{first.key}' and '{camera.key}' cannot share the {what} "
                    f"{value}. Give each its own"
                )
