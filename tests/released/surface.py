"""Describes what programs depend on. `python -m tests.released.surface` prints it for a release."""

import json
import tempfile
from pathlib import Path

import click

from edge_nsvm.cli import cli
from tests.support import edge_nsvm, write_photos

HERE = Path(__file__).parent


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
    print(json.dumps({"flags": flags(), "json": keys}, indent=1))
