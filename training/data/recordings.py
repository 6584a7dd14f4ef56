"""Which photos were taken together, told from their names, folders and EXIF data."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.pictures.images import exif_time

DATE = re.compile(
    r"(?<!\d)(20\d\d)([-_.:]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6}|\d{9})?(?!\d)"
)
"""Perhaps with the time straight after it."""
_FRAME = re.compile(r"(.+?)-\d+(?: \(.*\))?")
"""Perhaps with a zone's name after it."""


@dataclass(frozen=True)
class Origin:
    """Each is empty where it is not known."""

    day: str = ""
    clip: str = ""
    """The stem of `<stem>-<frame>.png`."""
    folder: str = ""
    """The subfolder within its class."""


def origins(paths: Sequence[Path], labels: Sequence[int]) -> list[Origin]:
    by_class: dict[int, list[Path]] = {}
    for path, label in zip(paths, labels, strict=True):
        by_class.setdefault(label, []).append(path.absolute().parent)
    roots = {label: os.path.commonpath(folders) for label, folders in by_class.items()}
    # A date further up is that of the data set, and of no photo.
    top = Path(os.path.commonpath(list(roots.values())))
    return [
        _origin(path.absolute(), top, Path(roots[label]))
        for path, label in zip(paths, labels, strict=True)
    ]


def _origin(path: Path, top: Path, class_folder: Path) -> Origin:
    dates = (DATE.search(part) for part in reversed(path.relative_to(top).parts))
    date = next(filter(None, dates), None) or DATE.search(exif_time(path))
    frame = _FRAME.fullmatch(path.stem)
    return Origin(
        day="-".join(date.group(1, 3, 4)) if date else "",
        clip=frame[1] if frame else "",
        folder="/".join(path.parent.relative_to(class_folder).parts),
    )
