"""Naming the files that are made from inputs' frames."""

import logging
from pathlib import Path

from edge_nsvm.pictures.images import is_image

_log = logging.getLogger(__name__)


class FrameNames:
    """The input's stem, with `copy` added where an earlier input had it, and a video's `frame`.

    Both are formats for a number. `made` is what the log calls the file.
    """

    def __init__(self, made: str, copy: str, frame: str) -> None:
        self._made, self._copy, self._frame = made, copy, frame
        self._stems: set[str] = set()
        self._stem = self._source = ""

    def name(self, source: str, index: int) -> str:
        """Call it once for each frame, in order."""
        if index == 0 or source != self._source:
            # Class folders often hold photos of one name. A file name has at most 255 bytes.
            stem = Path(source).stem.encode(errors="surrogateescape")[:200].decode(errors="ignore")
            self._source, self._stem, copy = source, stem, 1
            while self._stem in self._stems:
                copy += 1
                self._stem = stem + self._copy.format(copy)
            self._stems.add(self._stem)
            if copy > 1:
                _log.info("%s: its %s is named %s", source, self._made, self._stem)
        path = Path(source)
        is_photo = index == 0 and (not path.is_file() or is_image(path))
        return self._stem + ("" if is_photo else self._frame.format(index))
