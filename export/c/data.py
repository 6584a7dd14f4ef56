"""Models and zones as constant C data. No text of the user's appears unescaped."""

from collections.abc import Sequence

import numpy as np

from edge_nsvm.zones import Zone

ZONE_BYTES = 40
"""An `nsvm_exported_zone`, on a 32-bit CPU."""

_SOURCE = """\
/* Written by `edge-nsvm export c`. It is all constant, so it stays in flash. */
#include "edge_nsvm.h"

#if defined(__GNUC__)
#define ALIGNED __attribute__((aligned(8)))
#else
#define ALIGNED
#endif

{arrays}
nsvm_status nsvm_open_exported(nsvm_model *model, int index) {{
    switch (index) {{
{cases}    default:
        return nsvm_open(model, NULL, 0);
    }}
}}

const nsvm_exported_zone nsvm_zones[NSVM_ZONE_COUNT + 1] = {{
{zones}    {{NULL, 0, {{{{{{0}}}}}}}}}};
"""


def data_source(models: Sequence[bytes], zones: Sequence[tuple[Zone, int]]) -> str:
    """Each zone comes with the index of its model."""
    return _SOURCE.format(
        arrays="\n".join(_array(index, content) for index, content in enumerate(models)),
        cases="".join(
            f"    case {index}:\n        return nsvm_open(model, model_{index}, {len(content)});\n"
            for index, content in enumerate(models)
        ),
        zones="".join(_zone(zone, index) for zone, index in zones),
    )


def _array(index: int, content: bytes) -> str:
    """In words, which compilers read several times faster than bytes."""
    words = np.frombuffer(content + bytes(-len(content) % 8), "<u8").tolist()
    rows = (
        "".join(f"{word:#018x}," for word in words[first : first + 5])
        for first in range(0, len(words), 5)
    )
    return f"static const uint64_t model_{index}[] ALIGNED = {{\n" + "\n".join(rows) + "\n};\n"


def _zone(zone: Zone, model: int) -> str:
    # Nine digits give back the same float.
    corners = ", ".join(
        f"{{{x:#.9g}f, {y:#.9g}f}}" for x, y in np.array(zone.corners, np.float32).tolist()
    )
    return f"    {{{_string(zone.name)}, {model}, {{{{{corners}}}}}}},\n"


def _string(text: str) -> str:
    """An octal escape ends after three digits, where a hexadecimal one would run on."""
    letters = (
        chr(byte) if bytes([byte]).isalnum() or byte in b" -_." else f"\\{byte:03o}"
        for byte in text.encode()
    )
    return f'"{"".join(letters)}"'
