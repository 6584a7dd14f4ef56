"""Builds the compiled modules, and installs the side packages inside `edge_nsvm`.

A checkout also links each side package into `edge_nsvm/`, which is how mypy finds it.
`scripts/setup demo` sets EDGE_NSVM_NO_RESEARCH, which leaves out the published methods' modules.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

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
RESEARCH = ("edge_nsvm.features.sift", "training.estimators")
# Memoryviews and the rest of Cython's own support, compiled once instead of in every module.
SUPPORT = "edge_nsvm.common._cython"


class BuildExtensions(build_ext):
    """Cython's output is long, and only hands arrays to our C, so it is compiled at -Og.

    A `.pyx` file with hot loops of its own begins `# distutils: extra_compile_args = -O3`.
    """

    def build_extension(self, ext: Extension) -> None:
        glue, *ours = ext.sources
        objects = self.compiler.object_filenames(ours, output_dir=self.build_temp)
        for source, built in zip(ours, objects, strict=True):
            if self.force or newer_group([source, *ext.depends], built):
                self.compiler.compile(
                    [source], self.build_temp, include_dirs=ext.include_dirs, extra_postargs=FLAGS
                )
        ext.sources, ext.extra_objects, ext.depends = [glue], objects, ext.depends + objects
        ext.extra_compile_args = [*FLAGS, "-Og", *ext.extra_compile_args]
        super().build_extension(ext)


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
        extra_link_args=["-pthread"],
        libraries=["m"],
    )


roots = ("edge_nsvm", *SIDE_PACKAGES)
packages = find_packages(
    include=[f"{root}*" for root in roots], exclude=[f"edge_nsvm.{side}*" for side in SIDE_PACKAGES]
)
left_out = RESEARCH if os.environ.get("EDGE_NSVM_NO_RESEARCH") else ()
folders = [Path(*name.split(".")) for name in packages if name not in left_out]
extensions = [extension(pyx) for folder in folders for pyx in sorted(folder.glob("*.pyx"))]

setup(
    packages=[installed_name(name) for name in packages],
    package_dir={installed_name(root): root for root in roots},
    package_data={
        "": ["py.typed", "*.pyi", "*.toml", "assets/*"],
        "edge_nsvm.engine": ["c/**/*.[ch]"],
    },
    include_package_data=False,
    cmdclass={"build_ext": BuildExtensions},
    ext_modules=cythonize(
        [*extensions, Extension(SUPPORT, [])],
        build_dir="build/cython",
        shared_utility_qualified_name=SUPPORT,
        compiler_directives={
            "language_level": 3,
            "binding": False,
            "auto_pickle": False,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
