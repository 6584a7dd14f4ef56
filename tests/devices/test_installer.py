"""The installer as a bundle runs it, on a folder that stands for the device."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.progress import silent
from edge_nsvm.devices.releases import RELEASES, Release
from edge_nsvm.export.bundle import Deployment
from edge_nsvm.export.bundle.contents import gather_bundle
from edge_nsvm.export.bundle.deployment import TAUGHT_CONFIG, Needs, check_deployment
from edge_nsvm.zones import read_zones, write_zones
from tests.export.device_support import offline_wheels
from tests.live.fakes import bays
from tests.support import ROOT, program
from tests.support.disk import write_tree
from tests.web.pages import Scene, served, wait_for

# The service starts unless its configuration says otherwise.
SYSTEMCTL = """#!/bin/sh
cd "$(dirname "$0")/.."
case $1 in
restart) echo "$@" >> run/restarts; rm -f run/active
    ! grep -q unplugged opt/edge-nsvm/current/edge-nsvm.toml && touch run/active ;;
is-active) test -e run/active ;;
stop) rm -f run/active ;;
esac
"""
# Dies, as in a power cut, just before its Nth rename. Flushing a folder of a test is only slow.
RUN = """
import os, runpy, sys
os.sync = lambda: None
left, replace = int(sys.argv.pop(1)), os.replace
def counted(*paths):
    global left
    left -= 1
    return replace(*paths) if left else os._exit(9)
os.replace = counted
runpy.run_module("installer", run_name="__main__")
"""


class ThisPython(Release):
    abi = sysconfig.get_config_var("SOABI")


class OtherPython(Release):
    abi = "cpython-313-riscv64-linux-gnu"


class Pi:
    def __init__(self, folder, deployment):
        self.root, self._folder, self._deployment = folder / "root", folder, deployment
        self.boot, self.home = self.root / "boot/firmware", self.root / "opt/edge-nsvm"
        self.current = self.home / "current"
        write_tree(self.root, {"bin/systemctl": SYSTEMCTL, "run/restarts": "", "etc/passwd": ""})
        (self.root / "bin/systemctl").chmod(0o755)
        self.boot.mkdir(parents=True)

    def bundle(self, config="", name=None, release=None, checked=False, **changes):
        (self._folder / "config.toml").write_text(config or "", "utf-8")
        path = TAUGHT_CONFIG if config is None else self._folder / "config.toml"
        deployment = replace(self._deployment, config=path, **changes)
        needs = check_deployment(deployment) if checked else Needs((), None, deployment.zones)
        folder = name or self._folder / f"bundle {len([*self._folder.iterdir()])}"
        release = release or ThisPython(**vars(RELEASES["bookworm"]))
        gather_bundle(folder, deployment, [release], needs, silent)
        return folder

    def run(self, folder, action="install", cut_at=0):
        program("systemd-sysusers")
        as_root = [program("fakeroot")] if os.geteuid() else []
        # Without site-packages: the installer must need nothing but the standard library.
        python = [sys.executable, "-E", "-S", "-B", "-X", "utf8", "-c", RUN, str(cut_at)]
        done = subprocess.run(
            [*as_root, *python, action, "--root", self.root],
            cwd=folder,
            env={"PATH": f"{self.root}/bin:{os.defpath}", "LC_ALL": "C"},
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def install(self, config=""):
        done = self.run(self.bundle(config))
        assert done.returncode == 0, done.stderr
        return done

    def power_on(self):
        assert self.run(self.current, "boot").returncode == 0
        return (self.boot / "edge-nsvm-status.txt").read_text("utf-8-sig")

    def flash(self):
        self.bundle(name=self.home / "releases/first-boot")
        self.current.symlink_to("releases/first-boot")

    def read(self, name):
        return (self.current / name).read_text("utf-8-sig")

    def is_tidy(self):
        return [len([*self.home.glob(f"{name}/*")]) for name in ("releases", "runtimes")] == [1, 1]


@pytest.fixture
def pi(model_path, tmp_path, monkeypatch):
    """Its one wheel points at the code under test and its dependencies."""
    paths = {"tested.pth": f"{ROOT}\n{Path(pytest.__file__).parents[1]}\n"}
    wheels = offline_wheels(tmp_path / "wheels", monkeypatch, paths)
    return Pi(tmp_path, Deployment(model_path, BOARDS["pi-zero-2w"], wheels=wheels))


def test_it_installs_an_unprivileged_service_limited_to_the_budget(pi):
    said = pi.install('memory-budget = "150M"\nfps = 0.01').stdout
    assert "Installed and running" in said
    assert "cgroup_enable=memory" in said
    assert "include-system-site-packages = true" in pi.read("runtime/pyvenv.cfg")
    assert pi.read("release.conf").splitlines()[1:] == [
        f'Environment="RUN_OPTIONS=--memory-budget {150 << 20} --camera"',
        f"MemoryMax={150 << 20}",
        "WatchdogSec=300",
    ]
    groups = dict(row.split(":")[::3] for row in (pi.root / "etc/group").read_text().splitlines())
    assert groups["video"] == groups["gpio"] == "edge-nsvm"
    assert (pi.current / "edge-nsvm.toml").stat().st_mode & 0o777 == 0o640

    # systemd's own reading of the units. It looks for their programs, so their paths are mended.
    units = pi.root / "etc/systemd/system"
    text = (units / "edge-nsvm.service").read_text().replace("/opt/", f"{pi.root}/opt/")
    (pi.root / "run/edge-nsvm.service").write_text(text + pi.read("release.conf"))
    checked = [pi.root / "run/edge-nsvm.service", units / "edge-nsvm-setup.service"]
    verify = [program("systemd-analyze"), "verify", "--recursive-errors=no", *checked]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert done.returncode == 0
    assert "edge-nsvm" not in done.stderr


def test_installing_twice_changes_nothing_and_an_update_replaces_it(pi):
    pi.install("fps = 1")
    first = pi.current.resolve()
    assert "installed already" in pi.install("fps = 1").stdout
    assert pi.current.resolve() == first
    assert len((pi.root / "run/restarts").read_text().splitlines()) == 1
    update = pi.bundle("fps = 2")
    write_tree(update, {f"wheels/{ThisPython.abi}/left_by_an_older_bundle.whl": "not even a zip"})
    assert pi.run(update).returncode == 0
    assert pi.read("edge-nsvm.toml") == "fps = 2"
    assert pi.is_tidy()


def test_no_faulty_update_displaces_what_works(pi, tmp_path):
    pi.install("fps = 1")
    (tmp_path / "bad.nsvm").write_bytes(b"not a model")
    damaged = pi.bundle("fps = 2")
    next(damaged.glob("wheels/*/numpy*")).write_bytes(b"")
    for bundle, cause in (
        (pi.bundle(model=tmp_path / "bad.nsvm"), "self-test failed: model.nsvm"),
        (pi.bundle("# unplugged"), "rolled back"),
        (damaged, "is missing or damaged"),
        (pi.bundle(release=OtherPython(**vars(RELEASES["trixie"]))), "need 64-bit"),
    ):
        done = pi.run(bundle)
        assert done.returncode == 1
        assert cause in done.stderr
        assert pi.read("edge-nsvm.toml") == "fps = 1"
        assert (pi.root / "run/active").exists()
        assert pi.is_tidy()


def test_a_first_install_without_a_camera_stays_installed(pi):
    assert "is the camera connected?" in pi.install("# unplugged").stdout
    assert pi.read("edge-nsvm.toml") == "# unplugged"


def test_a_first_boot_that_loses_power_at_every_step_still_ends_installed(pi):
    pi.flash()
    cuts = 0
    # Each boot gets one rename further than the last.
    while pi.run(pi.current, "boot", cut_at=2 if cuts else 1).returncode == 9:
        cuts += 1
        assert (pi.current / "wheels").exists() or (pi.current / "release.conf").exists()
        assert cuts < 30
    assert cuts > 10
    assert (pi.current / "runtime/bin/python").exists()
    assert pi.is_tidy()


def test_files_copied_to_the_boot_partition_are_tested_then_taken_once(pi, model_path):
    pi.flash()
    write_tree(pi.boot, {"猫 (1).NSVM": model_path.read_bytes()[:-1], "._a.nsvm": "from macOS"})
    assert "NOT used" in pi.power_on()
    assert (pi.current / "runtime").exists()

    notepad = '\ufeffmemory-budget = "160M"\r\n'
    write_tree(pi.boot, {"猫 (1).NSVM": model_path.read_bytes(), "edge-nsvm.toml.txt": notepad})
    assert pi.power_on() == "In use: edge-nsvm.toml.txt, 猫 (1).NSVM.\n"
    assert f"MemoryMax={160 << 20}" in pi.read("release.conf")

    pi.install("fps = 3")
    pi.power_on()
    assert pi.read("edge-nsvm.toml") == "fps = 3"

    write_tree(pi.boot, {"a.nsvm": "", "b.nsvm": ""})
    assert "a.nsvm and b.nsvm are both new" in pi.power_on()


def test_zones_come_with_a_bundle_or_from_the_boot_partition_and_go_with_the_next(
    pi, model_path, tmp_path
):
    a, b = bays("a", "b")
    write_zones([a, replace(b, model=model_path)], tmp_path / "lot.toml")
    bundle = pi.bundle('gpio = "b:dots=17"', zones=tmp_path / "lot.toml")
    assert pi.run(bundle).returncode == 0
    assert "--zones /opt/edge-nsvm/current/system/zones.toml" in pi.read("release.conf")
    installed = pi.current / "system/zones.toml"
    assert installed.stat().st_mode & 0o777 == 0o644
    assert read_zones(installed)[1].model.read_bytes() == model_path.read_bytes()

    write_zones([b], pi.boot / "Zones.toml")
    assert pi.power_on() == "In use: Zones.toml.\n"
    assert read_zones(installed) == (b,)

    assert pi.run(pi.bundle(name=bundle)).returncode == 0
    assert "--zones" not in pi.read("release.conf")


def test_uninstall_removes_all_but_the_account_and_its_data(pi):
    pi.install()
    write_tree(pi.root, {"var/lib/edge-nsvm/frames.csv": ""})
    assert pi.run(pi.current, "uninstall").returncode == 0
    left = {str(path.relative_to(pi.root)) for path in pi.root.rglob("*nsvm*")}
    assert left == {"var/lib/edge-nsvm", "run/edge-nsvm-install.lock"}
    assert not (pi.root / "run/active").exists()


def start(pi):
    """What systemd does before the service's command. Returns that command, for the data folder."""
    data, lines = pi.root / "var/lib/edge-nsvm", pi.read("release.conf").splitlines()
    data.mkdir(parents=True, exist_ok=True)
    shutil.copy(pi.current / "edge-nsvm.toml", data)
    given = dict(
        re.sub(" ?(/opt/|/var/)", lambda m: m[0].replace("/", f"{pi.root}/", 1), line).split("=", 1)
        for line in lines[1:]
    )
    subprocess.run(given["ExecStartPre"].split(), cwd=data, check=True)
    options = given["Environment"].strip('"').removeprefix("RUN_OPTIONS=")
    return data, given["ExecStart"].replace("$RUN_OPTIONS", options).split()[4:]


@pytest.mark.slow
def test_a_card_with_no_model_is_taught_behind_its_token_and_updates_keep_everything(pi, photos):
    pi.bundle(name=pi.home / "releases/first-boot", model=None, config=None)
    pi.current.symlink_to("releases/first-boot")
    with Scene("dots") as camera:
        own = f'camera = "{camera.url}"\nhistory = "history"\n{TAUGHT_CONFIG.read_text()}'
        write_tree(pi.boot, {"edge-nsvm.toml": own, "edge-nsvm-token.txt": "1234"})
        assert "did not hold 16" in pi.power_on()
        token = (pi.boot / "edge-nsvm-token.txt").read_text().strip()
        variables = pi.home / "secret/web-token"
        assert variables.parent.stat().st_mode & 0o777 == 0o700
        assert f"EnvironmentFile=-/{variables.relative_to(pi.root)}" in pi.read("release.conf")
        env = os.environ | dict([variables.read_text().strip().split("=")])
        data, command = start(pi)
        shutil.copytree(photos, data / "photos")
        with served(*command, cwd=data, env=env) as page:
            assert [page.ask(path)[0] for path in ("/", "/state", "/timeline")] == [403] * 3
            page.ask = partial(page.ask, Cookie=f"edge-nsvm-{page.port}={token}")
            assert page.train()["phase"] == "done"
            wait_for(lambda: b'"dots"' in page.ask("/events")[1])
    before = {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}
    assert {data / "model.nsvm", data / "history/history.sqlite"} < set(before)

    assert pi.run(pi.bundle(model=None, config=None)).returncode == 0
    start(pi)
    assert {path: path.read_bytes() for path in before} == before
    assert (pi.boot / "edge-nsvm-token.txt").read_text().strip() == token

    # A model that a bundle brings is taken once, and the taught one is kept beside it.
    (data / "model.nsvm").write_bytes(b"taught")
    pi.install(own)
    start(pi)
    assert [path.read_bytes() for path in data.glob("model-before-*.nsvm")] == [b"taught"]
    (data / "model.nsvm").write_bytes(b"taught again")
    pi.install(f"{own}\n# changed")
    start(pi)
    assert (data / "model.nsvm").read_bytes() == b"taught again"

    (pi.boot / "edge-nsvm-token.txt").unlink()
    assert "new token" in pi.power_on()
    assert token not in variables.read_text()


@pytest.mark.slow
def test_several_cameras_files_come_with_a_bundle_or_from_the_boot_partition(
    pi, model_path, tmp_path
):
    write_tree(tmp_path, {"lot/own.nsvm": model_path.read_bytes()})
    write_zones([replace(bays("a")[0], model=tmp_path / "lot/own.nsvm")], tmp_path / "lot/z.toml")
    text = (
        'web = true\n[cameras.lot]\ncamera = 0\nzones = "lot/z.toml"\n[cameras.door]\ncamera = 1\n'
    )
    text += '[cameras.new]\ncamera = 2\nphotos = "new"\n'
    assert pi.run(pi.bundle(text, board=BOARDS["pi4"], checked=True)).returncode == 0
    data, command = start(pi)
    assert not {"--camera", "--model", "--zones"} & set(command)
    assert read_zones(data / "lot/z.toml")[0].model.read_bytes() == model_path.read_bytes()
    assert sorted(path.name for path in data.glob("*.nsvm")) == ["model.nsvm"]

    text += '[cameras.gate]\ncamera = 3\nmodel = "gate.nsvm"\n'
    write_tree(pi.boot, {"edge-nsvm.toml": text, "new.nsvm": model_path.read_bytes()})
    assert re.search("NOT used.*gate.nsvm", pi.power_on())
    write_tree(pi.boot, {"gate.nsvm": model_path.read_bytes()})
    assert pi.power_on() == "In use: edge-nsvm.toml, gate.nsvm, new.nsvm.\n"
    start(pi)
    assert len(list(data.glob("*.nsvm"))) == 3
