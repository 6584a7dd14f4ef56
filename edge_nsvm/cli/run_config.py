"""A TOML file as the defaults of a command's options."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.toml_file import read_toml, unknown_key
from edge_nsvm.zones.zone import file_name

_SWITCHES = {"true", "false", "yes", "no", "on", "off", "none", "null", ""}
_FREE_TEXT = {"name", "on_change"}


def read_defaults(path: Path, command: click.Command) -> dict[str, Any]:
    """Checked values by parameter name. Keys are long option names; paths start at the file.

    Those of each camera's table are under `cameras`, by its key.
    """
    table = read_toml(path, 'fps = 5 or name = "Garage"')
    cameras = table.pop("cameras", None)
    defaults = {n: v for n, v in _read(table, f"{path}:", path, command).items() if v is not None}
    if cameras is None:
        return defaults
    if not (isinstance(cameras, dict) and cameras and all(map(_is_table, cameras.values()))):
        raise EdgeNsvmError(f"{path}: cameras: give each a section, such as [cameras.garage]")
    defaults["cameras"] = {}
    for key, table in cameras.items():
        own = defaults["cameras"][key] = _read(table, f"{path}: [cameras.{key}]", path, command)
        if "photos" in own | defaults and "model_path" not in own | defaults:
            own["model_path"] = path.parent / f"{file_name(key)}.nsvm"
    return defaults


def _is_table(value: object) -> bool:
    return isinstance(value, dict)


def _read(
    table: Mapping[str, Any], where: str, path: Path, command: click.Command
) -> dict[str, Any]:
    parameters = {_key(p): p for p in command.params if p.expose_value}
    values: dict[str, Any] = {}
    for written, value in table.items():
        parameter = parameters.get(written.replace("_", "-"))
        if parameter is None:
            raise EdgeNsvmError(f"{where} {_unknown(written, value, parameters)}")
        if parameter.name in values:
            raise EdgeNsvmError(f"{where} '{_key(parameter)}' is set twice")
        try:
            values[str(parameter.name)] = _converted(parameter, value, path.parent)
        except click.BadParameter as error:
            raise EdgeNsvmError(f"{where} {written}: {error.message}") from error
    return values


def _key(parameter: click.Parameter) -> str:
    return max(parameter.opts, key=len).lstrip("-")


def _unknown(written: str, value: object, parameters: Mapping[str, click.Parameter]) -> str:
    if isinstance(value, dict):
        hint = "The file has no [sections] but [cameras.NAME]: put each option at the top level"
    elif written == "zone":
        hint = 'Zones go in a file of their own, named by zones = "zones.toml"'
    elif written.startswith(("no-", "no_")) and written[3:] in parameters:
        hint = f"Write {written[3:]} = false"
    else:
        return unknown_key(written, parameters)
    return f"unknown key '{written}'. {hint}"


def _converted(parameter: click.Parameter, value: object, folder: Path) -> Any:
    if isinstance(value, dict) and parameter.name == "camera":
        raise click.BadParameter("a section for each of several is written [cameras.NAME]")
    if isinstance(value, dict) and "=" in (parameter.metavar or ""):
        value = [f"{name}={each}" for name, each in value.items()]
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
    _check_type(parameter, value)
    text = str(value)
    if "\0" in text:
        raise click.BadParameter("holds a null character")
    if isinstance(parameter.type, click.Path):
        return folder / os.path.expanduser(text)  # noqa: PTH111 (Path's raises on a bad ~name)
    if parameter.name in ("camera", "teacher") and os.path.isfile(folder / text):  # noqa: PTH113 (never raises)
        return str(folder / text)
    # As text, so that `threads = 1.5` is refused as it is on the command line, and not rounded.
    return parameter.type.convert(text, parameter, None)


def _check_type(parameter: click.Parameter, value: str | float) -> None:
    """Paths and addresses take any text, so a value of another type would become a name."""
    if parameter.name in _FREE_TEXT:
        return
    switch = "true or false without quotes, or " if isinstance(parameter, OptionalValue) else ""
    if isinstance(value, str) and value.strip().lower() in _SWITCHES:
        remedy = f"Write {switch}the value itself. To do without it, remove the line"
        raise click.BadParameter(f'"{value}" is in quotes, and so is taken for a name. {remedy}')
    is_text = isinstance(parameter.type, click.Path) or (
        parameter.type is click.STRING and not switch
    )
    if is_text and not isinstance(value, str):
        raise click.BadParameter(f"must be {switch}a text in quotes, not the number {value}")


class OptionalValue(click.Option):
    """An option whose value may be left out."""

    def __init__(self, *arguments: Any, bare_value: str, **settings: Any) -> None:
        settings.update(is_flag=False, flag_value=bare_value)
        super().__init__(*arguments, **settings)
        self.bare_value = bare_value
