"""Checking what a claim assumes."""

from typing import Any

import numpy as np

import sde
from verification._quantities import CONDITIONS, Estimate, Quantities
from verification._sides import place

ROUNDING = 1e-12


def broken(q: Quantities, hypothesis: str | tuple[sde.Node, str, sde.Node]) -> str | None:
    """None if it is met at every checkpoint, or at every step of a chain; otherwise where it fails.

    Where an error leaves it open, a non-strict comparison counts as met, unless `q.cautious`.
    """
    if isinstance(hypothesis, str):
        return CONDITIONS[hypothesis](q)
    if q.process == "sgld":
        q = q.but(at=np.arange(1, q.at.max() + 1))
    first, relation, second = hypothesis
    left, right = (q.evaluate(tree).broadcast(q.at.shape) for tree in (first, second))
    met = _met(*((right, left) if relation[0] == ">" else (left, right)), strict=len(relation) == 1, sure=q.cautious)
    if relation == "==":
        met &= _met(right, left, strict=False, sure=q.cautious)
    if met.all():
        return None
    index = int(np.argmin(met))
    varies = np.ptp(np.nan_to_num([left.value, right.value], posinf=0, neginf=0), axis=1).any()
    where = f" {place(q, index)}" if varies else ""
    return f"the left side is {left.value[index]:.6g} and the right side {right.value[index]:.6g}{where}"


def _met(small: Estimate, large: Estimate, *, strict: bool, sure: bool) -> Any:
    size = np.nan_to_num(np.maximum(np.abs(small.value), np.abs(large.value)), posinf=0.0)
    if strict:
        return small.high + ROUNDING * size < large.low
    if sure:  # constants are proved to a relative 1e-5, and a hypothesis is often met with equality
        return small.high <= large.low + 1e-4 * size + ROUNDING
    return small.low <= large.high + ROUNDING * size
