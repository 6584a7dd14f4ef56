"""Describes what programs depend on. `python -m tests.released.surface` prints it for a release."""

import inspect
import json
import pkgutil
import tempfile
from pathlib import Path

import click

from edge_nsvm.cli import cli
from tests.support import edge_nsvm, write_photos

HERE = Path(__file__).parent
NAMES = {
    "edge_nsvm": "Classifier Classifier.classify Classifier.explain Classifier.close EdgeNsvmError "
    "Result View YuvPlanes load_model read_image save_model",
    "edge_nsvm.benchmarks.bench.measure": "Plan measure",
    "edge_nsvm.benchmarks.bench.page": "write_report",
    "edge_nsvm.cameras": "Camera to_bgr",
    "edge_nsvm.cli.run": "check_config",
    "edge_nsvm.devices.cost.estimate": "time_range_ms",
    "edge_nsvm.features.kernels": "start_workers",
    "edge_nsvm.images": "read_image",
    "edge_nsvm.live": "Debounce Loop Loop.run Loop.stop Loop.swap MotionGate MotionGate.passes "
    "Output.write Output.outage Output.close Record State",
    "edge_nsvm.live.job": "Settings run_job",
    "edge_nsvm.model_file": "load_model save_model",
    "edge_nsvm.power": "open_energy",
    "edge_nsvm.training": "train",
    "edge_nsvm.training.backbone": "add_backbone",
    "edge_nsvm.training.duplicates": "group_duplicates",
    "edge_nsvm.training.estimators": "FastAdditiveSVM KernelSVM LateFusion LinearSVM NSVM",
    "edge_nsvm.training.estimators.export": "train_model",
    "edge_nsvm.training.evaluation.evaluation": "evaluate",
    "edge_nsvm.training.fisher": "FisherVectors",
    "edge_nsvm.training.paper": "pyramid_blocks sample_descriptors",
    "edge_nsvm.training.photos": "Photos",
}


def flags(command=cli, path="edge-nsvm"):
    """Each command, each of its flags, and each choice of a flag."""
    found = [path]
    for option in command.params:
        if isinstance(option, click.Option):
            for flag in option.opts + option.secondary_opts:
                found.append(f"{path} {flag}{'' if option.is_flag else ' VALUE'}")
                found += [f"{path} {flag} {each}" for each in getattr(option.type, "choices", ())]
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            found += flags(command.get_command(None, name), f"{path} {name}")
    return found


def parameters(name):
    """As in a signature: `*` before one that goes by keyword alone, `=` after an optional one."""
    thing = pkgutil.resolve_name(name)
    if isinstance(thing, type) and issubclass(thing, Exception):
        return []
    return [
        "*" * (each.kind == each.KEYWORD_ONLY) + each.name + "=" * (each.default is not each.empty)
        for each in inspect.signature(thing).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def json_keys(folder):
    """The paths of the keys that each command prints with --json."""
    photos, model = write_photos(folder, count=2), HERE / "balanced-view.model"
    commands = {
        "run": ["run", "-m", model, photos / "dots" / "0.png"],
        "info": ["info", model],
        "evaluate": ["evaluate", photos, "-m", model],
    }
    return [
        path
        for name, arguments in commands.items()
        for path in _paths(json.loads(edge_nsvm(*arguments, "--json").stdout), name)
    ]


def _paths(value, path):
    if isinstance(value, list):
        return _paths(value[0], path) if value else []
    if not isinstance(value, dict):
        return []
    return [
        each for key in value for each in (f"{path}.{key}", *_paths(value[key], f"{path}.{key}"))
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        keys = json_keys(Path(scratch))
    names = [f"{module}:{name}" for module, listed in NAMES.items() for name in listed.split()]
    python = {name: " ".join(parameters(name)) for name in names}
    print(json.dumps({"flags": flags(), "json": keys, "python": python}, indent=1))
