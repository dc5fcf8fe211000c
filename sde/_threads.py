"""Compiled kernels on all cores, by plain threads: they survive a fork and leave Ctrl-C to the caller."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

lazy import numba
lazy from numba.np.ufunc import parallel

_worker = threading.local()


def thread_count() -> int:
    """What `numba.set_num_threads` or NUMBA_NUM_THREADS asks for; 1 inside one of our own workers."""
    if getattr(_worker, "busy", False):
        return 1
    # Asking Numba would start its own thread pool, which takes time and is not safe to fork.
    return int(numba.get_num_threads() if parallel._is_initialized else numba.config.NUMBA_NUM_THREADS)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True))


def run_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, cancel: threading.Event | None = None
) -> list[Result]:
    """`function` of each item, in order. Ctrl-C or an error sets `cancel`, and waits for the items already running."""
    items, threads = list(items), thread_count()
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    futures = [_pool(threads, os.getpid()).submit(function, item) for item in items]
    try:
        return [future.result() for future in futures]
    except BaseException:
        if cancel is not None:
            cancel.set()
        wait([future for future in futures if not future.cancel()])
        raise
