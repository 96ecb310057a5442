"""A shared thread pool that allows nested parallelism: each call uses only the idle threads."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# The executor starts threads on demand. The semaphore limits how many run beside the caller.
_executor = ThreadPoolExecutor(max_workers=1024)
_idle_threads = threading.Semaphore((os.cpu_count() or 1) - 1)


def set_thread_count(count: int) -> None:
    """Limit subsequent parallel calls to `count` running threads, including the caller."""
    global _idle_threads
    _idle_threads = threading.Semaphore(count - 1)


def run_on_idle_threads(worker: Callable[[], object], max_thread_count: int) -> None:
    """Call `worker` on this thread, and concurrently on up to `max_thread_count - 1` idle ones."""
    idle_threads = _idle_threads

    def run_and_release() -> None:
        try:
            worker()
        finally:
            idle_threads.release()

    futures: list[Future[None]] = []
    while len(futures) < max_thread_count - 1 and idle_threads.acquire(blocking=False):
        futures.append(_executor.submit(run_and_release))
    worker()
    if futures:
        idle_threads.release()  # While this thread is blocked, another may use its core.
        wait(futures)
        idle_threads.acquire()
    for future in futures:
        future.result()


def map_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `[function(item) for item in items]`, computed on this thread and any idle ones."""
    results: dict[int, Result] = {}
    pending = enumerate(items)

    def process_pending(should_stop: Callable[[], bool] = lambda: False) -> None:
        try:
            while not should_stop() and (entry := next(pending, None)):
                results[entry[0]] = function(entry[1])
        except BaseException:
            # Exhaust the iterator, so that no thread starts an item after an error or Ctrl-C.
            list(pending)
            raise

    # In a nested call, the other threads often become idle only after some of the items.
    process_pending(should_stop=_has_idle_thread)
    run_on_idle_threads(process_pending, len(items) - len(results))
    return [results[index] for index in range(len(items))]


def _has_idle_thread() -> bool:
    idle_threads = _idle_threads
    if is_idle := idle_threads.acquire(blocking=False):
        idle_threads.release()
    return is_idle
