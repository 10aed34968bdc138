"""Starting Ray, and leaving nothing behind."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from hedgerow.cluster.environment import environment

WORK = """
import pathlib, subprocess, sys, time, ray
from hedgerow.cluster.session import session

folder = pathlib.Path(sys.argv[1])
with session(leftovers=[folder]):
    folder.mkdir()
    orphan = ray.remote(lambda: subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
    ray.get(orphan.remote())
    print("mine", subprocess.Popen(["sleep", "600"], start_new_session=True).pid, flush=True)
    time.sleep(600)
"""


def test_variables_get_their_old_values_back(monkeypatch):
    monkeypatch.setenv("HEDGEROW_OLD", "old")
    with pytest.raises(KeyError), environment(HEDGEROW_OLD="new", HEDGEROW_NEW="new"):
        assert os.environ["HEDGEROW_OLD"] == os.environ["HEDGEROW_NEW"] == "new"
        raise KeyError
    assert os.environ["HEDGEROW_OLD"] == "old" and "HEDGEROW_NEW" not in os.environ


@pytest.mark.slow
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_kill_9_leaves_nothing_of_a_private_ray_and_spares_the_users_own_processes(kill, tmp_path):
    command = [sys.executable, "-c", WORK, tmp_path / "copies"]
    driver = psutil.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    own = psutil.Process(int(next(line for line in driver.stdout if line.startswith("mine")).split()[1]))
    family = [process for process in driver.children(recursive=True) if process != own]
    kill(driver.pid, signal.SIGKILL)
    driver.wait()
    _, alive = psutil.wait_procs(family, timeout=15)
    spared = own.status() != psutil.STATUS_ZOMBIE
    own.kill()
    assert len(family) > 5 and not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    assert spared and not (tmp_path / "copies").exists()
