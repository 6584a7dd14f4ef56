"""From the footage, teacher and zones that `train` is given, to the step that distils them."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from edge_nsvm.common.errors import OptionError
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.distil.footage import find_footage, sample_footage
from edge_nsvm.training.distil.networks import DEFAULT_TEACHER, open_teacher
from edge_nsvm.training.distil.report import Taught
from edge_nsvm.training.distil.student import add_teacher
from edge_nsvm.training.tasks import Training
from edge_nsvm.training.tasks.classify.solver import Solver
from edge_nsvm.training.tasks.classify.trainer import TrainedWords
from edge_nsvm.zones import read_zones


def prepare_teaching(
    training: Training,
    unlabelled: Sequence[Path],
    name: str | None,
    zones: Path | None,
    solver: Solver,
) -> Callable[[TrainedWords], Taught] | None:
    """Check all the inputs before any training. A budget may call the result for several sizes."""
    if zones and not unlabelled:
        raise OptionError("--zones needs --unlabelled. To cut labelled photos, use `cut`")
    if name is None and not unlabelled:
        return None
    footage, every = find_footage(unlabelled), read_zones(zones) if zones else ()
    # A zone that has a model of its own shows other things.
    output, progress = training.output and training.output.resolve(), training.progress
    own = [zone for zone in every if zone.model and zone.model.resolve() == output]
    cuts = own or [zone for zone in every if not zone.model] or every
    teacher = open_teacher(DEFAULT_TEACHER if name is None else name)

    @cache
    def pictures(view: View) -> list[Path]:
        if not unlabelled:
            return []
        return sample_footage(footage, view=view, zones=cuts, zones_path=zones, progress=progress)

    return lambda trained: add_teacher(
        trained, pictures(trained.model.view), teacher, solver=solver, progress=progress
    )
