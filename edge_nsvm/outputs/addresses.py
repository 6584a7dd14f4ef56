"""Reading the addresses of outputs, without loading or reaching any of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Field
from edge_nsvm.pictures.folders import as_taught


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    secure: bool
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)
    target: str = field(repr=False)
    """The path and query. A webhook's is its secret."""

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class PinRule(NamedTuple):
    scope: str | None
    """A zone, or a field of the whole frame. None for any zone."""
    label: str


def mqtt_broker(address: str) -> Server:
    url = address if "://" in address else f"mqtt://{address}"
    usage = "--mqtt takes HOST or mqtt[s]://[USER:PASSWORD@]HOST[:PORT]"
    broker = _server(url, {"mqtt": 1883, "mqtts": 8883}, usage)
    if broker.target != "/":
        raise _unusable(usage)
    return broker


def webhook_target(url: str) -> Server:
    usage = "--webhook takes http[s]://[USER:PASSWORD@]HOST[:PORT]/PATH"
    return _server(url, {"http": 80, "https": 443}, usage)


def pin_assignments(assignments: Iterable[str]) -> dict[int, set[str]]:
    """What raises each pin, from `[ZONE:]CLASS=PIN` texts."""
    pins: dict[int, set[str]] = {}
    for text in assignments:
        if not (match := re.fullmatch(r"(.+)=(?:GPIO)?([0-9]{1,3})", text)):
            raise EdgeNsvmError(f"--gpio takes CLASS=PIN, such as open=17, not '{text}'")
        pins.setdefault(int(match[2]), set()).add(match[1])
    return pins


def pin_rules(
    assignments: Iterable[str],
    classes: Mapping[str | None, Sequence[str]],
    choices: Iterable[Field] = (),
) -> dict[int, set[PinRule]]:
    """Checked against the `classes` of each zone, which is None for the whole frame.

    `choices` are fields of the whole frame, whose options are named as in `view:lost`.
    """
    named = {f"{f.name}:{each}": PinRule(f.name, each) for f in choices for each in f.options}
    return {
        pin: {named.get(text) or _pin_rule(text, classes) for text in texts}
        for pin, texts in pin_assignments(assignments).items()
    }


def _pin_rule(text: str, classes: Mapping[str | None, Sequence[str]]) -> PinRule:
    labels = list(dict.fromkeys(label for each in classes.values() for label in each))
    if (label := as_taught(text, labels)) in labels:
        return PinRule(None, label)
    if not classes:  # Nothing has been taught yet, so it is taken as written.
        zone, _, label = map(str.strip, text.rpartition(":"))
        return PinRule(zone or None, label)
    zones, cause = [zone for zone in classes if zone], ""
    # Either name may hold a colon.
    for colon in re.finditer(":", text) if zones else ():
        zone, rest = as_taught(text[: colon.start()].strip(), zones), text[colon.end() :]
        if zone not in zones:
            cause = cause or f"there is no zone '{zone}'"
        elif (label := as_taught(rest.strip(), classes[zone])) in classes[zone]:
            return PinRule(zone, label)
        else:
            cause = f"zone '{zone}' has no class '{label}', only: {', '.join(classes[zone])}"
    cause = cause or f"the model has no class '{text}', only: {', '.join(labels)}"
    raise EdgeNsvmError(f"--gpio: {cause}")


def _server(url: str, ports: dict[str, int], usage: str) -> Server:
    try:
        parts = urlsplit(url.strip())
        port = parts.port or ports[parts.scheme]
        host = (parts.hostname or "").encode("idna").decode()
    except (ValueError, KeyError):
        raise _unusable(usage) from None
    # With a bare / ? or # in the password, its first part would be taken for the host's port.
    if parts.scheme not in ports or not host or " " in host or parts.fragment:
        raise _unusable(usage)
    user, password = (part and unquote(part) for part in (parts.username, parts.password))
    target = (parts.path or "/") + (parts.query and f"?{parts.query}")
    safe = "/?&=%+:@,;!$'()*"
    return Server(
        host,
        port,
        parts.scheme.endswith("s"),
        user,
        password,
        quote(target, safe, errors="surrogateescape"),
    )


def _unusable(usage: str) -> EdgeNsvmError:
    """The address is not quoted: one that cannot be parsed cannot be rid of its password."""
    return EdgeNsvmError(f"{usage}. In a password, write / as %2F, ? as %3F and # as %23")
