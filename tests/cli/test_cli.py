import subprocess
import sys

import pytest

STALLED = """
import atexit, sys, threading, click
from edge_nsvm import EdgeNsvmError
from edge_nsvm.cli import run_command

@click.command()
@click.argument("fault")
def command(fault):
    threading.Thread(target=threading.Event().wait, name="camera", daemon=True).start()
    print("result")
    if fault:
        raise EdgeNsvmError(fault)

atexit.register(print, "Python shut down")
run_command(command)
"""


@pytest.mark.parametrize(("fault", "status"), [("", 0), ("no frame", 1)])
def test_a_stalled_camera_skips_pythons_shutdown_and_loses_no_output(fault, status):
    done = subprocess.run([sys.executable, "-c", STALLED, fault], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "result\n")
    assert done.stderr == (fault and f"Error: {fault}\n")
