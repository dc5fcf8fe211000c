"""A progress bar for calls that turn out to be long, in a terminal or a notebook."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

QUIET_SECONDS = 1.0
_outermost = threading.Lock()


@contextmanager
def progress(total: float, description: str) -> Iterator[Callable[..., None]]:
    """Yields `advance(amount=1)`, which any thread may call. Only the outermost of nested calls shows a bar."""
    if not _outermost.acquire(blocking=False):
        yield lambda amount=1: None
        return
    began, done, lock = time.monotonic(), 0.0, threading.Lock()
    bar: Any = None

    def advance(amount: float = 1) -> None:
        nonlocal done, bar
        with lock:
            done += amount
            if bar is None and time.monotonic() - began > QUIET_SECONDS:
                bar = _start_bar(total, description)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()
        _outermost.release()


def _start_bar(total: float, description: str) -> Any:
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter))
    bar.add_task(escape(description), total=total)
    bar.start()
    return bar
