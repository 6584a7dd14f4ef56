import cv2
import pytest

from edge_nsvm import EdgeNsvmError
from edge_nsvm.common.memory import MIB
from edge_nsvm.training import memory, train
from edge_nsvm.training import photos as reading
from edge_nsvm.training.tasks.classify.augmentations import USUAL
from edge_nsvm.training.tasks.classify.profiles import BALANCED

VERSION_2 = {
    "proc/self/cgroup": "0::/user/job\n",
    "sys/fs/cgroup/user/job/memory.max": "max\n",
    "sys/fs/cgroup/user/memory.max": "9000\n",
    "sys/fs/cgroup/user/memory.current": "5000\n",
    "sys/fs/cgroup/user/memory.stat": "anon 1\ninactive_file 200\nactive_file 100\n",
}
VERSION_1 = {
    "proc/self/cgroup": "5:cpu:/\n4:memory:/docker/abc\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "8000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "5000\n",
    "sys/fs/cgroup/memory/memory.stat": "inactive_file 7\ntotal_inactive_file 200\n",
}


@pytest.mark.parametrize(("files", "free"), [({}, 10_240), (VERSION_2, 4300), (VERSION_1, 3200)])
def test_free_memory_is_the_least_that_the_machine_and_any_cgroup_leave(tmp_path, files, free):
    for name, text in {"proc/meminfo": "MemFree: 1 kB\nMemAvailable:  10 kB\n", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.free_bytes(tmp_path) == free


@pytest.mark.parametrize(("free_mib", "kept"), [(1000, 4), (250, 2), (170, 1)])
def test_augmentations_give_way_to_the_memory_that_is_free(monkeypatch, caplog, free_mib, kept):
    monkeypatch.setattr(memory, "free_bytes", lambda: free_mib * MIB)
    assert memory.fitting_plan(USUAL, 5000, 2, BALANCED.features, MIB) == USUAL[:kept]
    assert (f"Only {free_mib}M" in caplog.text) == (kept < 4)


def test_what_cannot_fit_is_refused_before_any_photo_is_read(photos, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 20 * MIB)
    with pytest.raises(EdgeNsvmError, match=r"needs about \d+M of memory, and 20M is free"):
        train(photos, progress=lambda *step: pytest.fail("it began"))


@pytest.mark.parametrize(
    "error",
    [MemoryError(), RuntimeError("can't start new thread"), cv2.error("Insufficient memory")],
)
def test_running_out_is_said_and_no_photo_is_blamed(photos, tmp_path, monkeypatch, caplog, error):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setenv("EDGE_NSVM_CACHE", str(tmp_path))
    monkeypatch.setattr(reading, "read_image", fail)
    with pytest.raises(EdgeNsvmError, match="ran out of memory"):
        train(photos)
    assert "Skipped" not in caplog.text


@pytest.mark.parametrize(("each_mib", "threads"), [(1, 4), (40, 2), (110, 1)])
def test_large_photos_are_read_on_fewer_threads(monkeypatch, each_mib, threads):
    monkeypatch.setattr(reading, "usable_cores", lambda: 4)
    monkeypatch.setattr(reading, "decode_bytes", lambda path: (each_mib * MIB, 0))
    assert reading.Photos(["a.png"]).threads == threads


def test_what_a_large_photo_took_is_given_back_before_the_next_is_read(photos, monkeypatch):
    steps = []
    monkeypatch.setattr(reading, "READING_BYTES", 1)
    monkeypatch.setattr(reading, "release_freed", lambda: steps.append("release"))
    two = reading.Photos([photos / "dots/0.png", photos / "dots/1.png"])
    two.map("Reading", lambda: None, lambda *_: steps.append("read"))
    assert steps == ["release", "read", "release", "read", "release"]
