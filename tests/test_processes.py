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
TAKING_TURNS = """
import numpy, threadpoolctl
from concurrent.futures import ThreadPoolExecutor
from timbrel.runtime.engine.workers import serial_blas
def show(): print(threadpoolctl.threadpool_info()[0]["num_threads"])
show()
with serial_blas: show()
other = ThreadPoolExecutor(1)
other.submit(serial_blas.__enter__).result(), show()
with serial_blas: other.submit(serial_blas.__exit__).result(), show()
show()
"""
FORKING = """
import os, sys, timbrel
restorer, audio = timbrel.Restorer(threads=2), timbrel.load(sys.argv[1])
first = restorer(audio).samples
sys.exit(os.wait()[1] > 0 if os.fork() else int((restorer(audio).samples != first).any()))
"""


def test_blas_is_serial_while_any_thread_works_and_the_last_gives_it_back():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", TAKING_TURNS], env=environment)
    before, *during, after = printed.split()
    assert during == [b"1"] * 3 and after == before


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
