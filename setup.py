"""Builds the compiled modules, and installs the side packages inside `edge_nsvm`.

A checkout also links each side package into `edge_nsvm/`, which is how mypy finds it.
"""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

SIDE_PACKAGES = ("training", "export", "devices", "benchmarks")
# No -march: one baseline build serves every CPU. Without fused multiply-adds, floats agree too.
FLAGS = [
    "-O3",
    "-g0",
    "-std=gnu11",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-wrapv",
    "-fvisibility=hidden",
]


def installed_name(source_name: str) -> str:
    is_side = source_name.partition(".")[0] in SIDE_PACKAGES
    return f"edge_nsvm.{source_name}" if is_side else source_name


def extension(pyx: Path) -> Extension:
    """A `.pyx` file, with the C files beside it and under its `c/` folder."""
    c_folder = pyx.parent / "c"
    headers = sorted(c_folder.rglob("*.h"))
    return Extension(
        installed_name(".".join(pyx.with_suffix("").parts)),
        [str(pyx), *sorted(map(str, [*c_folder.rglob("*.c"), *pyx.parent.glob("*.c")]))],
        depends=list(map(str, headers)),
        include_dirs=sorted({str(header.parent) for header in headers}),
        extra_compile_args=FLAGS,
        extra_link_args=["-pthread"],
        libraries=["m"],
    )


roots = ("edge_nsvm", *SIDE_PACKAGES)
packages = find_packages(
    include=[f"{root}*" for root in roots], exclude=[f"edge_nsvm.{side}*" for side in SIDE_PACKAGES]
)
sources = [pyx for name in packages for pyx in sorted(Path(*name.split(".")).glob("*.pyx"))]

setup(
    packages=[installed_name(name) for name in packages],
    package_dir={installed_name(root): root for root in roots},
    package_data={
        "": ["py.typed", "*.pyi", "*.toml", "assets/*"],
        "edge_nsvm.engine": ["c/**/*.[ch]"],
    },
    include_package_data=False,
    ext_modules=cythonize(
        [extension(pyx) for pyx in sources],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
