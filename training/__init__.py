"""Teaching a model of any task, and judging it."""

import os
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import OptionError
from edge_nsvm.common.files import check_writable
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.models.tasks import DEFAULT_TASK, TASKS
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.background import SHARED_BACKGROUND, with_background
from edge_nsvm.training.evaluation.evaluation import evaluate
from edge_nsvm.training.memory import explaining_exhaustion
from edge_nsvm.training.tasks import Trained, Training, find_task

__all__ = ["Trained", "evaluate", "train"]

_WHOLE = View()


@explaining_exhaustion()
def train(
    data: str | os.PathLike[str],
    *,
    task: str = DEFAULT_TASK,
    output: str | os.PathLike[str] | None = None,
    seed: int = 0,
    view: View = _WHOLE,
    device: str | None = None,
    like: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Trained:
    """Learn from the photos in `data`, and save the model if there is an `output`.

    `options` are the task's own flags of `edge-nsvm train`, such as `profile`, `unlabelled`,
    `backbone` or `false_alarms`. One that is None counts as not given. With `like`, a model's
    file, those not given are as that model has them: its size, and any kernel and backbone.
    """
    require_range("the seed", seed, 0, 2**63)
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - task_options(task):
        flag = f"--{name.replace('_', '-')}"
        owners = " or ".join(other for other in TASKS if name in task_options(other))
        raise OptionError(f"{flag} is for --task {owners}" if owners else f"there is no {flag}")
    if like is not None:
        if (model := load_model(like)).task != task:
            raise OptionError(f"{like} is a model for --task {model.task}")
        sized = device or options.keys() & {"time_budget", "memory_budget"}
        kept = find_task(task).options_of(model).items()
        options = {k: v for k, v in kept if not (sized and k in ("profile", "size"))} | options
    path = None if output is None else Path(output)
    if path:
        check_writable(path)
    trained = find_task(task).train(
        Training(Path(data), seed, view, device, path, progress), **options
    )
    model = with_background(trained.model, trained.paths)
    told = () if model.reference is None else (SHARED_BACKGROUND,)
    trained = replace(trained, model=model, summary=(*trained.summary, *told))
    if path:
        save_model(trained.model, path)
    return trained


def task_options(task: str) -> set[str]:
    """The keywords of `train` that are this task's own."""
    return set(list(signature(find_task(task).train).parameters)[1:])
