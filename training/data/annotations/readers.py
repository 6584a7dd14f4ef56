"""The table of readers, and the pairing of what they read with the photos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import composed
from edge_nsvm.training.data.annotations import (
    coco,
    create_ml,
    cvat,
    edge_impulse,
    label_studio,
    label_table,
    labelme,
    makesense,
    mark_table,
    masks,
    roboflow,
    voc,
    yolo,
)
from edge_nsvm.training.data.annotations.class_lists import ClassLists
from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.index import Index
from edge_nsvm.training.data.text import loosely, reading

Readers: TypeAlias = Mapping[str, Callable[[Document], Iterator[Entry]]]
"""A reader gives nothing for a file that is not its own, and raises ValueError for a faulty one.
A tool's own kind of a format stands before the format."""

_OF_BOTH: Readers = {
    "CVAT": cvat.read,
    "LabelMe": labelme.read,
    "Label Studio JSON": label_studio.read_tasks,
    "Label Studio CSV or JSON-MIN": label_studio.read_rows,
    "Edge Impulse": edge_impulse.read,
    "Create ML": create_ml.read,
}
OF_LABELS: Readers = {**_OF_BOTH, "a table of labels": label_table.read}
OF_MARKS: Readers = {
    **_OF_BOTH,
    "Pascal VOC": voc.read,
    "Label Studio COCO": label_studio.read_coco,
    "COCO": coco.read,
    "makesense.ai VGG": makesense.read_vgg,
    "a table of marks": mark_table.read,
    "makesense.ai CSV": makesense.read_table,
    "Roboflow Keras": roboflow.read,
    "YOLO": yolo.read,
}
OF_MASKS: Readers = {"masks": masks.read}

_log = logging.getLogger(__name__)


@dataclass
class Reading:
    index: Index
    paired: list[tuple[Path, Entry]] = field(default_factory=list)
    unpaired: list[tuple[Collection[Path], Entry]] = field(default_factory=list)
    """With the photos that each could be of: none, or several."""
    reader: dict[Path, str] = field(default_factory=dict)
    """Of each file that has one."""

    def read(
        self, readers: Readers, files: Iterable[Path], faults: list[EdgeNsvmError] | None = None
    ) -> "Reading":
        """A faulty file stops it, unless there is a list for the `faults`."""
        lists = ClassLists(self.index.files)
        entries: dict[str, list[Entry]] = defaultdict(list)
        for path in files:
            file = Document(path, self.index, lists)
            try:
                with reading(path):
                    for name, read in readers.items():
                        if found := list(read(file)):
                            self.reader[path] = name
                            entries[name] += found
                            break
            except EdgeNsvmError as error:
                if faults is None:
                    raise
                faults.append(error)
        for found in entries.values():
            spoken = {place for e in found for place in self.index.places(e.names[0], e.source)}
            for entry in found:
                part = entry.stated_part()
                tried = [self.index.find(name, entry.source, part, spoken) for name in entry.names]
                if photos := next((each for each in tried if len(each) == 1), None):
                    self.paired += [(photo, entry) for photo in photos]
                else:
                    self.unpaired.append((max(tried, key=len), entry))
        return self

    def announce(self, what: str, sources: Iterable[Path]) -> None:
        by_reader = defaultdict(list)
        for source in dict.fromkeys(sources):
            by_reader[self.reader[source]].append(source)
        for name, (first, *more) in by_reader.items():
            others = f" and {len(more)} more" if more else ""
            _log.info("Reading the %s as %s, from %s%s", what, name, first, others)


def spellings(labels: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """`Disc` and `disc` are one class, spelled as `known` has it, or else as most labels are."""
    counts = Counter(labels)
    usual = {
        loosely(name): " ".join(composed(name).split()) for name, _ in counts.most_common()[::-1]
    }
    usual |= {loosely(name): name for name in known}
    return {label: label if label in known else usual[loosely(label)] for label in counts}
