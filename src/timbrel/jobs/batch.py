"""Doing many items: in turn, in local processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from queue import Empty, SimpleQueue

from timbrel.errors import TimbrelError
from timbrel.jobs.execute import Result, execute
from timbrel.jobs.io import PIPE
from timbrel.jobs.job import Job
from timbrel.jobs.plan import Item
from timbrel.processes import Processes
from timbrel.runtime.engine.workers import core_count

FILES_WORTH_A_PROCESS = 8  # with fewer for each core, threads within a file do better
PATIENCE_S = 10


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
        with Processes(cores) as pool:
            yield from _gather(pool, job, items, overwrite)
    else:
        yield from (execute(job, item, overwrite, on_progress) for item in items)


def _gather(
    executor: Executor,
    job: Job,
    items: Sequence[Item],
    overwrite: bool,
    check: Callable[[], None] = lambda: None,
) -> Iterator[Result]:
    """`check` is called whenever nothing has ended for a while."""
    single, ended = replace(job, threads=1), SimpleQueue[Future[Result]]()
    futures = {executor.submit(execute, single, item, overwrite): item for item in items}
    for future in futures:
        future.add_done_callback(ended.put)
    while futures:
        try:
            item = futures.pop(future := ended.get(timeout=PATIENCE_S))
        except Empty:
            check()
            continue
        if error := future.exception():
            cause = (
                str(error) if isinstance(error, TimbrelError) else f"its worker failed: {error!r}"
            )
            yield Result(item, "failed", (cause,))
        else:
            yield future.result()


def _on_cluster(job: Job, items: Sequence[Item], overwrite: bool, address: str) -> Iterator[Result]:
    from distributed import Client

    if any(PIPE in (item.source, item.output) for item in items):
        raise TimbrelError("--scheduler works on files, not on standard input or output")
    # Workers have their own working folders.
    items = [item.anywhere() for item in items]
    job = job.anywhere()
    try:
        client = Client(address, timeout=PATIENCE_S)
    except (OSError, ValueError):
        raise TimbrelError(f"cannot reach a Dask scheduler at {address}") from None

    def check() -> None:
        if not client.nthreads():
            raise TimbrelError(f"the Dask scheduler at {address} has no workers")

    with client:
        yield from _gather(client.get_executor(pure=False), job, items, overwrite, check)
