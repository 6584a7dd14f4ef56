"""Pairing a folder's photos with their annotations, whatever its layout."""

import csv
import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.pictures.folders import as_text, composed, walk_files
from edge_nsvm.pictures.images import image_size, is_image
from edge_nsvm.training.data.annotations import formats, masks
from edge_nsvm.training.data.annotations.marks import Entry, Mark
from edge_nsvm.training.data.archives import unpacked
from edge_nsvm.training.data.lists import read_text
from edge_nsvm.training.data.parts import Split, part_of

_READERS = {
    ".xml": formats.read_xml,
    ".json": formats.read_json,
    ".csv": formats.read_csv,
    ".tsv": formats.read_csv,
}
_OVERHANG = 0.05
"""A box may pass the photo's edge by this share of the photo without a word."""
_MOST_WARNINGS = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Marked:
    path: Path
    marks: tuple[Mark, ...]
    """In shares of the upright photo."""


class Folder:
    """The files below `data`, sorted into photos, masks and the rest."""

    def __init__(self, data: Path) -> None:
        self.root = root = unpacked(data).absolute()
        files = list(walk_files(root))
        # In MVTec's layout, the masks of `test/` lie beside it.
        if (beside := root.parent / "ground_truth").is_dir() and root.name == "test":
            self.root = root.parent
            files += walk_files(beside)
        pictures = dict.fromkeys(filter(is_image, files))
        self.others = [path for path in files if path not in pictures]
        self._by_stem: dict[str, list[Path]] = {}
        suspects = [path for path in pictures if masks.may_be_mask(self.relative(path))]
        for path in pictures.keys() - suspects:
            self._by_stem.setdefault(_key(path.stem), []).append(path)
        # A folder called `with_mask` holds photos, of which no other picture has the name.
        paired = {path.parent for path in suspects if self.find(masks.photo_names(path), path)}
        self.masks = [path for path in suspects if path.parent in paired]
        for path in set(suspects) - set(self.masks):
            self._by_stem.setdefault(_key(path.stem), []).append(path)
        self.photos = list(filter(set(pictures).difference(self.masks).__contains__, pictures))
        if not self.photos:
            raise EdgeNsvmError(f"{data}: no photos found")

    def relative(self, path: Path) -> Path:
        return path.relative_to(self.root)

    def part(self, path: Path) -> Split | None:
        return next(filter(None, map(part_of, reversed(self.relative(path).parts[:-1]))), None)

    def named(self, name: str) -> list[Path]:
        """The photos of this name in any folder, with or without its ending."""
        last = _steps(name)[-1]
        return self._by_stem.get(last) or self._by_stem.get(last.rpartition(".")[0], [])

    def find(self, names: Iterable[str], source: Path) -> Path | None:
        """Of the photos with such a name, the one whose path is most like it and like `source`."""
        for name in names:
            hints = {*_steps(name), *map(_key, source.parts)}
            part = self.part(source) or (None if source.stem in names else part_of(source.stem))
            ranked = sorted(
                (len(hints.intersection(map(_key, path.parts))), self.part(path) == part, path)
                for path in self.named(name)
                if not part or self.part(path) in (None, part)
            )
            if len(ranked) == 1 or (ranked and ranked[-1][:2] > ranked[-2][:2]):
                return ranked[-1][2]
        return None


def read_marked(data: Path, split: Split) -> list[Marked]:
    """The photos of one part, or all where there are no parts. One with no marks is a negative."""
    folder, faults = Folder(data), list[str]()
    parts = {path: folder.part(path) for path in folder.photos} | _listed_parts(folder)
    marks: dict[Path, list[Mark]] = {}
    kinds: dict[Path, str] = {}
    for entry in _entries(folder):
        if not (photo := folder.find(entry.names, entry.source)):
            faults.append(f"{entry.source}: {_why_unpaired(entry, folder)}, so it is left out")
        # Of one photo's marks in several formats, the first is enough.
        elif kinds.setdefault(photo, entry.source.suffix) == entry.source.suffix:
            if not parts[photo] and entry.source.stem not in entry.names:
                parts[photo] = part_of(entry.source.stem) or folder.part(entry.source)
            try:
                marks.setdefault(photo, []).extend(_in_shares(entry, photo, faults))
            except EdgeNsvmError as error:
                faults.append(f"Skipped {error}")
                folder.photos[:] = [path for path in folder.photos if path != photo]
    for fault in faults[:_MOST_WARNINGS]:
        _log.warning("%s", fault)
    if len(faults) > _MOST_WARNINGS:
        _log.warning("%d more annotations have such faults", len(faults) - _MOST_WARNINGS)
    if not any(marks.values()) and split == "train":
        raise EdgeNsvmError(
            f"{data}: no marked objects found. Give a folder that holds the photos and their "
            "Pascal VOC, COCO, YOLO, LabelMe, CVAT or CSV annotations, or their masks"
        )

    chosen = [path for path in folder.photos if (parts[path] or "train") == split]
    if not chosen:
        chosen = folder.photos
    elif len(chosen) < len(folder.photos):
        if split == "train" and not any(map(marks.get, chosen)):
            _log.warning("Only the test photos of %s have marked objects, so all are used", data)
            chosen = folder.photos
        else:
            _log.info("Using the %d photos of the %s part of %s", len(chosen), split, data)
    if bare := [path for path in chosen if path not in marks]:
        _log.info("%d photos have no annotation and count as empty, such as %s", len(bare), bare[0])
    note_inputs(chosen)
    return [Marked(path, tuple(dict.fromkeys(marks.get(path, ())))) for path in chosen]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a faulty annotation raises into an error that names it."""
    note_inputs([path])
    try:
        yield
    except KeyError as error:
        raise EdgeNsvmError(f"{path}: cannot read the annotations: {error} is missing") from error
    except (
        AttributeError,
        LookupError,
        OSError,
        RecursionError,
        TypeError,
        ValueError,
        csv.Error,
    ) as error:
        raise EdgeNsvmError(f"{path}: cannot read the annotations: {error}") from error


def _key(name: str) -> str:
    return composed(name).strip().casefold()


def _steps(name: str) -> list[str]:
    return re.split(r"[/\\]", _key(name))


def _why_unpaired(entry: Entry, folder: Folder) -> str:
    name = as_text(entry.names[-1])
    paths = sorted({path for each in entry.names for path in folder.named(each)})
    if not paths:
        return f"the photo '{name}' is missing"
    shown = " or ".join(as_text(str(folder.relative(path))) for path in paths[:2])
    if len(paths) == 1:
        return f"the photo '{name}' is only in another part of the set, as {shown}"
    return f"the photo '{name}' could be {shown}"


def _entries(folder: Folder) -> Iterator[Entry]:
    texts = [path for path in folder.others if _is_yolo(path, folder)]
    for path in folder.others:
        if reader := _READERS.get(path.suffix.lower()):
            with reading(path):
                yield from reader(path)
    names = _class_names(folder) if texts or folder.masks else []
    for path in texts:
        with reading(path):
            yield from formats.read_yolo(path, names)
    # VOC has each photo's mask twice, and only one of them tells the classes.
    by_class = any(path.parent.name == "SegmentationClass" for path in folder.masks)
    for path in folder.masks:
        if not (by_class and path.parent.name == "SegmentationObject"):
            with reading(path):
                yield from masks.read_mask(path, folder.relative(path), names)


def _is_yolo(path: Path, folder: Folder) -> bool:
    if path.suffix.lower() != ".txt" or path.name.lower() in formats.NAME_FILES:
        return False
    if folder.find([path.stem], path):
        return True
    # One whose photo is missing is told from notes and lists by its look.
    with reading(path), path.open("rb") as file:
        return bool(re.match(rb"\s*\d+([ \t]+[01]?\.\d+){2}", file.read(100)))


def _class_names(folder: Folder) -> Sequence[str]:
    for path in sorted(folder.others, key=lambda path: len(path.parts)):
        listed = path.name.lower() in formats.NAME_FILES or path.name == "_darknet.labels"
        if listed or path.suffix.lower() in (".names", ".yaml", ".yml"):
            with reading(path):
                if names := formats.read_names(path):
                    return names
    return []


def _listed_parts(folder: Folder) -> dict[Path, Split | None]:
    """From lists such as VOC's `ImageSets/Main/test.txt`. A photo in two is for training."""
    parts: dict[Path, Split | None] = {}
    for stems, part in ((("test", "val", "valid"), "test"), (("train", "trainval"), "train")):
        for path in folder.others:
            if path.suffix == ".txt" and path.stem in stems:
                names = read_text(path).splitlines()
                photos = filter(None, (folder.find([name], path) for name in names))
                parts |= dict.fromkeys(photos, part_of(part))
    return parts


def _in_shares(entry: Entry, photo: Path, faults: list[str]) -> Iterator[Mark]:
    own = image_size(photo)
    width, height = entry.size or own
    if entry.marks and entry.size not in (None, (1, 1)) and own[0] != own[1]:
        turned = math.isclose(width / height, own[1] / own[0], rel_tol=0.01)
        if turned and not math.isclose(width / height, own[0] / own[1], rel_tol=0.02):
            raise EdgeNsvmError(
                f"{photo}: it is {own[0]}×{own[1]} upright, but {entry.source.name} marks it "
                f"at {width:g}×{height:g}, on its side"
            )
    for given in entry.marks:
        xs, ys = (
            (given.left / width, given.right / width),
            (given.top / height, given.bottom / height),
        )
        mark = Mark.around(composed(given.label).strip() or formats.UNNAMED, xs, ys, given.optional)
        clipped = [min(max(share, 0.0), 1.0) for share in (*xs, *ys)]
        if not mark.is_inside or min(*xs, *ys) < -_OVERHANG or max(*xs, *ys) > 1 + _OVERHANG:
            x, y = given.centre
            where = "partly outside" if mark.is_inside else "outside"
            outcome = "cut to fit" if mark.is_inside else "left out"
            faults.append(
                f"{entry.source}: '{mark.label}' at {x:g}, {y:g} lies {where} {photo.name} "
                f"({width:g}×{height:g}), and is {outcome}"
            )
        if mark.is_inside:
            yield replace(
                mark, left=clipped[0], right=clipped[1], top=clipped[2], bottom=clipped[3]
            )
