"""Asking the solver, with the questions about one law merged into one solve."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import fokker_planck as fp
import sde
from verification._quantities._context import Quantities
from verification._quantities._estimate import Estimate


class _Request(NamedTuple):
    q: Quantities
    key: Hashable
    laws: Sequence[Any]
    observables: list[Any]


class _Postponed(Exception):
    pass


def _solve(q: Quantities, laws: Sequence[Any], observables: list[Any]) -> list[sde.Curve]:
    return fp.measure(laws[0], laws[1] if len(laws) > 1 else None, q.at, observables, rtol=q.rtol)


def _stacked(q: Quantities, curves: list[sde.Curve]) -> Estimate:
    return Estimate.stack([q.estimate(curve) for curve in curves])


def observe(q: Quantities, key: Hashable, laws: Sequence[Any], observables: Callable[[], list[Any]]) -> Estimate:
    """[observable, checkpoint] from one solve of the first law, which moves, and of the second if there is one."""

    def solve(q: Quantities) -> Estimate:
        asked = [fp.Rate(observable) for observable in observables()] if q.differentiate else observables()
        if q.postponed is not None:
            q.postponed.append(_Request(q, key, laws, asked))
            raise _Postponed
        return _stacked(q, _solve(q, laws, asked))

    return q.cached(key, solve)


def solve_together(q: Quantities, leaves: Sequence[sde.Node]) -> None:
    """Fill the cache for these quantities, with one solve for all that concern the same laws and checkpoints."""
    requests: list[_Request] = []
    for leaf in leaves:
        with suppress(_Postponed):
            q.but(postponed=requests).leaf(leaf)
    groups = defaultdict(list)
    for request in requests:
        groups[request.q.at.tobytes(), *map(id, request.laws)].append(request)
    for group in groups.values():
        curves = iter(_solve(group[0].q, group[0].laws, [each for request in group for each in request.observables]))
        for request in group:
            own = [next(curves) for _ in request.observables]
            request.q.cached(request.key, lambda q, own=own: _stacked(q, own))  # type: ignore[misc]
