"""The engine's C files, for whatever builds it anew: the exports, and tests on other CPUs.

A file includes a header by its bare name, and no two files share one. So the engine compiles with
`INCLUDE_FLAGS`, or with no flags once its files are copied into one folder, as Arduino needs.
"""

from pathlib import Path

FOLDER = Path(__file__).with_name("c")
HEADERS = tuple(sorted(FOLDER.rglob("*.h")))
C_FILES = tuple(sorted(FOLDER.rglob("*.c")))
INCLUDE_FLAGS = tuple(sorted({f"-I{header.parent}" for header in HEADERS}))
