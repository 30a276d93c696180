"""Threads that each take a block of frames."""

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal

from threadpoolctl import OpenBLASController, ThreadpoolController

from timbrel.errors import TimbrelError

type Device = Literal["cpu", "cuda"]  # where the networks run


def core_count() -> int:
    """The cores that this process may use."""
    return getattr(os, "process_cpu_count", os.cpu_count)() or 1  # GPU images have Python 3.12


def per_process[Made](make: Callable[[], Made]) -> Callable[[], Made]:
    """Makes it on first use, and again in a forked child, which has none of its threads."""
    made: dict[int, Made] = {}

    def get() -> Made:
        if os.getpid() not in made:
            for inherited in made.values():  # to free it would wait for those threads
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))
            made[os.getpid()] = make()
        return made[os.getpid()]

    return get


class _SerialBlas:
    """Holds the BLAS to one thread while any of ours work, so that the two do not fight."""

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock, self._users = threading.Lock(), 0
        self._before: list[int] = []

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(self._libraries, counts, strict=True):
            library.set_num_threads(count)
        OpenBLASController.clear_controlling_thread()  # or other threads' changes are ignored

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._before = [library.num_threads for library in self._libraries]
                self._set([1] * len(self._libraries))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._set(self._before)


serial_blas = _SerialBlas()


class Workers:
    def __init__(self, threads: int | None) -> None:
        if threads is not None and threads < 1:
            raise TimbrelError(f"threads must be at least 1, not {threads}")
        self.count = threads or core_count()
        self._pool = per_process(partial(ThreadPoolExecutor, self.count))

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        alone = self.count == 1 or len(items) == 1
        return list(map(work, items) if alone else self._pool().map(work, items))
