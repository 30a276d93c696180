"""Doing many items: in turn, in local processes, or on a Dask cluster."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from dataclasses import replace
from multiprocessing import get_context

from timbrel.errors import TimbrelError
from timbrel.jobs.execute import Result, execute
from timbrel.jobs.io import PIPE
from timbrel.jobs.job import Job
from timbrel.jobs.plan import Item
from timbrel.runtime.engine.workers import core_count

FILES_WORTH_A_PROCESS = 8  # with fewer for each core, threads within a file do better


def run_all(
    job: Job,
    items: Sequence[Item],
    overwrite: bool = False,
    scheduler: str | None = None,
    on_progress: Callable[[float], None] = lambda share_of_item: None,
) -> Iterator[Result]:
    """Yield each item's result as it ends. One failure does not stop the rest."""
    cores = job.threads or core_count()
    job.settings()
    if scheduler:
        yield from _on_cluster(job, items, overwrite, scheduler)
    elif cores > 1 and job.device == "cpu" and len(items) >= FILES_WORTH_A_PROCESS * cores:
        pool = ProcessPoolExecutor(cores, get_context("spawn"), _ignore_interrupts)
        try:
            yield from _gather(pool, _execute_interruptibly, job, items, overwrite)
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        yield from (execute(job, item, overwrite, on_progress) for item in items)


def _gather(
    executor: Executor,
    work: Callable[[Job, Item, bool], Result],
    job: Job,
    items: Sequence[Item],
    overwrite: bool,
) -> Iterator[Result]:
    single = replace(job, threads=1)
    futures = {executor.submit(work, single, item, overwrite): item for item in items}
    for future in as_completed(futures):
        if error := future.exception():
            yield Result(futures[future], "failed", (f"its worker failed: {error!r}",))
        else:
            yield future.result()


def _on_cluster(job: Job, items: Sequence[Item], overwrite: bool, address: str) -> Iterator[Result]:
    from distributed import Client

    if any(PIPE in (item.source, item.output) for item in items):
        raise TimbrelError("--scheduler works on files, not on standard input or output")
    # Workers have their own working folders.
    items = [replace(i, source=i.source.absolute(), output=i.output.absolute()) for i in items]
    job = job.anywhere()
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise TimbrelError(f"cannot reach a Dask scheduler at {address}") from None
    with client:
        yield from _gather(client.get_executor(pure=False), execute, job, items, overwrite)


_interrupted = False


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _execute_interruptibly(job: Job, item: Item, overwrite: bool) -> Result:
    """In a pool's process: Ctrl-C ends the item under way, and those already queued."""
    global _interrupted
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if not _interrupted:
            return execute(job, item, overwrite)
    except KeyboardInterrupt:
        _interrupted = True
    finally:
        _ignore_interrupts()
    return Result(item, "failed", ("interrupted",))
