import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT


@pytest.mark.parametrize(
    ("kernel", "python", "allowed"),
    [
        ("6.12.25+rpt-rpi-v8", "3.11", False),
        ("6.12.47+rpt-rpi-2712", "3.13", True),
        ("6.1.0-37-arm64", "3.11", True),
    ],
)
def test_pip_keeps_numpy_1_where_apts_picamera2_needs_it(kernel, python, allowed):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    system = {"platform_release": kernel, "python_version": python}
    needs = [Requirement(text) for text in project["dependencies"]]
    applying = [need for need in needs if not need.marker or need.marker.evaluate(system)]
    assert all("2.2" in need.specifier for need in applying if need.name == "numpy") == allowed
