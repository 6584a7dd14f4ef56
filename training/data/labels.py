"""The labels that files give to whole photos."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.data.annotations.readers import Reading, spellings

NO_LABEL = ("", "unlabeled", "unlabelled")

_log = logging.getLogger(__name__)


def labels_of(reading: Reading, photos: Sequence[Path], known: Collection[str]) -> dict[Path, str]:
    """Those of `photos` that have one label. All others are named."""
    wanted = set(photos)
    pairs = [(photo, entry) for photo, entry in reading.paired if photo in wanted]
    sources = {entry.source for _, entry in pairs if entry.tags and entry.sure}
    sources = sources or {entry.source for _, entry in pairs if entry.tags}
    pairs = [(photo, entry) for photo, entry in pairs if entry.source in sources]
    spelled = spellings((tag for _, entry in pairs for tag in entry.tags), known)
    by_source: dict[tuple[Path, Path], set[str]] = defaultdict(set)
    for photo, entry in pairs:
        tags = map(spelled.__getitem__, entry.tags)
        by_source[photo, entry.source] |= {tag for tag in tags if tag.lower() not in NO_LABEL}
    labels: dict[Path, tuple[set[str], Path]] = {}
    for (photo, source), given in by_source.items():
        before, other = labels.setdefault(photo, (given, source))
        if before != given:
            raise EdgeNsvmError(
                f"{other} and {source.name} both label {photo.name}, and differently. "
                "Give the one to use in place of the folder"
            )
    reading.announce("labels", (entry.source for _, entry in pairs))
    lost = [Path(entry.names[0]) for _, entry in reading.unpaired if entry.source in sources]
    for cause, names in {
        "are listed but missing, or share their name": lost,
        "no file lists": [photo for photo in photos if photo not in labels],
        "have no label": [photo for photo in labels if not labels[photo][0]],
        "have several labels": [photo for photo in labels if len(labels[photo][0]) > 1],
    }.items():
        if names and pairs:
            _log.warning("Skipped %d photos that %s, such as %s", len(names), cause, names[0])
    return {photo: min(given) for photo, (given, _) in labels.items() if len(given) == 1}


def sorts_batches(reading: Reading, folder_of: Mapping[Path, str]) -> bool:
    """Whether the folders are batches, as `images_1`, that a file sorts into classes."""
    sure = [(photo, entry) for photo, entry in reading.paired if entry.sure and photo in folder_of]
    pairs = {(folder_of[photo], tag) for photo, entry in sure for tag in entry.tags if tag}
    folders, names = ({pair[side] for pair in pairs} for side in (0, 1))
    return not folders & names and len(pairs) > len(folders)
