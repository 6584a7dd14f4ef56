"""`edge-nsvm info`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from edge_nsvm.cli.options import json_option, model_option
from edge_nsvm.models.file import load_model, stored_version
from edge_nsvm.models.model import Model
from edge_nsvm.models.schema import by_stored_keys

_REFERENCE = {
    True: "its photos' background: a moved camera is followed, and another scene gets no verdict",
    False: "none",
}


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@model_option
@json_option
def info(file: Path | None, model_path: Path, as_json: bool) -> None:
    """Describe a model."""
    path = file or model_path
    model = load_model(path)
    facts = _facts(model, path)
    if as_json:
        click.echo(json.dumps(facts, ensure_ascii=False))
        return
    view = model.view
    lines = {
        "file": f"{path} ({facts['size_bytes'] / 1e6:.2f} MB, format {facts['format_version']})",
        "task": model.task,
        "profile": f"{model.profile}, at {model.features.area:,} pixels",
        **model.head.lines(facts),
        "view": f"crop {list(view.crop)}, rotation {view.rotation}, flip {view.flip}",
        "reference": _REFERENCE[facts["reference"]],
        "validation": model.head.validation_text.format(model.validation_accuracy),
    }
    for name, text in lines.items():
        click.echo(f"{name:<12}{text}")
    click.echo(f"{'photos':<12}class")
    for name, count in facts["photo_counts"].items():
        click.echo(f"{count:>6}      {name}")


def _facts(model: Model, path: Path) -> dict[str, Any]:
    return {
        "format_version": stored_version(path),
        "size_bytes": path.stat().st_size,
        "task": model.task,
        "profile": model.profile,
        "classes": model.classes,
        "photo_counts": dict(zip(model.classes, model.photo_counts, strict=True)),
        "validation_accuracy": model.validation_accuracy,
        "features": by_stored_keys(asdict(model.features)),
        "view": asdict(model.view),
        "reference": model.reference is not None,
        "backbone": None,
        **model.head.facts(model.classes, model.features),
    }
