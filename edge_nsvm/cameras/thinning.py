"""Which packets to decode, so as to have `fps` frames a second and few others."""

import math
from typing import Generic, TypeVar

from edge_nsvm.cameras.pacing import RateLimit

_Packet = TypeVar("_Packet")

_JITTER = 1.2
"""A key frame may take this many times its usual interval to come, and a verdict its period."""
_NEARLY = 0.05
"""Of the period. A key frame that is no earlier than this counts as on time."""


class Thinning(Generic[_Packet]):
    """Holds packets back where a key frame is expected before the next frame is due.

    That key frame makes them needless. If it fails to come, they are decoded after all. Where key
    frames leave no long gap, the one that is nearest to the due time is taken, and no other frame.
    """

    def __init__(self, fps: float, intra_only: bool) -> None:
        self._limit, self._period_s, self._intra_only = RateLimit(fps), 1 / fps, intra_only
        self._held: list[tuple[_Packet, float]] = []
        self._held_bytes = 0
        self._key_s: float | None = None
        self._interval_s = self._early_s = 0.0
        self._decoded_s = -math.inf

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def is_due(self, clock_s: float) -> bool:
        return clock_s >= self._limit.due_s - self._early_s - 1e-9

    def takes(self, clock_s: float) -> bool:
        """Whether to use the frame of this time. If so, the next is due a period later."""
        if not self.is_due(clock_s):
            return False
        if 0 < self._early_s <= _NEARLY * self._period_s:
            self._limit.due_s = clock_s  # Or the earliness would add up, and skip a key frame.
        self._early_s = 0.0
        return self._limit.allows(max(clock_s, self._limit.due_s))

    def key_frame(self, clock_s: float) -> bool:
        """Told before its packet is added. Returns whether that leaves a gap in the packets."""
        gap, self._held, self._held_bytes = self.is_holding, [], 0
        last_s = 0.0 if self._key_s is None else clock_s - self._key_s
        is_usual = self._interval_s / _JITTER**2 < last_s < self._interval_s * _JITTER**2
        self._interval_s += (last_s - self._interval_s) / (4 if is_usual else 1)
        self._key_s, wait_s = clock_s, self._limit.due_s - clock_s
        if self._keys_suffice and not self._intra_only and 0 < wait_s <= self._interval_s / 2:
            self._early_s = wait_s
        return gap

    def add(
        self, packet: _Packet, clock_s: float, size_bytes: int, most_bytes: int
    ) -> list[tuple[_Packet, float]]:
        """The packets to decode now, each with its time."""
        self._held.append((packet, clock_s))
        self._held_bytes += size_bytes
        if self._can_wait(clock_s) and self._held_bytes <= most_bytes:
            return []
        released, self._held, self._held_bytes = self._held, [], 0
        self._decoded_s = max(self._decoded_s, clock_s)
        return released

    @property
    def _keys_suffice(self) -> bool:
        several = self._interval_s and not self._intra_only
        count = math.ceil((1 - _NEARLY) * self._period_s / self._interval_s) if several else 1
        most_s = (_JITTER if count > 1 else 1 + _NEARLY) * self._period_s
        return count * self._interval_s <= most_s + 1e-9

    def _can_wait(self, clock_s: float) -> bool:
        # A decoder that reorders frames needs further packets to let go of one that is due.
        if self._key_s is None or self.is_due(max(self._decoded_s, self._key_s)):
            return False
        if self.is_due(clock_s):
            return self._keys_suffice and clock_s < self._key_s + _JITTER * self._interval_s
        return self._keys_suffice or self._key_s + self._interval_s <= self._limit.due_s
