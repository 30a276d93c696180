import os
import signal
import subprocess
import sys

import pytest
from helpers import EXAMPLES

from timbrel import TimbrelError
from timbrel.processes import Processes

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL and fork")

ORPHANING = """
import os, signal, time
from timbrel.processes import Processes
pool = Processes(1)
pool.submit(os.getpid).result()
pool.submit(time.sleep, 600)
os.kill(os.getpid(), signal.SIGKILL)
"""
FORKING = """
import os, sys, timbrel
restorer, audio = timbrel.Restorer(threads=2), timbrel.load(sys.argv[1])
first = restorer(audio).samples
sys.exit(os.wait()[1] > 0 if os.fork() else int((restorer(audio).samples != first).any()))
"""


def test_killed_process_fails_only_its_own_work():
    with Processes(2) as pool:
        doomed = pool.submit(signal.raise_signal, signal.SIGKILL)
        others = [pool.submit(abs, -number) for number in range(6)]
        assert [each.result() for each in others] == [*range(6)]
        with pytest.raises(TimbrelError, match="killed"):
            doomed.result()


def test_no_process_outlives_a_killed_command():
    """The pipe closes only once all who inherited it have ended."""
    ran = subprocess.run([sys.executable, "-c", ORPHANING], capture_output=True, timeout=60)
    assert ran.returncode == -signal.SIGKILL


def test_model_works_on_in_a_forked_child():
    command = [sys.executable, "-Wignore", "-c", FORKING, EXAMPLES / "old-tape.mp3"]
    assert subprocess.run(command, timeout=60).returncode == 0
