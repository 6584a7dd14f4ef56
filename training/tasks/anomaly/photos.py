"""Sorting a folder's photos into good and bad ones."""

import re
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.common.files import note_inputs
from edge_nsvm.training.data.annotations.folder import Folder
from edge_nsvm.training.data.annotations.masks import photo_names
from edge_nsvm.training.data.parts import Split

_GOOD = re.compile(
    r"good|ok|okay|normal|pass(ed)?|no[ _-]?(anomaly|defects?)|(defect[ _-]?)?free", re.IGNORECASE
)
_BAD = re.compile(
    r"bad|ng|nok|not[ _-]?ok|anomal(y|ous|ies)|abnormal|defect(s|ive)?|fail(ed)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Parts:
    good: list[Path]
    bad: list[Path]
    masks: dict[Path, Path]
    """For the bad photos that have one."""


def read_parts(data: Path, split: Split) -> Parts:
    """Beside a folder called `good`, all others hold bad photos. Without one, all are good but
    for those in a folder called `bad` or the like."""
    folder = Folder(data)
    photos = [path for path in folder.photos if (folder.part(path) or "train") == split]
    photos = photos or folder.photos
    note_inputs(photos)

    def lies_in(names: re.Pattern[str], path: Path) -> bool:
        # A folder that is given to learn from holds good photos, whatever it is called.
        own = [folder.root.name] if split == "test" else []
        return any(map(names.fullmatch, (*own, *folder.relative(path).parts[:-1])))

    good = [path for path in photos if lies_in(_GOOD, path)]
    good = good or [path for path in photos if not lies_in(_BAD, path)]
    bad = list(filter(set(photos).difference(good).__contains__, photos))
    masks = {folder.find(photo_names(mask), mask): mask for mask in folder.masks}
    return Parts(good, bad, {path: masks[path] for path in bad if path in masks})
