"""The task `classify`: words, then any teacher, then any backbone, at the size that is allowed."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

from edge_nsvm.backbone.settings import Backbone
from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.errors import OptionError
from edge_nsvm.common.files import refuse_input
from edge_nsvm.devices.microcontrollers.boards import MICROCONTROLLERS
from edge_nsvm.models.heads.classify import Nsvm
from edge_nsvm.models.machine import KERNELS
from edge_nsvm.models.model import Model
from edge_nsvm.training.backbone import add_backbone, check_backbone
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.distil.preparing import prepare_teaching
from edge_nsvm.training.tasks import Training
from edge_nsvm.training.tasks.classify import trainer
from edge_nsvm.training.tasks.classify.budget import LADDER, Budget, train_within
from edge_nsvm.training.tasks.classify.evaluation.findings import evaluate as evaluate
from edge_nsvm.training.tasks.classify.flags import FLAGS as FLAGS
from edge_nsvm.training.tasks.classify.microcontroller import LADDER as TINY_LADDER
from edge_nsvm.training.tasks.classify.microcontroller import fit_profile
from edge_nsvm.training.tasks.classify.profiles import PROFILE_NAMES, Profile
from edge_nsvm.training.tasks.classify.solver import Solver, nsvm
from edge_nsvm.training.tasks.classify.summary import (
    on_budget,
    on_cascade,
    on_validation,
    verdicts_text,
)
from edge_nsvm.training.tasks.classify.trainer import TrainedWords

AnyPath: TypeAlias = str | os.PathLike[str]


def train(
    training: Training,
    profile: str | Profile | None = None,
    any_angle: bool = False,
    time_budget: float = math.inf,
    memory_budget: float = math.inf,
    backbone: AnyPath | Backbone | None = None,
    cascade: bool = False,
    kernel: str | Solver = KERNELS[0],
    unlabelled: AnyPath | Sequence[AnyPath] = (),
    teacher: AnyPath | None = None,
    zones: AnyPath | None = None,
) -> TrainedWords:
    """The budgets are in milliseconds and bytes."""
    device, budgeted = training.device, min(time_budget, memory_budget) < math.inf
    chip = MICROCONTROLLERS.get(device or "")
    for wrong, reason in (
        (cascade and not backbone, "--cascade needs --backbone"),
        (device and not chip and device not in BOARDS, f"there is no device '{device}'"),
        (device and not chip and not budgeted, "--device needs --time-budget or --memory-budget"),
        (
            chip and (budgeted or backbone or profile == "paper"),
            "a microcontroller's flash and RAM are its budget, and it runs neither a backbone nor "
            "the paper profile. Leave those out",
        ),
        (profile and budgeted, "a budget chooses the profile, so leave out --profile"),
    ):
        if wrong:
            raise OptionError(reason)
    solver, progress, fuse = _solver(kernel), training.progress, None
    if backbone:
        if not isinstance(backbone, Backbone):
            check_backbone(backbone := Path(backbone))
        fuse = partial(add_backbone, backbone=backbone, cascade=cascade, progress=progress)
    dataset = read_classes(training.data, "train")
    footage = [unlabelled] if isinstance(unlabelled, str | os.PathLike) else unlabelled
    teach = prepare_teaching(
        training,
        list(map(Path, footage)),
        None if teacher is None else os.fspath(teacher),
        Path(zones) if zones else None,
        solver,
    )
    if training.output:
        refuse_input(training.output)

    def words(profile: str | Profile | None) -> TrainedWords:
        plain = trainer.train(
            dataset,
            profile=profile,
            seed=training.seed,
            view=training.view,
            any_angle=any_angle,
            solver=solver,
            progress=progress,
        )
        if not teach:
            return plain
        taught = teach(plain)
        return replace(taught.trained, summary=tuple(taught.summary().splitlines()))

    before, after = [], []
    if budgeted:
        budget = Budget(time_budget, memory_budget, BOARDS[device] if device else None)
        trade_off = train_within(budget, words, fuse)
        trained, before = trade_off.trained, on_budget(trade_off, budget)
    else:
        trained = fit_profile(chip, words, profile) if chip else words(profile)
        if fuse:
            plain, trained = trained, fuse(trained)
            after = [f"Without the backbone: {verdicts_text(plain)}"] * (trained is not plain)
    summary = (
        *before,
        *on_validation(trained, not (device or budgeted or backbone)),
        *trained.summary,
        *after,
        *on_cascade(trained),
    )
    return replace(trained, summary=summary)


def options_of(model: Model) -> dict[str, Any]:
    """A budget is kept as the size that it chose."""
    head = cast(Nsvm, model.head)
    sizes: dict[str, str | Profile] = {rung.name: rung for rung in (*LADDER, *TINY_LADDER)}
    sizes |= {name: name for name in PROFILE_NAMES}
    return {
        "profile": sizes.get(model.profile),
        "kernel": head.machine.kernel,
        "backbone": head.backbone,
        "cascade": bool(head.backbone and head.backbone.cascade),
    }


def _solver(kernel: str | Solver) -> Solver:
    if kernel == KERNELS[0]:
        return nsvm.solve
    from edge_nsvm.training.estimators.export import solver_for

    return solver_for(kernel) if isinstance(kernel, str) else kernel
