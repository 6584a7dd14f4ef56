"""Taking over a changed model or zones file while frames keep coming."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import plan_memory
from edge_nsvm.live.loop import Loop
from edge_nsvm.live.models import Models
from edge_nsvm.live.settings import Settings
from edge_nsvm.live.teaching import Teaching

POLL_S = 0.5
# A model's file is read whole, and some of it is then copied.
_BYTES_PER_FILE_BYTE = 3

_Stamp = tuple[int, int, int, int] | None
_log = logging.getLogger(__name__)


class Reloader:
    """Holds a run's `models`. `poll` runs between two frames, so nothing is in use meanwhile."""

    def __init__(self, settings: Settings, teaching: Teaching | None = None) -> None:
        self.settings, self._teaching = settings, teaching
        self._stamps: dict[Path, _Stamp] = {}
        """Each file as it was when last read, or when a failed reload tried to read it."""
        self.models = self._read(self._stamp)
        self._last_seen = dict(self._stamps)
        self._polled_s = time.monotonic()
        self.asked = False
        """For a reload at the next frame, whether or not a file has changed."""

    def poll(self, loop: Loop) -> None:
        # A batch of files is judged by one model, unless the user asks for another.
        if not (self.asked or (self.settings.live and self._has_changed())):
            return
        self.asked = False
        try:
            new = self._load()
        except (EdgeNsvmError, OSError, MemoryError) as error:
            self.models.fault = f"Not reloaded, so the earlier model and zones stay in use: {error}"
            _log.warning("%s", self.models.fault)
            return
        loop.swap(new.default)
        loop.set_zones(new.zones, new.by_path)
        loop.readings.use(new.plan)
        if loop.view:
            loop.view.keep_by(new.zones_path, self.settings.model_path)
        self.close()
        self.models = new
        self._stamps = {path: self._stamps[path] for path in new.files}
        if not self._teaching:
            _log.info("Reloaded %s", ", ".join(map(str, new.files)))

    def close(self) -> None:
        self.models.close()

    def _has_changed(self) -> bool:
        """Only once the files have stood still for a poll, as one may be half written."""
        if (now_s := time.monotonic()) - self._polled_s < POLL_S:
            return False
        before, self._last_seen = self._last_seen, {path: _stamp(path) for path in self._stamps}
        self._polled_s = now_s
        return before == self._last_seen != self._stamps

    def _load(self) -> Models:
        settings, budget_bytes = self.settings, self.settings.memory_budget_bytes

        def admit(path: Path) -> None:
            if (stamp := self._stamp(path)) and budget_bytes is not None:
                plan_memory(budget_bytes, {path.name: _BYTES_PER_FILE_BYTE * stamp[0]})

        for path in self._stamps:  # A failure is told once, whichever file it is met at.
            self._stamp(path)
        new = self._read(admit)
        if budget_bytes is not None:
            zone_bytes = sum(each.needs.zone_bytes for each in settings.chosen() if each.needs)
            more_zones = max(len(new.zones) - len(self.models.zones), 0)
            needs = {"classifier": new.buffer_bytes, "zones": more_zones * zone_bytes}
            try:
                plan_memory(budget_bytes, needs)
            except EdgeNsvmError:
                new.close()
                raise
        return new

    def _read(self, before_reading: Callable[[Path], object]) -> Models:
        if not self._teaching:
            return Models(self.settings, before_reading)
        model_path, zones = self._teaching.files()
        self.settings = replace(self.settings, model_path=model_path, zones=zones)
        return Models(self.settings, before_reading, self._teaching.plan)

    def _stamp(self, path: Path) -> _Stamp:
        self._stamps[path] = stamp = _stamp(path)
        return stamp


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
