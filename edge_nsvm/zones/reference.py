"""The file that keeps a view's reference: `zones.reference`, beside `zones.toml`."""

import logging
import os
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from edge_nsvm.common.checks import require_array
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import state_folder, write_atomically
from edge_nsvm.engine._engine import REFERENCE_BYTES
from edge_nsvm.engine.tables import Tables
from edge_nsvm.inference.view import Reference, shared_reference
from edge_nsvm.pictures.frames import Image
from edge_nsvm.zones.zone import Zone

_VERSION = 1
_MAX_BYTES = 1 << 20
_SHARING = 0.5
"""Of the frames that zones were drawn for. The others may be of the night, or of a covered lens."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kept:
    reference: Reference
    recent: Reference | None = None
    """As a `Follower` has it."""
    places: frozenset[int] = frozenset()
    """Those of the zones that were drawn on it."""

    def fits(self, zones: Sequence[Zone]) -> bool:
        """Zones that were redrawn lie on today's picture, and following would move them twice."""
        places = places_of(zones)
        return 2 * len(places & self.places) >= min(len(places), len(self.places))


class ReferenceFile:
    """Where one view's reference is kept: at `path`, or if that cannot be written, as user state.

    `owner` names that copy, together with the content of `path`, so a new file there ends its use.
    """

    def __init__(self, path: Path | None, owner: object) -> None:
        self.path, self._owner = path, owner

    @classmethod
    def beside(cls, zones_path: str | os.PathLike[str]) -> "ReferenceFile":
        return cls(reference_path(zones_path), Path(zones_path).absolute())

    def read(self, zones: Sequence[Zone] = ()) -> Kept | None:
        """None where there is none, or with a warning, where it is damaged or of other zones."""
        path = next((each for each in (self._copy(), self.path) if each and _stamp(each)), None)
        if path is None:
            return None
        try:
            kept = _parse(_content(path))
        except (EdgeNsvmError, OSError, SafetensorError, LookupError, TypeError) as error:
            _log.warning("%s: not used, as it is unreadable or damaged (%s)", path, error)
            return None
        if not kept.fits(zones):
            _log.warning("%s: not used, as most of the zones have been redrawn since", path)
            return None
        return kept

    def write(self, kept: Kept) -> None:
        """Where neither place can be written, it warns."""
        tensors: Tables = {
            "version": np.array([_VERSION], np.int32),
            "reference": kept.reference,
            "zones": np.array(sorted(kept.places), np.uint32),
        }
        content = safetensors.numpy.save(
            tensors | ({} if kept.recent is None else {"recent": kept.recent})
        )
        copy = self._copy()
        if self.path:
            with suppress(EdgeNsvmError):
                write_atomically(self.path, content)
                with suppress(OSError):
                    copy.unlink()
                return
        with suppress(OSError):
            copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_atomically(copy, content)
        except EdgeNsvmError as error:
            _log.warning("The view's reference lasts only for this run: %s", error)

    def remove(self) -> None:
        for path in filter(None, (self._copy(), self.path)):
            with suppress(OSError):
                path.unlink()

    def stamp(self) -> object:
        """It changes when another program writes the file."""
        return self.path and _stamp(self.path)

    def _copy(self) -> Path:
        key = zlib.crc32(ascii(self._owner).encode())
        with suppress(OSError):
            key = zlib.crc32(_content(self.path), key) if self.path else key
        return state_folder() / f"{key:08x}.reference"


def reference_path(zones_path: str | os.PathLike[str]) -> Path:
    path = Path(zones_path)
    return path.with_name(f"{path.name.removesuffix('.toml')}.reference")


def write_reference(
    zones_path: str | os.PathLike[str], zones: Sequence[Zone], images: Iterable[Image]
) -> Reference | None:
    """Keep the scene of the frames on which `zones` were drawn. None if they share no scene."""
    reference = shared_reference(images, _SHARING)
    if reference is not None:
        ReferenceFile.beside(zones_path).write(Kept(reference, places=places_of(zones)))
    return reference


def places_of(zones: Sequence[Zone]) -> frozenset[int]:
    """A number for each zone's place, whatever its name, to a thousandth of the frame."""
    places = (np.rint(1e3 * np.array(zone.corners)).astype("<i4") for zone in zones)
    return frozenset(zlib.crc32(place.tobytes()) for place in places)


def _parse(content: bytes) -> Kept:
    tensors = safetensors.numpy.load(content)
    if tensors["version"].tolist() != [_VERSION]:
        raise EdgeNsvmError("it is of a newer edge-nsvm")
    for name in tensors.keys() & {"reference", "recent"}:
        require_array(name, tensors[name], np.uint8, (REFERENCE_BYTES,))
    return Kept(tensors["reference"], tensors.get("recent"), frozenset(tensors["zones"].tolist()))


def _content(path: Path) -> bytes:
    if not path.is_file():  # A pipe would be waited on.
        raise FileNotFoundError("not a file")
    with path.open("rb") as file:
        return file.read(_MAX_BYTES)


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := path.stat()).st_ino, status.st_mtime_ns
    return None
