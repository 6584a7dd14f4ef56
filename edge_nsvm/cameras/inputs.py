"""Photos, folders of photos and video files, in the order given."""

import logging
import mimetypes
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from edge_nsvm.cameras.admission import Admission, Admit, OverBudget
from edge_nsvm.cameras.redact import redact
from edge_nsvm.cameras.sizes import LeastArea
from edge_nsvm.cameras.source import Frame, Source
from edge_nsvm.cameras.video import is_video, reading_bytes, video_frames
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.decode_memory import decode_bytes
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.images import is_image, read_image
from edge_nsvm.pictures.levels import Levels

_log = logging.getLogger(__name__)


class Files(Source):
    """A file that cannot be read is named in the log, counted in `skipped` and passed over.

    `fps` thins videos to that many frames per second of their own time. `least_area`, which
    photos ignore, and `admit` are as for `Camera`. `admit` is told of the dearest file at once.
    """

    def __init__(
        self,
        inputs: Sequence[Path],
        *,
        fps: float | None = None,
        levels: Levels | None = None,
        admit: Admit | None = None,
        least_area: LeastArea | None = None,
    ) -> None:
        self._paths = [path for given in inputs for path in _expand(given)]
        self._fps, self._levels, self._least_area = fps, levels, least_area
        self.skipped = 0
        self._admission = Admission()
        if admit:
            videos_bytes, photos_bytes = self._needs_bytes()
            spare_bytes = admit(videos_bytes + photos_bytes)
            self._admission = Admission(lambda needs_bytes: admit(needs_bytes + photos_bytes))
            self._admission.allow(videos_bytes, spare_bytes)

    def needs_bytes(self) -> int:
        """The most that reading takes, from the files' headers."""
        return sum(self._needs_bytes())

    def _needs_bytes(self) -> tuple[int, int]:
        videos = dict.fromkeys(filter(_is_video, self._paths))
        photos = (path for path in self._paths if path not in videos)
        return max(map(reading_bytes, videos), default=0), images_bytes(photos)

    def frames(self, stopped: Callable[[], bool] = lambda: False) -> Generator[Frame, None, None]:
        for path in self._paths:
            if stopped():
                return
            try:
                if _is_video(path):
                    yield from self._video_frames(path, stopped)
                else:
                    image = read_image(path, levels=self._levels)
                    yield Frame(image, str(path), 0, 0.0, still=True)
                    del image
            except OverBudget:
                raise
            except EdgeNsvmError as error:
                _log.warning("Skipped %s", error)
                self.skipped += 1

    def _video_frames(self, path: Path, stopped: Callable[[], bool]) -> Iterable[Frame]:
        frames = video_frames(
            path, fps=self._fps, admission=self._admission, least_area=self._least_area
        )
        with closing(frames):
            for frame in frames:
                yield frame
                if stopped():
                    return


def _is_video(path: Path) -> bool:
    """The name only says which decoder is asked first, as each takes memory to load."""
    kind = mimetypes.guess_type(f"_{path.suffix}", strict=False)[0] or ""
    if kind.startswith("video/") or not path.is_file():
        return not kind.startswith("image/")
    return not is_image(path) or (not decode_bytes(path)[0] and is_video(path))


def _expand(path: Path) -> list[Path]:
    if path.is_dir():
        if photos := list_images(path):
            return photos
        raise EdgeNsvmError(f"{path}: no photos in this folder. Videos are named one by one")
    if path.is_char_device() or (not path.exists() and (":/" in str(path) or "@" in path.parts[0])):
        raise EdgeNsvmError(f"{redact(str(path))}: not a file. For a camera or a URL use --camera")
    return [path]


def images_bytes(paths: Iterable[Path]) -> int:
    """What reading these photos in turn takes, with each kept until the next has been read."""
    most = previous = 0
    for decoding, output in map(decode_bytes, paths):
        most = max(most, previous + decoding)
        # A file may turn out to be damaged, and then the photo before it is still held.
        previous = max(previous, output)
    return most
