"""The task `locate`."""

from math import isqrt
from typing import Any

import click

from edge_nsvm.common.errors import OptionError
from edge_nsvm.models.heads.locate import PICTURES
from edge_nsvm.models.model import Model
from edge_nsvm.training.tasks import Trained, Training
from edge_nsvm.training.tasks.locate import trainer
from edge_nsvm.training.tasks.locate.findings import evaluate as evaluate
from edge_nsvm.training.tasks.network.sizes import SIZE_FLAG, train_for

FLAGS = (
    SIZE_FLAG,
    click.Option(
        ["--taught-on"],
        type=click.Choice(list(PICTURES)),
        help="To locate: whether the photos are whole frames or pictures of zones, where "
        "another program has dropped the tag that `cut` and `teach` give the latter.",
    ),
)


def train(training: Training, size: int | None = None, taught_on: str | None = None) -> Trained:
    if taught_on and taught_on not in PICTURES:
        raise OptionError(f"--taught-on must be {' or '.join(PICTURES)}, not '{taught_on}'")

    def at(side: int | None) -> Trained:
        return trainer.train(
            training.data,
            seed=training.seed,
            view=training.view,
            size=side,
            taught_on=taught_on,
            progress=training.progress,
        )

    return train_for(training.device, at, size)


def options_of(model: Model) -> dict[str, Any]:
    return {"size": isqrt(model.features.area)}
