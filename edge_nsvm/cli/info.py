"""`edge-nsvm info`."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from edge_nsvm.backbone.settings import Backbone
from edge_nsvm.cli.options import json_option, model_option
from edge_nsvm.models.file import load_model, stored_version
from edge_nsvm.models.heads import EVEN_ODDS, Inspector, Locator
from edge_nsvm.models.model import Model

_VALIDATION = {
    "classify": "{:.1%} mean class accuracy",
    "locate": "{:.2f} mean F1",
    "anomaly": "{:.1%} of held-out good photos passed",
}


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@model_option
@json_option
def info(file: Path | None, model_path: Path, as_json: bool) -> None:
    """Describe a model."""
    path = file or model_path
    facts = _facts(load_model(path), path)
    if as_json:
        click.echo(json.dumps(facts, ensure_ascii=False))
        return
    view = facts["view"]
    lines = {
        "file": f"{path} ({facts['size_bytes'] / 1e6:.2f} MB, format {facts['format_version']})",
        "profile": f"{facts['profile']}, at {facts['features']['area']:,} pixels",
        **_method_lines(facts),
        "view": f"crop {list(view['crop'])}, rotation {view['rotation']}, flip {view['flip']}",
        "validation": _VALIDATION[facts["task"]].format(facts["validation_accuracy"]),
    }
    if backbone := facts["backbone"]:
        unsure = f"frames under {backbone['threshold']:.0%} confidence"
        unsure += f" ({backbone['unsure_share']:.0%} of held-out photos)"
        when = unsure if backbone["cascade"] else "every frame"
        lines["backbone"] = f"{backbone['name']}, {backbone['features']:,} features, on {when}"
    for name, text in lines.items():
        click.echo(f"{name:<12}{text}")
    click.echo(f"{'photos':<12}class")
    for name, count in facts["photo_counts"].items():
        click.echo(f"{count:>6}      {name}")


def _method_lines(facts: dict[str, Any]) -> dict[str, str]:
    if facts["task"] == "classify":
        return {
            "words": ", ".join(f"{count:,} {name}" for name, count in facts["words"].items()),
            "classifier": f"{facts['kernel']} nSVM, {facts['bins']:,} float16 weights a class",
        }
    task = {"task": f"{facts['task']}, with a window of {facts['window_pixels']} pixels"}
    if facts["task"] == "anomaly":
        return task | {"limit": f"set for {100 * facts['false_alarms']:g}% false alarms"}
    return task | {"thresholds": ", ".join(f"{n} {t:.2f}" for n, t in facts["thresholds"].items())}


def _facts(model: Model, path: Path) -> dict[str, Any]:
    return {
        "format_version": stored_version(path),
        "size_bytes": path.stat().st_size,
        "task": model.task,
        "profile": model.profile,
        "classes": model.classes,
        "photo_counts": dict(zip(model.classes, model.photo_counts, strict=True)),
        "validation_accuracy": model.validation_accuracy,
        **_method_facts(model),
        "features": asdict(model.features),
        "view": asdict(model.view),
        "backbone": model.backbone and _backbone_facts(model.backbone),
    }


def _method_facts(model: Model) -> dict[str, Any]:
    if isinstance(head := model.head, Locator):
        least = [1 / (1 + math.exp((EVEN_ODDS - t) / 8)) for t in head.peaks[:, 0].clip(0).tolist()]
        thresholds = dict(zip(model.counted, least, strict=True))
        return {"window_pixels": head.network.window, "thresholds": thresholds}
    if isinstance(head, Inspector):
        return {"window_pixels": head.network.window, "false_alarms": head.false_alarms}
    used = {block.channel for block in model.features.blocks}
    return {
        "kernel": model.machine and model.machine.kernel,
        "bins": model.features.bins,
        "words": {name: c.words for name, c in model.features.channels.items() if name in used},
    }


def _backbone_facts(backbone: Backbone) -> dict[str, Any]:
    plain = ("name", "word_share", "cascade", "threshold", "unsure_share")
    sizes = {"features": len(backbone.weights), "size_bytes": backbone.network.graph.size}
    return {name: getattr(backbone, name) for name in plain} | sizes
