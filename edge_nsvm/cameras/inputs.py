"""Photos, folders of photos and video files, in the order given."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from edge_nsvm.cameras.capture import VideoFile
from edge_nsvm.cameras.pacing import RateLimit
from edge_nsvm.cameras.redact import redact
from edge_nsvm.cameras.source import Frame, Source
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import VIDEO_SUFFIXES, as_text, list_images
from edge_nsvm.pictures.images import decode_bytes, read_image
from edge_nsvm.pictures.levels import Levels

_log = logging.getLogger(__name__)


class Files(Source):
    """A file that cannot be read is named in the log, counted in `skipped` and passed over.

    `fps` thins videos to that many frames per second of their own time.
    """

    def __init__(
        self, inputs: Sequence[Path], *, fps: float | None = None, levels: Levels | None = None
    ) -> None:
        self._levels = levels
        self._paths = [path for given in inputs for path in _expand(given)]
        self._fps = fps
        self.skipped = 0

    def needs_bytes(self) -> int:
        """The most that reading takes, from the files' headers."""
        videos = [0]
        for path in filter(_is_video, self._paths):
            with suppress(EdgeNsvmError), closing(VideoFile(path)) as video:
                videos.append(video.needs_bytes)
        return max(videos) + images_bytes(path for path in self._paths if not _is_video(path))

    def frames(self, stopped: Callable[[], bool] = lambda: False) -> Generator[Frame, None, None]:
        for path in self._paths:
            if stopped():
                return
            try:
                if _is_video(path):
                    yield from self._video_frames(path, stopped)
                else:
                    yield Frame(read_image(path, levels=self._levels), as_text(str(path)), 0, 0.0)
            except EdgeNsvmError as error:
                _log.warning("Skipped %s", error)
                self.skipped += 1

    def _video_frames(self, path: Path, stopped: Callable[[], bool]) -> Iterator[Frame]:
        name, limit, buffer = as_text(str(path)), RateLimit(self._fps), None
        try:
            with closing(VideoFile(path)) as video:
                while not stopped():
                    index = video.grabbed
                    video.grab()
                    if limit.allows(clock_s := index * video.period_s):
                        image, buffer = video.retrieve(buffer)
                        yield Frame(image, name, index, clock_s)
        except EOFError:
            # Some containers only estimate their length, so this is no error.
            if video.grabbed < 0.9 * video.declared_frames:
                counts = video.grabbed, video.declared_frames
                _log.warning("%s: ended after %d of about %d frames", name, *counts)
        except EdgeNsvmError as error:
            raise EdgeNsvmError(f"{name}: {error}") from error


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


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
