import click
import pytest

from edge_nsvm.cli.run import check_config, run
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live.settings import Settings


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "run.toml").write_bytes(text.encode(encoding))
        return tmp_path / "run.toml"

    return write


def test_the_file_can_hold_every_option(config, tmp_path):
    pairs = {
        "model": f"{tmp_path}/door.nsvm", "camera": 0, "fps": 2.5, "frames": 9, "threads": 2,
        "kernels": "c", "memory-budget": "96M", "unknown": 0.1, "gate-threshold": 3, "debounce": 2,
        "csv": f"{tmp_path}/a.csv", "mqtt": "mqtts://broker.example", "mqtt-ca": f"{tmp_path}/ca",
        "name": "Tür", "webhook": "http://hook.example/a", "on-change": "true", "gpio": "open=17",
        "explain": f"{tmp_path}/e", "save-doubtful": f"{tmp_path}/d", "doubtful-below": 0.5,
        "disk-cap": "1G", "web": 8000, "zones": f"{tmp_path}/z.toml", "debounce-unknown": 9,
        "save-snapshots": f"{tmp_path}/s", "threshold": "open=0.9", "view": "new",
        "history": f"{tmp_path}/h", "photos": f"{tmp_path}/p", "task": "locate", "teacher": "net",
        "keep": f"{tmp_path}/k",
    }  # fmt: skip
    flags = {"cascade": False, "gate": False, "json": True, "changes-only": True}
    flags["send-snapshots"] = True
    lines = [f"{key} = {value!r}" for key, value in pairs.items()]
    lines += [f"{key} = {str(value).lower()}" for key, value in flags.items()]
    typed = [f"--{key}={value}" for key, value in pairs.items()]
    typed += [f"--{key}" if value else f"--no-{key}" for key, value in flags.items()]
    expected = Settings(**run.make_context("run", typed).params)
    assert check_config(config("\n".join(lines))) == expected
    options = {max(p.opts, key=len)[2:] for p in run.params if isinstance(p, click.Option)}
    assert options == {*pairs, *flags, "config"}


def test_a_file_from_notepad_reads_the_same_and_paths_start_beside_it(config, tmp_path):
    text = (
        '# Tür\r\ninputs = ["a", "b.jpg"]\r\nmemory_budget = "1G"\r\nexplain = true\r\nweb = false'
    )
    settings = check_config(config(text, "utf-8-sig"))
    assert settings.inputs == (tmp_path / "a", tmp_path / "b.jpg")
    assert settings.explain == tmp_path / "explained"
    assert (settings.memory_budget_bytes, settings.web, settings.gate) == (1 << 30, None, None)


def test_the_command_line_wins_wherever_it_stands(config):
    path = config("camera = true\nfps = 5\ngate = true\nframes = 3")
    options = run.make_context("run", ["--fps", "1", "--config", str(path), "--no-gate"]).params
    assert [options[name] for name in ("camera", "fps", "gate", "frames")] == ["auto", 1, False, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("camrea = 0", "unknown key 'camrea'. Did you mean 'camera'"),
        ("no-gate = true", "Write gate = false"),
        ("[run]\nfps = 1", r"no \[sections\]"),
        ("[mqtt]\npassword = 'hunter2'", "mqtt: must be a number or a text"),
        ("mqtt = mqtt://me:hunter2@broker.example", "not valid TOML.*line 1"),
        ("mqtt = 'htp://me:hunter2@broker.example'", "--mqtt takes"),
        ("fps = 0", "fps: .*not in the range"),
        ("unknown = 0.7", "unknown: .*not in the range"),
        ("fps = nan", "fps: nan is not a finite"),
        ("threads = 1.5", "threads: .*not a valid integer"),
        ("json = 'no'", "json: must be true or false"),
        ("explain = 'false'", "explain: .* Write true or false without quotes"),
        ("camera = 'True'", "camera: .*in quotes"),
        ("mqtt = 'off'", "mqtt: .*remove the line"),
        ("csv = ''", "csv: .*remove the line"),
        ("explain = 0", "explain: must be true or false.*not the number 0"),
        ("mqtt = 1883", "mqtt: must be a text"),
        ("[[zone]]\nname = 'a'", "file of their own"),
        ("send-snapshots = true", "needs --mqtt or --webhook"),
        ("memory-budget = 'lots'", "memory-budget: 'lots' is not a size"),
        ("disk-cap = '1M'\ndisk_cap = '2M'", "set twice"),
        ("camera = 0\ninputs = 'a.jpg'", "not both"),
        ("mqtt = 'broker.example'\nmqtt-ca = 'ca.pem'", "mqtts://"),
        ("#" * (1 << 20) + "\n", "over the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_file(config, text, cause):
    with pytest.raises(EdgeNsvmError, match=rf"run\.toml: .*{cause}") as caught:
        check_config(config(text))
    assert "hunter2" not in str(caught.value)


def test_another_encoding_is_named(config):
    with pytest.raises(EdgeNsvmError, match="Save it as UTF-8"):
        check_config(config("fps = 1", "utf-16"))
