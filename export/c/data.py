"""A sensor as constant C data. No text of the user's appears unescaped."""

from collections.abc import Iterable

import numpy as np

from edge_nsvm.devices.engine_model import engine_bytes
from edge_nsvm.export.sensor import Sensor
from edge_nsvm.zones import Zone
from edge_nsvm.zones.readings import Line, Number

_SOURCE = """\
/* Written by `edge-nsvm export c`. It is all constant, so it stays in flash. */
#include "edge_nsvm.h"

#if NSVM_EDITION != @EDITION@
#error "edge_nsvm.h is of another export than this file: export again"
#endif

#if defined(__GNUC__)
#define ALIGNED __attribute__((aligned(8)))
#else
#define ALIGNED
#endif

{arrays}
static const nsvm_exported_model models[] = {models};

nsvm_status nsvm_open_exported(nsvm_model *model, int index) {{
    return index >= 0 && index < NSVM_MODEL_COUNT
               ? nsvm_open(model, models[index].bytes, models[index].size)
               : nsvm_open(model, NULL, 0);
}}

const nsvm_exported_zone nsvm_zones[NSVM_ZONE_COUNT + 1] = {{
{zones}    {{.name = NULL}}}};
static const nsvm_exported_line lines[] = {{
{lines}    {{.name = NULL}}}};
static const nsvm_exported_number numbers[] = {{
{numbers}    {{.name = NULL}}}};

const nsvm_plan nsvm_exported = {{
    NSVM_MODEL_COUNT, NSVM_ZONE_COUNT, NSVM_LINE_COUNT, NSVM_NUMBER_COUNT,
    models, nsvm_zones, lines, numbers, {reference},
    {sensor.whole_model}, {tracked_model}, {objects}, {sensor.placed:d}}};
"""


def data_source(sensor: Sensor, objects: int) -> str:
    """It tracks that many `objects` in a frame. Its edition is still to be filled in."""
    plan, contents = sensor.plan, [engine_bytes(model) for model in sensor.models]
    arrays = [_array(f"model_{index}", content) for index, content in enumerate(contents)]
    if sensor.reference:
        arrays.append(_array("reference", sensor.reference))
    zones = zip(plan.zones, sensor.zone_models, strict=True)
    return _SOURCE.format(
        arrays="\n".join(arrays),
        models=_braced(_braced([f"model_{i}", len(each)]) for i, each in enumerate(contents)),
        zones=_rows(
            _zone(zone, index, bool(sensor.models[index].counted)) for zone, index in zones
        ),
        lines=_rows(map(_line, plan.lines)),
        numbers=_rows(_number(number, sensor) for number in plan.numbers),
        reference="(const nsvm_reference *)reference" if sensor.reference else "NULL",
        tracked_model=sensor.tracked_model if objects else -1,
        objects=objects,
        sensor=sensor,
    )


def _array(name: str, content: bytes) -> str:
    """In words, which compilers read several times faster than bytes."""
    words = np.frombuffer(content + bytes(-len(content) % 8), "<u8").tolist()
    rows = (
        "".join(f"{word:#018x}," for word in words[first : first + 5])
        for first in range(0, len(words), 5)
    )
    return f"static const uint64_t {name}[] ALIGNED = {{\n" + "\n".join(rows) + "\n};\n"


def _zone(zone: Zone, model: int, counts: bool) -> list[object]:
    corners = f"(const float[]){_floats(np.ravel(zone.corners))}" if counts else "NULL"
    quad = _braced([_braced(map(_floats, zone.quad))])
    return [_string(zone.name), model, quad, counts * len(zone.corners), corners]


def _line(line: Line) -> list[object]:
    return [_string(line.name), _braced(map(_floats, (line.start, line.end)))]


def _number(number: Number, sensor: Sensor) -> list[object]:
    start, rate, zones = sensor.number_rules(number)
    rules = _braced([len(zones), int(number.increasing), _floats([rate])[1:-1]])
    return [
        start,
        _string(number.name),
        _string(number.unit),
        number.decimals,
        rules,
        _braced(zones),
    ]


def _rows(rows: Iterable[list[object]]) -> str:
    return "".join(f"    {_braced(row)},\n" for row in rows)


def _braced(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def _floats(values: Iterable[float]) -> str:
    """Nine digits give back the same float."""
    return _braced(f"{np.float32(value):#.9g}f" for value in values)


def _string(text: str) -> str:
    """An octal escape ends after three digits, where a hexadecimal one would run on."""
    letters = (
        chr(byte) if bytes([byte]).isalnum() or byte in b" -_." else f"\\{byte:03o}"
        for byte in text.encode()
    )
    return f'"{"".join(letters)}"'
