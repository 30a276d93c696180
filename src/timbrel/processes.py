"""Work in other processes, any of which may be killed."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import get_context, parent_process
from typing import Any

from timbrel.errors import TimbrelError

CLEARING_UP_S = 2


def _hold_interrupts(held: bool) -> None:
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if held else signal.SIG_UNBLOCK, {signal.SIGINT})


@contextmanager
def starting_quietly() -> Iterator[None]:
    """A process started here holds Ctrl-C back, which would break its imports with a traceback."""
    _hold_interrupts(True)
    try:
        yield
    finally:
        _hold_interrupts(False)


class Processes(ThreadPoolExecutor):
    """A process that dies fails only the work that it had. None outlives this one.

    In a shared pool one death fails all the work, so each thread here has a pool of one.
    """

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        return super().submit(self._run, work, *arguments, **named)

    def _run(self, work: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        if (own := threading.get_ident()) not in self._pools:
            self._pools[own] = ProcessPoolExecutor(1, get_context("spawn"), _begin)
        try:
            with starting_quietly():
                future = self._pools[own].submit(_interruptibly, work, *arguments, **named)
            return future.result()
        except BrokenProcessPool:
            self._pools.pop(own).shutdown()
            raise TimbrelError("its process was killed, perhaps for lack of memory") from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        for pool in self._pools.values():
            pool.shutdown(wait)


_interrupted = False


def _note_interrupt(*_: object) -> None:
    global _interrupted
    _interrupted = True


def _begin() -> None:
    signal.signal(signal.SIGINT, _note_interrupt)
    _hold_interrupts(False)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        signal.raise_signal(signal.SIGINT)  # so that a draft is cleared away
        time.sleep(CLEARING_UP_S)
        os._exit(1)


def _interruptibly(work: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Ctrl-C ends the work under way, and any that is given later."""
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if not _interrupted:
            return work(*arguments, **named)
    except KeyboardInterrupt:
        _note_interrupt()
    finally:
        signal.signal(signal.SIGINT, _note_interrupt)
    raise TimbrelError("interrupted")
