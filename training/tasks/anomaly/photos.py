"""Sorting a data set's photos into good and bad ones, by the names of their folders."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.pictures.folders import list_folders
from edge_nsvm.training.data.annotations.masks import photo_name
from edge_nsvm.training.data.annotations.readers import OF_LABELS, Reading
from edge_nsvm.training.data.contents import open_set
from edge_nsvm.training.data.index import Index
from edge_nsvm.training.data.named_photos import labels_in_names
from edge_nsvm.training.data.part_names import Split, is_only_a_part, part_of, words_of
from edge_nsvm.training.data.recordings import DATE
from edge_nsvm.training.data.subsets import choose, parts_of

_GOOD = re.compile(r"good|ok|okay|normal|pass(ed)?")
_BAD = re.compile(r"bad|ng|nok|ko|anomal\w+|abnormal|def|defect\w*|fail\w*|fault\w*|reject\w*")
_DEFECT = re.compile(r"broken|(crack|damage|scratch|dent|stain)(e?[sd])?")
_NOT = re.compile(r"no|non|not|without|free")
_FILLER = re.compile(r"(part|image|img|photo|picture|sample|item|dir|folder|data|set)s?")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parts:
    good: list[Path]
    bad: list[Path]
    masks: dict[Path, Path]
    """For the bad photos that have one."""


def read_parts(data: Path, split: Split) -> Parts:
    """Beside a folder called `good` or the like, all others hold bad photos. Without one, there
    must be only one folder that could be it."""
    index, mask_files = open_set(data)
    reading = Reading(index).read(OF_LABELS, [p for p in index.files if not index.has(p.stem)], [])
    labels = labels_in_names(index.photos, True)
    labels = labels if any(_verdict(name)[1] for name in set(labels.values())) else {}
    labels |= {photo: entry.tags[0] for photo, entry in reading.paired if entry.sure and entry.tags}
    names = _names(index, labels)
    parts = parts_of(index, reading.paired)
    # anomalib's `normal_test_dir` is tested together with `abnormal_dir`.
    tests = {_said(names[photo])[0] for photo in parts if part_of(parts[photo]) == "test"}
    if tests == {True}:
        parts |= {p: "test" for p in parts if not parts[p] and _said(names[p])[0] is False}
    photos = choose(data, parts, split)
    masks = _masks(index, mask_files)
    verdicts = _sort(index.root, {names[photo] for photo in photos}, split)
    good = [photo for photo in photos if verdicts[names[photo]]]
    bad = [photo for photo in photos if not verdicts[names[photo]]]
    places = [_listed([n for n in verdicts if verdicts[n] == kind]) for kind in (True, False)]
    _log.info("Reading %d good photos%s, and %d bad%s", len(good), places[0], len(bad), places[1])
    note_inputs(photos)
    return Parts(good, bad, {photo: masks[photo] for photo in bad if photo in masks})


def _names(index: Index, labels: Mapping[Path, str]) -> dict[Path, tuple[str, ...]]:
    """Each photo's folders, but for parts and days. A label counts where they say nothing."""
    names = {}
    for photo in index.photos:
        folders = [n for n in index.folders(photo) if not (is_only_a_part(n) or DATE.fullmatch(n))]
        by_label = photo in labels and not _said(folders)[1]
        names[photo] = (labels[photo],) if by_label else tuple(folders)
    # A wrapping such as `anomaly-project/` says nothing, unless the photos lie directly in it.
    while len({each[:1] for each in names.values()}) == 1 and min(map(len, names.values())) > 1:
        good, plain = _verdict(min(names.values())[0])
        if plain and (good or not any(_said(each[1:])[0] for each in set(names.values()))):
            break
        names = {photo: each[1:] for photo, each in names.items()}
    return names


def _sort(root: Path, groups: set[tuple[str, ...]], split: Split) -> dict[tuple[str, ...], bool]:
    """Whether each group of photos is good."""
    said = {group: _said(group) for group in sorted(groups)}
    own = _verdict(root.name)
    # Where one is plainly good, `almost good` is not. It may be empty yet, as `teach` makes it.
    if (True, True) in said.values() or (() not in said and _has_good(root, True)):
        return {group: verdict == (True, True) for group, verdict in said.items()}
    if own == (True, True):
        return {group: verdict != (False, True) for group, verdict in said.items()}
    if any(good for good, _ in said.values()):
        return {group: bool(good) for group, (good, _) in said.items()}
    unnamed = [group for group, (good, _) in said.items() if good is None]
    # A folder that is given to learn from holds good photos, whatever it is called.
    beside_good = not part_of(root.name) and unnamed == [()] and _has_good(root.parent, False)
    if split == "test" and (
        own == (False, True) or beside_good or (own[0] is False and () in said)
    ):
        return dict.fromkeys(said, False)
    if len(unnamed) > 1 or (any(unnamed) and (False, False) in said.values()):
        raise EdgeNsvmError(
            f"{root}: cannot tell which are the good photos, of those{_listed(list(said))}. "
            "Name their folder 'good', or move all such folders into one of that name"
        )
    return {group: group in unnamed for group in said}


def _has_good(folder: Path, plainly: bool) -> bool:
    verdicts = (_verdict(path.name) for path in list_folders(folder))
    return any(good and (plain or not plainly) for good, plain in verdicts)


def _said(names: Sequence[str]) -> tuple[bool | None, bool]:
    """The verdict of the innermost plain name, or else of the innermost that has one."""
    verdicts = [each for each in map(_verdict, reversed(names)) if each[0] is not None]
    return max(verdicts, key=lambda each: each[1], default=(None, False))


@lru_cache(1024)
def _verdict(name: str) -> tuple[bool | None, bool]:
    """Whether the name means good, bad or neither, and whether it plainly says no more."""
    spaced = re.sub(r"(?i)\b(non?|not)(?=ok|good|def|anomal)|(?<=defect)(?=free)", r"\1 ", name)
    words = [w for w in words_of(spaced) if not (_FILLER.fullmatch(w) or part_of(w))]
    good, bad, defect, negated = (
        sum(bool(kind.fullmatch(word)) for word in words) for kind in (_GOOD, _BAD, _DEFECT, _NOT)
    )
    if words == ["free"]:  # Of defects.
        return True, True
    if bool(good) == bool(bad + defect):
        return None, False
    return bool(good) != bool(negated), good + bad + negated == len(words)


def _listed(groups: Sequence[tuple[str, ...]]) -> str:
    names = [f"'{'/'.join(group) or '.'}'" for group in groups]
    return f" in {', '.join(names[:6])}{' and more' * (len(names) > 6)}" if any(groups) else ""


def _masks(index: Index, masks: Sequence[Path]) -> dict[Path, Path]:
    """MVTec's `ground_truth` is of the test photos."""
    found: dict[Path, Path] = {}
    for mask in masks:
        photos = index.find(name := photo_name(mask), mask)
        photos = photos if len(photos) < 2 else index.find(name, mask, "test")
        found |= dict.fromkeys(photos, mask) if len(photos) == 1 else {}
    return found
