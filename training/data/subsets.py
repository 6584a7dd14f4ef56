"""Which photos are for training and which for testing, by all that a data set says of it."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.data.annotations.class_lists import read_yaml
from edge_nsvm.training.data.annotations.document import Entry
from edge_nsvm.training.data.index import Index
from edge_nsvm.training.data.part_names import Split, is_only_a_part, part_of, preference
from edge_nsvm.training.data.text import read_text, reading

_log = logging.getLogger(__name__)


def parts_of(
    index: Index, entries: Sequence[tuple[Path, Entry]], by_folder: bool = True
) -> dict[Path, str]:
    """The name of each photo's part, or empty. One that is in both kinds is for testing."""
    groups: dict[str, set[Path]] = defaultdict(set)
    alone = len({entry.source for _, entry in entries}) == 1
    for photo, entry in entries:
        # A lone file may be named after a project, such as `labels_test-rig.csv`.
        name = entry.stated_part(plainly=alone or not by_folder)
        groups[name or (index.part(entry.source) if by_folder else "")].add(photo)
    for name, photos in _lists(index):
        groups[name].update(photos)
    parts = {photo: index.part(photo) if by_folder else "" for photo in index.photos}
    taught = set().union(*(groups[name] for name in groups if part_of(name) == "train"))
    for name in sorted(filter(part_of, groups), key=preference):
        # Ultralytics demands a `val`, so people give it the training photos.
        if part_of(name) == "train" or not (taught and taught <= groups[name]):
            parts |= {photo: name for photo in groups[name] if part_of(parts[photo]) != "test"}
    return parts


def choose(data: Path, parts: Mapping[Path, str], split: Split) -> list[Path]:
    """The photos of `split`. Those of no part are for training. With no test part, all are."""
    chosen = [photo for photo, name in parts.items() if (part_of(name) or "train") == split]
    if parts and not chosen and split == "train":
        photo, name = next(iter(parts.items()))
        raise EdgeNsvmError(
            f"{data}: it has only test photos, such as {photo.name} of '{name}'. "
            "To train on them all the same, give that folder or file itself"
        )
    if 0 < len(chosen) < len(parts):
        _log.info("Using the %d photos of the %s part of %s", len(chosen), split, data)
    return chosen or list(parts)


def _lists(index: Index) -> Iterator[tuple[str, Iterable[Path]]]:
    """Such as VOC's `ImageSets/Main/val.txt`, Food-101's `meta/test.txt` and `data.yaml`."""
    for path in (path for path in index.files if ".." not in index.folders(path)):
        if path.suffix.lower() == ".txt" and part_of(path.stem) and not index.has(path.stem):
            # Notes such as `training log.txt` need not be readable.
            with suppress(*[] if is_only_a_part(path.stem) else [EdgeNsvmError]):
                yield path.stem, list(_listed(index, path, path.stem))
        for part, places in read_yaml(path).items():
            for place in [places] if isinstance(places, str) else places:
                if is_only_a_part(part) and isinstance(place, str):
                    yield part, _below(index, path.parent, Path(place.replace("\\", "/")), part)


def _below(index: Index, home: Path, place: Path, part: str) -> Iterable[Path]:
    """`place` may start with another machine's folders, or with Roboflow's `../`."""
    steps = [step for step in place.parts if step not in ("/", "..")]
    # Of `day 2/images`, the last step alone says nothing.
    for start in range(max(len(steps) - (steps[-1:] == ["images"]), bool(steps))):
        with reading(path := home.joinpath(*steps[start:])):
            if path.is_dir():
                return [photo for photo in index.photos if photo.is_relative_to(path)]
            if path.is_file():
                return _listed(index, path, part)
    return ()


def _listed(index: Index, path: Path, part: str) -> Iterator[Path]:
    for line in filter(str.strip, read_text(path).splitlines()):
        found = index.find(line, path, part)
        if not found and is_only_a_part(part):  # A label or a mask may follow the name.
            found = index.find(line.split()[0], path, part)
        if len(found) > 1 and part_of(part) == "test":
            raise EdgeNsvmError(f"{path}: several photos are called '{line}'. Add its folder")
        yield from found if len(found) == 1 else ()
