"""What a job asks of the teaching half, which the runtime loads by name and only if asked to."""

import pkgutil
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from edge_nsvm.cameras import Frame, Outage, Source
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.live.settings import Settings
from edge_nsvm.outputs import Output
from edge_nsvm.zones.readings import Plan

if TYPE_CHECKING:
    from edge_nsvm.live.job import Job
    from edge_nsvm.web.page import Panel


class Teaching(Output, Protocol):
    """It changes the model file and the zones file, and then calls the job's `reload`."""

    job: "Job"
    alone: bool
    """The page is all there is, so nothing is printed or kept, and a video file repeats."""

    def files(self) -> tuple[Path, Path]:
        """Those of the model and the zones. Neither need exist yet."""

    def plan(self) -> Plan:
        """What the zones file holds, or last held when it could be read."""

    def frames(
        self, camera: Callable[[int], Source], stopped: Callable[[], bool]
    ) -> Generator[Frame | Outage, None, None]:
        """Those of `camera`, which is given the least pixels that they should have."""

    def panel(self) -> "Panel": ...


def open_teaching(settings: Settings) -> Teaching:
    with needs_extra("web"):
        return cast(
            Teaching, pkgutil.resolve_name("edge_nsvm.training.teach.session:of_run")(settings)
        )
