"""A TOML file as the defaults of a command's options."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from edge_nsvm.common.errors import EdgeNsvmError

MAX_CONFIG_BYTES = 1 << 20


def read_defaults(path: Path, command: click.Command) -> dict[str, Any]:
    """Checked values by parameter name. Keys are long option names; paths start at the file."""
    parameters = {_key(p): p for p in command.params if p.expose_value}
    defaults: dict[str, Any] = {}
    for written, value in _read_toml(path).items():
        parameter = parameters.get(written.replace("_", "-"))
        if parameter is None:
            raise EdgeNsvmError(
                f"{path}: unknown key '{written}'{_hint(written, value, parameters)}"
            )
        if parameter.name in defaults:
            raise EdgeNsvmError(f"{path}: '{_key(parameter)}' is set twice")
        try:
            defaults[str(parameter.name)] = _converted(parameter, value, path.parent)
        except click.BadParameter as error:
            raise EdgeNsvmError(f"{path}: {written}: {error.message}") from error
    return {name: value for name, value in defaults.items() if value is not None}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise EdgeNsvmError(f"{path}: over the limit of 1 MiB for a file of options")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise EdgeNsvmError(f"{path}: not UTF-8 text. Save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise EdgeNsvmError(
            f'{path}: not valid TOML: {error}. Lines look like: fps = 5 or name = "Garage"'
        ) from error


def _key(parameter: click.Parameter) -> str:
    return max(parameter.opts, key=len).lstrip("-")


def _hint(written: str, value: object, parameters: Mapping[str, click.Parameter]) -> str:
    if isinstance(value, dict):
        return ". The file has no [sections]: put each option at the top level"
    if written.startswith(("no-", "no_")) and written[3:] in parameters:
        return f". Write {written[3:]} = false"
    if close := difflib.get_close_matches(written.lower(), parameters, n=1):
        return f". Did you mean '{close[0]}'?"
    return f". The keys are: {', '.join(parameters)}"


def _converted(parameter: click.Parameter, value: object, folder: Path) -> Any:
    if parameter.multiple or parameter.nargs == -1:
        values = value if isinstance(value, list) else [value]
        return tuple(_single(parameter, each, folder) for each in values)
    return _single(parameter, value, folder)


def _single(parameter: click.Parameter, value: object, folder: Path) -> Any:
    if isinstance(parameter, click.Option) and parameter.is_bool_flag:
        if not isinstance(value, bool):
            raise click.BadParameter("must be true or false, without quotes")
        return value
    # `camera = true` is `--camera` with nothing after it.
    if isinstance(value, bool) and isinstance(parameter, OptionalValue):
        if not value:
            return None
        value = parameter.bare_value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise click.BadParameter("must be a number or a text in quotes")
    # As the command line would give it, which in a C locale is the only form that paths can take.
    text = os.fsdecode(str(value).encode())
    if "\0" in text:
        raise click.BadParameter("holds a null character")
    if isinstance(parameter.type, click.Path):
        return folder / os.path.expanduser(text)  # noqa: PTH111 (Path's raises on a bad ~name)
    if parameter.name == "camera" and os.path.isfile(folder / text):  # noqa: PTH113 (never raises)
        return str(folder / text)
    # As text, so that `threads = 1.5` is refused as it is on the command line, and not rounded.
    return parameter.type.convert(text, parameter, None)


class OptionalValue(click.Option):
    """An option whose value may be left out."""

    def __init__(self, *arguments: Any, bare_value: str, **settings: Any) -> None:
        settings.update(is_flag=False, flag_value=bare_value)
        super().__init__(*arguments, **settings)
        self.bare_value = bare_value
