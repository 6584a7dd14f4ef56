"""The files that name the classes which YOLO's lines and masks give by number."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.training.data.text import read_text, reading

_LIST = re.compile(
    r"(_?classes|class_names|labels|labelmap)\.txt|_darknet\.labels|_classes\.csv|.*\.(names|ya?ml)"
)


def is_class_list(path: Path) -> bool:
    return bool(_LIST.fullmatch(path.name.lower()))


def read_yaml(path: Path) -> dict[str, Any]:
    """Ultralytics' file for a data set. Empty for any other file."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {}
    if not re.search(r"\b(names|kpt_shape|val)\W? *:", text := read_text(path)):
        return {}
    with needs_extra("train"):
        import yaml
    try:
        # This loader leaves every value text, so a class called `no` is not False.
        content = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise EdgeNsvmError(f"{path}: cannot read it: {' '.join(str(error).split())}") from error
    return content if isinstance(content, dict) else {}


class ClassLists:
    """A file takes the lists in the nearest folder around it, or failing that, all the others."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._in: dict[Path, list[Path]] = defaultdict(list)
        for path in filter(is_class_list, files):
            self._in[path.parent].append(path)
        self._found: dict[Path, tuple[dict[int, str], bool]] = {}

    def of(self, path: Path) -> tuple[dict[int, str], bool]:
        """The names by number, and whether keypoints follow each box."""
        if path.parent not in self._found:
            around = [self._in.get(folder, []) for folder in path.parents]
            every = (each for lists in self._in.values() for each in lists)
            names = next(filter(None, map(_agreed, around)), None) or _agreed(every)
            pose = any("kpt_shape" in read_yaml(each) for lists in around for each in lists)
            self._found[path.parent] = names, pose
        return self._found[path.parent]


def _agreed(lists: Iterable[Path]) -> dict[int, str]:
    given: dict[int, tuple[str, Path]] = {}
    for path in lists:
        with reading(path):
            for value, name in _names(path).items():
                other, source = given.setdefault(value, (name, path))
                if other.casefold() != name.casefold():
                    raise EdgeNsvmError(
                        f"{source} calls class {value} '{other}', and {path} '{name}'. "
                        "Keep one list beside each folder of labels"
                    )
    return {value: name for value, (name, _) in given.items()}


def _names(path: Path) -> dict[int, str]:
    if path.suffix.lower() in (".yaml", ".yml"):
        names = read_yaml(path).get("names") or []
        pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
        if isinstance(names, str) or not all(isinstance(name, str) for _, name in pairs):
            raise ValueError("'names' must be a list, as [nut, bolt], or a line '0: nut' for each")
        return {int(value): name for value, name in pairs}
    text = read_text(path)
    if path.suffix.lower() == ".csv":  # Roboflow's, for masks.
        return {int(n): name.strip() for n, name in re.findall(r"(?m)^(\d+),(.+)", text)}
    lines = [line.strip() for line in text.strip().splitlines()]
    # CVAT's `name:red,green,blue::`. A palette numbers them, and other masks have the colours.
    if coloured := re.findall(r"(?m)^([^:\n]+):(\d+),(\d+),(\d+)", text):
        values = (bytes(map(int, each[1:])) for each in coloured)
        keys = (rgb[0] if len(set(rgb)) == 1 else int.from_bytes(rgb) for rgb in values)
        labels = [each[0] for each in coloured]
        return dict(enumerate(labels)) | dict(zip(keys, labels, strict=True))
    if comment := next((line for line in lines if line.startswith("# ")), None):
        raise ValueError(f"each line is a class. Remove '{comment}', or the space after its #")
    return {value: name for value, name in enumerate(lines) if name}
