import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import pytest

from cosim.base.errors import InputError
from cosim.base.processes import Pool, WorkerError


def test_a_pool_takes_local_classes_and_keeps_the_order(capfd):
    class Gain:
        def __call__(self, x):
            print("noise")
            return 3 * x, os.getpid()

    with Pool(Gain()) as pool:
        values, processes = zip(*pool.map(range(9), 2), strict=True)
    assert values == tuple(range(0, 27, 3))
    assert len(set(processes) - {os.getpid()}) == 2
    assert capfd.readouterr().out == ""
    with pytest.raises(ProcessLookupError):
        os.kill(processes[0], 0)


def test_a_failure_costs_one_call_and_an_interrupt_none():
    with Pool(lambda task: task()) as pool:
        with pytest.raises(WorkerError, match="died with status 7"):
            pool.call(lambda: os._exit(7))
        with pytest.raises(WorkerError, match="ZeroDivisionError"):
            pool.call(lambda: 1 / 0)
        with pytest.raises(InputError, match=r"cannot be sent.*lock"):
            pool.call(threading.Lock())
        assert pool.call(lambda: signal.raise_signal(signal.SIGINT) or sys.stdin.read()) == ""
    with pytest.raises(CancelledError):
        pool.call(int)


OWNER = """
import sys, time
from cosim.base.processes import Worker
def work(_):
    sys.stderr.write("busy\\n")
    time.sleep(60)
for worker in (workers := [Worker(work, fork=sys.argv[1] == "fork") for _ in range(2)]):
    worker.send(None)
time.sleep(60)
"""


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_busy_workers_end_when_their_owner_is_killed(start):
    with subprocess.Popen([sys.executable, "-c", OWNER, start], stderr=subprocess.PIPE) as owner:
        assert [owner.stderr.readline() for _ in range(2)] == [b"busy\n"] * 2
        owner.kill()
        owner.communicate(timeout=30)  # The workers hold this pipe until they too have ended.
