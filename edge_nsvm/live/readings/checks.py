"""Whether the models can give what a plan's readings need."""

import logging
from collections.abc import Mapping

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import as_taught
from edge_nsvm.zones.readings import Plan

_DIGITS = set("0123456789")

_log = logging.getLogger(__name__)


def check_plan(plan: Plan, models: Mapping[str | None, Model]) -> None:
    """`models` are by the zone's name, and the whole frame's is under None."""
    if plan.lines and not models[None].counted:
        raise EdgeNsvmError(
            f"line '{plan.lines[0].name}': it needs a model that was trained with --task locate"
        )
    for number in plan.numbers:
        lacking: set[str] = set()
        for zone in number.zones:
            lacking |= (own := _DIGITS - set(models[zone].classes))
            if own == _DIGITS:
                raise EdgeNsvmError(
                    f"number '{number.name}': the classes of zone '{zone}' must be named 0 to 9, "
                    f"but are: {', '.join(models[zone].classes)}"
                )
        if lacking:
            missing = ", ".join(sorted(lacking))
            _log.warning("Number '%s' cannot read digits not taught: %s", number.name, missing)
    for alert in plan.alerts:
        if not (label := alert.state or alert.count):
            continue
        model, cause = models[alert.zone], ""
        classes = (alert.count and model.counted) or model.classes
        if alert.count and not model.counted and (alert.zone or not plan.zones):
            cause = "its model counts nothing. Write state, or train with --task locate"
        elif as_taught(label, classes) not in classes:
            cause = f"there is no class '{label}', only: {', '.join(classes)}"
        if cause:
            raise EdgeNsvmError(f"alert '{alert.name}': {cause}")
