import csv
import json
import subprocess
from contextlib import closing

import pytest

from edge_nsvm.cli.run import check_config
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB
from tests.live.fakes import write_video
from tests.support import COMMAND, edge_nsvm, photo, program
from tests.support.broker import Broker, Listener, reserved_port
from tests.web.pages import PASSWORD, Scene, served, wait_for

TWO = '[cameras.garage]\ncamera = 0\n{}\n[cameras."Back/door"]\ncamera = 1\n{}\n'


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "run.toml").write_text(text)
        return tmp_path / "run.toml"

    return write


def test_the_top_level_gives_defaults_and_each_camera_its_own_folders(config, tmp_path):
    top = 'fps = 5\nhistory = "h"\nweb = true\nexplain = true\n'
    settings = check_config(config(top + TWO.format('photos = "p"\nfps = 2', "explain = false")))
    garage, door = settings.cameras
    assert (garage.fps, door.fps, garage.name, door.name) == (2, 5, "garage", "Back/door")
    assert (garage.history, door.history) == (tmp_path / "h/garage", tmp_path / "h/Back%2Fdoor")
    assert (garage.explain, door.explain) == (tmp_path / "explained/garage", None)
    assert garage.model_path == tmp_path / "garage.nsvm" and door.photos is None
    assert garage.disk_cap_bytes == door.disk_cap_bytes == 50 * MIB


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cameras = 2", r"such as \[cameras.garage\]"),
        ("[cameras]", r"such as \[cameras.garage\]"),
        ("[[cameras]]\ncamera = 0", r"such as \[cameras.garage\]"),
        ("[camera.garage]\nfps = 1", r"is written \[cameras.NAME\]"),
        ("[cameras.garage]\nfps = 1", r"\[cameras.garage\] has no camera"),
        ('[cameras.".."]\ncamera = 0', "its name must"),
        (TWO.format("fsp = 1", ""), r"\[cameras.garage\] unknown key 'fsp'. Did you mean 'fps'"),
        (TWO.format("web = 80", ""), "web is for all cameras"),
        (TWO.format('photos = "p"', ""), r"\[cameras.garage\] --photos needs .*--web"),
        (TWO.format('name = "A"', 'name = "a"'), "cannot share the name a"),
        (TWO.format('history = "h"', 'history = "h"'), "cannot share the history"),
        ('gpio = "open=17"\n' + TWO.format("", ""), "cannot share the pin 17"),
        ('web = true\nphotos = "p"\nmodel = "m"\n' + TWO.format("", ""), "cannot share the model"),
        ('inputs = "a.jpg"\n' + TWO.format("", ""), "give no files"),
    ],
)
def test_a_mistake_is_named_with_its_camera(config, text, cause):
    with pytest.raises(EdgeNsvmError, match=f"run.toml: .*{cause}"):
        check_config(config(text))


def test_lines_and_rows_name_their_camera(config, tmp_path, model_path):
    text = f'model = "{model_path}"\ncsv = "log.csv"\njson = true\nframes = 3\n'
    for name in ("dots", "checks"):
        write_video(tmp_path / f"{name}.avi", [photo(name, 0)] * 300)
        text += f'[cameras.{name}]\ncamera = "{name}.avi"\n'
    done = edge_nsvm("run", "--config", config(text))
    expected = [("checks", "checks")] * 3 + [("dots", "dots")] * 3
    with (tmp_path / "log.csv").open() as file:
        for rows in (csv.DictReader(file), map(json.loads, done.stdout.splitlines())):
            assert sorted((row["camera"], row["label"]) for row in rows) == expected
    assert "Frames: 6" in done.stderr


@pytest.mark.slow
def test_one_budget_holds_all_the_cameras(config, tmp_path, model_path):
    write_video(tmp_path / "a.avi", [photo("dots", 0, 1280, 960)] * 3, fps=1)

    def least(count):
        text = f'model = "{model_path}"\ncamera = "a.avi"\nhistory = "h"\nmemory-budget = "8M"\n'
        text += "".join(f"[cameras.c{number}]\n" for number in range(count))
        done = edge_nsvm("run", "--config", config(text))
        assert done.returncode == 1
        return int(done.stderr.split()[-1][:-1])

    assert least(3) >= least(1) + 16


@pytest.mark.slow
def test_cameras_share_a_page_and_a_connection_and_outlast_each_other(config, tmp_path, model_path):
    program("mosquitto")
    with (
        reserved_port() as port,
        closing(Broker(tmp_path, port, "allow_anonymous true\nmax_connections 2")),
        closing(Listener(port)) as listener,
        Scene("dots") as left,
        Scene("checks") as right,
    ):
        right.login, newest = "admin:another", listener.newest
        text = f'model = "{model_path}"\nmqtt = "127.0.0.1:{port}"\nview = "ignore"\n'
        text += f'[cameras.left]\ncamera = "{left.url}"\n[cameras.right]\ncamera = "{right.url}"\n'
        with served("run", "--config", config(text)) as page:

            def report(name):
                return json.loads(page.ask(f"/cameras/{name}/frame")[1].partition(b"\n")[0])

            wait_for(lambda: newest.get("edge-nsvm/left/state") == "dots")
            wait_for(lambda: report("left")["offline"] == [False, True])
            assert "access is refused" in report("right")["fault"]
            wait_for(lambda: newest.get("edge-nsvm/right/availability") == "offline")
            right.login = left.login
            wait_for(lambda: newest.get("edge-nsvm/right/state") == "checks")

            left.flowing.clear()
            right.pattern = "stripes"
            wait_for(lambda: newest["edge-nsvm/right/state"] == "stripes")
            assert wait_for(lambda: report("right").get("result"))["label"] == "stripes"
            assert page.ask("/")[0] == 302 and b"../right/" in page.ask("/cameras/left/")[1]

            entity = json.loads(newest["homeassistant/sensor/edge-nsvm/left/config"])
            own, whole = (each["topic"] for each in entity["availability"])
            assert (own, entity["availability_mode"]) == ("edge-nsvm/left/availability", "all")
            assert newest[whole] == "online"
            page.process.kill()
            wait_for(lambda: newest[whole] == "offline")
    assert PASSWORD not in page.log


def test_a_closed_pipe_ends_every_camera(config, model_path):
    with Scene("dots") as camera:
        text = f'model = "{model_path}"\ncamera = "{camera.url}"\n[cameras.a]\n[cameras.b]\n'
        command = [*COMMAND, "run", "--config", config(text)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            assert run.stdout.readline()[:3] in (b"a #", b"b #")
            run.stdout.close()
            assert run.wait(60) == 0
