"""Hypotheses that are said in words, because no comparison of numbers expresses them."""

import numpy as np

from verification._quantities._context import Quantities
from verification._quantities._laws import law
from verification._quantities._vocabulary import condition


def _full_batch(q: Quantities) -> bool:
    size, n = q.scenario.batch_size, q.scenario.data.n
    return size == "full" or n == 1 or (size == n and q.scenario.sampling == "without_replacement")


@condition("beta is constant")
def _constant_beta(q: Quantities) -> str | None:
    return "beta follows a schedule" if law(q, "S").beta is None else None


@condition("every batch is the whole data set")
def _whole_batches(q: Quantities) -> str | None:
    return None if _full_batch(q) else f"batches of {q.scenario.batch_size} are drawn from {q.scenario.data.n} examples"


@condition("no batch repeats an example")
def _subset_batches(q: Quantities) -> str | None:
    distinct = q.scenario.batch_size in (1, "full") or q.scenario.sampling == "without_replacement"
    return None if distinct else "batches are drawn with replacement"


@condition("the step size is constant")
def _constant_steps(q: Quantities) -> str | None:
    changes = np.flatnonzero(np.diff(q.step_sizes))
    return f"it changes at step {changes[0] + 2}" if changes.size else None


@condition("the step size never grows")
def _shrinking_steps(q: Quantities) -> str | None:
    rises = np.flatnonzero(np.diff(q.step_sizes) > 0)
    return f"it grows at step {rises[0] + 2}" if rises.size else None
