"""The one index of a data set's photos, in which every reader's names are looked up."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path

from edge_nsvm.pictures.folders import composed
from edge_nsvm.training.data.archives import packed_path
from edge_nsvm.training.data.part_names import is_only_a_part, part_key, part_of

_ROLE = re.compile(
    r"(?<![a-z])((jpeg)?image|img|photo|picture|label|annotation|ann|mask|gt|ground.?truth"
    r"|segmentation(class|object)?|data|dir|xml|txt|json|zip)s?(?![a-z])|^\.+$"
)
"""Words that tell what a folder holds, and not of which photos."""
_PICTURE_SUFFIX = re.compile(r"\.(jpe?g|png|bmp|tiff?|webp|hei[cf]|avif|gif|p[bgpn]m)$")


class Index:
    """A photo's places are its folders without their roles, so `labels/monday/1.txt` and
    `monday_images/1.jpg` have the same. The tables are built on first use."""

    def __init__(self, root: Path, photos: Sequence[Path], files: Sequence[Path] = ()) -> None:
        self.root, self.photos, self.files = root, photos, files
        self._folders: dict[Path, tuple[str, ...]] = {}
        self._wrapping = _common({self.folders(photo) for photo in photos})

    @cached_property
    def _at(self) -> dict[tuple[str, ...], list[Path]]:
        """By all their places in order, and then their name."""
        found = defaultdict(list)
        for photo in self.photos:
            for name in {_key(photo.name), _key(photo.stem)}:
                found[*_places(self.folders(photo)), name].append(photo)
        return found

    @cached_property
    def _within(self) -> dict[str, dict[str, set[Path]]]:
        """By any one place or their part, and then by their name. All are in the place ""."""
        found: dict[str, dict[str, set[Path]]] = defaultdict(lambda: defaultdict(set))
        for (*places, name), photos in self._at.items():
            for photo in photos:
                for place in ("", *places, "/" + part_key(self.part(photo))):
                    found[place][name].add(photo)
        return found

    def folders(self, path: Path) -> tuple[str, ...]:
        """Those on the way from the root to a file."""
        if (folder := path.parent) not in self._folders:
            way = os.path.relpath(packed_path(folder), packed_path(self.root))
            self._folders[folder] = Path(way).parts
        return self._folders[folder]

    def part(self, path: Path) -> str:
        """The name of the file's folder that is a part, or empty."""
        folders = self.folders(path)
        depth = len(_common([folders, self._wrapping]))
        names = [*filter(part_of, folders[depth:])] or [*filter(is_only_a_part, folders[:depth])]
        tests = [name for name in names if part_of(name) == "test" and is_only_a_part(name)]
        return (tests or names or [""])[0]

    def has(self, name: str) -> bool:
        """Whether any photo is called so, in any folder and case, with or without its suffix."""
        return any(key in self._within[""] for key in _keys(_steps(name)[-1]))

    def places(self, name: str, source: Path) -> tuple[str, ...]:
        """Where the file `source` says that the photo `name` is."""
        return _places([*self.folders(source), *_steps(name)[-4:-1]])

    def find(
        self, name: str, source: Path, part: str = "", spoken: Set[str] = frozenset()
    ) -> Collection[Path]:
        """The photos that `source` may mean: one, or none, or several where it is in doubt.

        `spoken` are the places that files like it speak of. A photo in one of those is not taken
        for one that was said to be elsewhere.
        """
        *folders, last = _steps(name)
        relative = Path(os.path.normpath("/".join([".", *self.folders(source), *folders]))).parts
        for key in _keys(last):
            for path in (relative, folders) if folders else (relative,):
                if found := self._at.get((*_places(path), key)):
                    found = [p for p in found if (p.parent.name,) == tuple(path[-1:])] or found
                    return [p for p in found if last in (p.name, p.stem)] or found
        said = set(self.places(name, source))
        hints = {"", *said, "/" + part_key(part or self.part(source))} - {"/"}
        needed = [self._within[place] for place in hints if place in self._within]
        for key in _keys(last) if needed else ():
            least, *more = sorted((each.get(key, set()) for each in needed), key=len)
            if len(photos := least.intersection(*more) if more else least) > 1:
                return photos
            for photo in photos:
                own = set(_places(self.folders(photo)))
                if not (said - own and (own & spoken) - said):
                    return photos
        return ()


def _common(paths: Iterable[Sequence[str]]) -> list[str]:
    levels = zip(*paths, strict=False)
    return [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]


@lru_cache(4096)
def _key(name: str) -> str:
    return composed(name).strip().casefold()


def _keys(name: str) -> tuple[str, str]:
    """A photo may have been converted since it was marked."""
    return _key(name), _PICTURE_SUFFIX.sub("", _key(name))


def _steps(name: str) -> list[str]:
    return re.split(r"[/\\]+", name.strip())


def _places(folders: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (_ROLE.sub("", _key(name)).strip(" _-.") for name in folders)))
