"""When the camera of a page for teaching is open, and at what size and rate."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING

from edge_nsvm.cameras import Frame, Outage, Source
from edge_nsvm.cameras.pacing import RateLimit

if TYPE_CHECKING:
    from edge_nsvm.training.teach.session import Session

_SLOW_FPS = 2
_POLL_S = 0.25


def frames(
    session: "Session", camera: Callable[[int], Source], stopped: Callable[[], bool]
) -> Generator[Frame | Outage, None, None]:
    """The camera is opened again whenever a zone or a crop needs larger frames.

    With no output but the page, it is open only while someone watches or frames are to be gathered,
    and it is slowed with nobody watching or while the session is busy.
    """
    feed, slow, area = session.job.feed, RateLimit(_SLOW_FPS), 0
    was_cut_short = True

    def is_wanted() -> bool:
        return not session.alone or session.unattended or feed.watched

    def over() -> bool:
        nonlocal was_cut_short
        was_cut_short = not is_wanted() or session.area > area
        return was_cut_short or stopped()

    while was_cut_short and not stopped():
        if not (is_wanted() or feed.wait_for_viewer(_POLL_S)):
            continue
        with closing(camera(area := session.area).frames(over)) as events:
            for event in events:
                is_slowed = session.alone and (session.is_busy or not feed.watched)
                if isinstance(event, Outage) or not is_slowed or slow.allows(time.monotonic()):
                    yield event
