"""A Dask cluster as an executor."""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

import sde

_SECONDS_TO_CONNECT = 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to the scheduler at this address, whose workers need sgld-verify installed."""
    try:
        from distributed import Client
    except ImportError:
        raise sde.InputError("--scheduler needs Dask: pip install distributed") from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise sde.InputError(f"--scheduler {address}: no Dask scheduler answers there ({error})") from None
    with client:
        if not client.nthreads():
            warnings.warn(f"the scheduler at {address} has no workers yet: waiting for one", stacklevel=1)
        yield client.get_executor(pure=False)
