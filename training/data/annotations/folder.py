"""The marked photos of a data set, whichever tools marked them."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.pictures.images import image_size
from edge_nsvm.training.data.annotations.class_lists import is_class_list
from edge_nsvm.training.data.annotations.document import Entry
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.data.annotations.masks import photo_name
from edge_nsvm.training.data.annotations.readers import OF_MARKS, OF_MASKS, Reading, spellings
from edge_nsvm.training.data.contents import open_set
from edge_nsvm.training.data.part_names import Split, part_of
from edge_nsvm.training.data.subsets import choose, parts_of
from edge_nsvm.training.data.text import is_text, read_text

_OVERHANG = 0.05
"""A box may pass the photo's edge by this share of the photo without a word."""
_ROUNDING = 0.015
"""Two formats give one mark within this share of the photo."""
_MOST_WARNINGS = 20
_NAME = re.compile(r"(?<![\w./-])[\w./-]+\.(?:jpe?g|png|bmp|tiff?|webp|heic)", re.IGNORECASE)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Marked:
    path: Path
    marks: tuple[Mark, ...]
    """In shares of the upright photo."""


def read_marked(data: Path, split: Split, known: Collection[str] = ()) -> list[Marked]:
    """The photos of one part, or all where there are no parts. One with no marks is a negative.

    `known` are a model's classes, whose spelling the labels then take.
    """
    given = is_text(data) and data.is_file() and not is_class_list(data)
    reading = _read(data, given)
    index = reading.index
    faults = [_why_unpaired(*each) for each in reading.unpaired]
    marks, unknown = _by_photo(reading, faults)
    parts = parts_of(index, reading.paired)
    if given:  # It speaks for its own part, and other files for the rest.
        own = {parts[photo] for photo in marks}
        parts = {p: name if len(own) > 1 else "" for p, name in parts.items() if name in own}
    else:
        _refuse_unread(reading)
    for fault in faults[:_MOST_WARNINGS]:
        _log.warning("%s", fault)
    if len(faults) > _MOST_WARNINGS:
        _log.warning("%d more annotations have such faults", len(faults) - _MOST_WARNINGS)

    chosen = [photo for photo in choose(data, parts, split) if photo not in unknown]
    if not any(map(marks.get, chosen)) and (split == "train" or (faults and not marks)):
        raise EdgeNsvmError(f"{data}: {_why_unmarked(reading, faults, any(marks.values()))}")
    wanted = set(chosen)
    reading.announce("marks", (entry.source for p, entry in reading.paired if p in wanted))
    if bare := [path for path in chosen if path not in marks]:
        # The teaching page shows such photos as waiting, until someone says "Nothing here".
        waiting = (data / ".task").exists()
        fate = "are left out" if waiting else "count as empty"
        _log.info("%d photos have no annotation and %s, such as %s", len(bare), fate, bare[0])
        chosen = [path for path in chosen if path in marks or not waiting]
    note_inputs(chosen)
    spelled = spellings((mark.label for found in marks.values() for mark in found), known)
    named = {p: [replace(m, label=spelled[m.label]) for m in marks.get(p, ())] for p in chosen}
    return [Marked(path, tuple(dict.fromkeys(named[path]))) for path in chosen]


def unmarked(data: Path) -> list[Path]:
    """The training photos that no annotation names. None are known in a set that has a fault."""
    with suppress(EdgeNsvmError):
        reading = _read(data, False)
        named = {photo for photo, entry in reading.paired if entry.marks is not None}
        parts = parts_of(reading.index, reading.paired)
        return [photo for photo in parts if photo not in named and part_of(parts[photo]) != "test"]
    return []


def _read(data: Path, given: bool) -> Reading:
    index, masks = open_set(data)
    reading = Reading(index).read(OF_MARKS, [data.absolute()] if given else index.files)
    # Masks beside boxes, as in VOC, show the same objects less exactly.
    boxed = {photo for photo, entry in reading.paired if entry.marks}
    masks = [mask for mask in masks if boxed.isdisjoint(index.find(photo_name(mask), mask))]
    return reading.read(OF_MASKS, [] if given else masks)


def _why_unpaired(photos: Collection[Path], entry: Entry) -> str:
    said = f"{entry.source}: the photo '{entry.names[-1]}'"
    if photos:
        first, second = sorted(photos)[:2]
        raise EdgeNsvmError(f"{said} could be {first} or {second}. Put the file beside its photo")
    return f"{said} is missing, so it is left out"


def _why_unmarked(reading: Reading, faults: Sequence[str], tested: bool) -> str:
    if tested:
        return "only its test photos have marks. To train on those, give their folder itself"
    if faults:
        return f"none of its marks fits a photo. The first fault: {faults[0]}"
    unread = [path.name for path in reading.index.files if path not in reading.reader]
    if unread and not reading.reader:
        return f"no reader knows {', '.join(unread[:3])}. Marks are read as {', '.join(OF_MARKS)}"
    return "no marked objects found. Give a folder with the photos and their annotations or masks"


def _refuse_unread(reading: Reading) -> None:
    """A file of an unknown format, which speaks only of photos that would count as empty."""
    index, marked = reading.index, {photo for photo, _ in reading.paired}
    for path in index.files:
        if path in reading.reader or is_class_list(path) or not is_text(path):
            continue
        names = [path.stem]
        with suppress(EdgeNsvmError):
            rest, count = re.subn(_NAME, "", text := read_text(path))
            if len(re.findall(r"[\s,;:>\[]\d", rest)) >= 2 * count:
                names += set(re.findall(_NAME, text))
        photos = {photo for name in names for photo in index.find(name, path)}
        if photos and photos.isdisjoint(marked):
            raise EdgeNsvmError(
                f"{path}: no reader knows this file, and {min(photos).name} has no other marks. "
                f"Move it away, or export it as one of: {', '.join(OF_MARKS)}"
            )


def _by_photo(reading: Reading, faults: list[str]) -> tuple[dict[Path, list[Mark]], set[Path]]:
    """Each photo's marks, and the photos whose objects are not known."""
    marks: dict[Path, list[Mark]] = defaultdict(list)
    first: dict[Path, Entry] = {}
    unknown = set()
    for photo, entry in reading.paired:
        try:
            found = list(_in_shares(entry, photo, faults))
        except EdgeNsvmError as error:
            faults.append(f"Skipped {error}")
            unknown.add(photo)
            continue
        before = marks[photo]
        if found and (other := first.setdefault(photo, entry)) is not entry:
            old, new = _centres(before), _centres(found)
            # Each class may have a table or a mask of its own.
            alike = reading.reader[other.source] == reading.reader[entry.source]
            whole = entry.is_sidecar and is_text(entry.source)
            apart = alike and other.source != entry.source and not whole
            labels = old.keys() & new.keys() if apart else old.keys() | new.keys()
            if not all(_agree(old[label], new[label]) for label in labels):
                raise EdgeNsvmError(
                    f"{photo} is marked twice, and differently: in {other.source} and in "
                    f"{entry.source}. Keep one of them"
                )
            found = [mark for mark in found if not old.get(mark.label.casefold())]
        before += found
    return dict(marks), unknown - marks.keys()


def _centres(marks: Sequence[Mark]) -> dict[str, list[tuple[float, float]]]:
    centres = defaultdict(list)
    for mark in marks:
        centres[mark.label.casefold()].append(mark.centre)
    return centres


def _agree(old: Sequence[tuple[float, float]], new: Sequence[tuple[float, float]]) -> bool:
    return len(old) == len(new) and np.allclose(np.sort(old, 0), np.sort(new, 0), 0, _ROUNDING)


def _in_shares(entry: Entry, photo: Path, faults: list[str]) -> Iterator[Mark]:
    if entry.marks is None:
        raise EdgeNsvmError(f"{photo}: {entry.source.name} says that nobody has marked it")
    own = image_size(photo)
    width, height = entry.size if min(entry.size) > 0 else own
    turned = width != height and math.isclose(width / height, own[1] / own[0], rel_tol=0.01)
    if entry.marks and turned and not math.isclose(width / height, own[0] / own[1], rel_tol=0.02):
        raise EdgeNsvmError(
            f"{photo}: it is {own[0]}×{own[1]} upright, but {entry.source.name} marks it "
            f"at {width:g}×{height:g}, on its side"
        )
    for given in entry.marks:
        edges = given.left / width, given.top / height, given.right / width, given.bottom / height
        inside = Mark(given.label, *edges).is_inside
        if not inside or min(edges) < -_OVERHANG or max(edges) > 1 + _OVERHANG:
            x, y = given.centre
            faults.append(
                f"{entry.source}: '{given.label}' at {x:g}, {y:g} lies {'partly ' * inside}outside "
                f"{photo.name} ({width:g}×{height:g}), and is {'cut' if inside else 'left out'}"
            )
        if inside:
            left, top, right, bottom = (min(max(edge, 0.0), 1.0) for edge in edges)
            yield Mark(given.label, left, top, right, bottom, given.optional)
