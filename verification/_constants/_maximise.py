"""The supremum of one problem over R^d: which region to cover, how hard to try, and when to call it infinite."""

from dataclasses import replace

import numpy as np

from verification._constants import _boxes, _probes
from verification._constants._branch import BranchAndBound
from verification._constants._periods import periods, with_free_phases
from verification._constants._problem import Problem
from verification._constants._supremum import Array, Indices, Supremum, largest

MOST_AXES = 4  # beyond this, boxes are not divided
_WORK = 6_000_000  # boxes times operations: about a second when no proof comes
_PER_ROW = 500  # in a location family every row reaches the same maximum, and each needs its own proof
_FIRST_TRY = 2500  # boxes, after which an upper bound that is still infinite is probably right
_INNER_PERIODS = 64


def budget(problem: Problem) -> int:
    boxes = max(_WORK // (len(problem.program) + 20), 10_000) + _PER_ROW * min(len(problem.tree.leaves), 10_000)
    return boxes if problem.variables else 100 * boxes  # a choice among rows alone always ends


def maximise(problem: Problem, nodes: Indices | None = None, floor: float = -np.inf) -> Supremum:
    """Over all rows or pairs of rows, or over the given choices of them. Below `floor` the gap is left open."""
    swap_rows = nodes is None
    nodes = problem.tree.top(problem.sides) if nodes is None else nodes
    dimension = len(problem.variables)
    if dimension > MOST_AXES:
        return _without_dividing(problem, swap_rows)
    period = periods(problem)
    edges = {variable: _boxes.first_edges(dimension) for variable in problem.variables}
    if not period:
        return _over(problem, _boxes.grid(list(edges.values())), nodes, swap_rows, floor)

    freed, phases = with_free_phases(problem.entries, tuple(period))
    outer = Problem(problem.model, freed, problem.gauge)
    cells = 48 if dimension == 1 else 6
    edges |= {phases[variable]: np.linspace(-length / 2, length / 2, cells + 1) for variable, length in period.items()}
    # A coordinate that occurs only in waves needs one period. Any other is followed for many, and freed beyond.
    reach = {variable: _INNER_PERIODS * length for variable, length in period.items() if variable in outer.variables}
    inner_edges = edges | {variable: edges[phases[variable]] for variable in period}
    inner_edges |= {variable: np.unique(np.clip(edges[variable], -end, end)) for variable, end in reach.items()}
    far_boxes = _boxes.grid([np.union1d(edges[v], [-reach.get(v, 0), reach.get(v, 0)]) for v in outer.variables])
    ends = np.array([reach.get(variable, np.inf) for variable in outer.variables])[:, None]
    far_boxes = far_boxes[..., (np.abs(far_boxes).min(axis=1) >= ends).any(axis=0)]
    found = _over(
        problem, _boxes.grid([inner_edges[variable] for variable in problem.variables]), nodes, swap_rows, floor
    )
    if found.blow_up or not reach:
        return found
    if len(outer.variables) > MOST_AXES:
        return _conclude(problem, replace(found, upper=np.inf), swap_rows)

    search = BranchAndBound(outer, far_boxes, nodes, floor=max(found.lower, floor))
    search.run(_FIRST_TRY)
    if np.isfinite(search.upper[0]):
        search.run(budget(outer))
    far = search.result()
    at = dict(zip(freed.variables, far.point, strict=True))
    for variable, length in period.items():  # the nearest point that really has these phases
        at[variable] = at[phases[variable]] + length * round((at[variable] - at[phases[variable]]) / length)
    point = np.array([at[variable] for variable in problem.variables])
    value = float(problem.attained(point[:, None], problem.tree.leaves[list(far.rows)][:, None])[0])
    return _conclude(problem, largest(found, replace(far, lower=value, point=problem.embed(point))), swap_rows)


def _over(problem: Problem, boxes: Array, nodes: Indices, swap_rows: bool, floor: float) -> Supremum:
    search = BranchAndBound(problem, boxes, nodes, floor=floor)
    if np.isinf(search.upper[0]) and len(boxes):
        search.run(_FIRST_TRY)
        if np.isinf(search.upper[0]) and (found := _probes.blow_up_outwards(problem, search.result(), swap_rows=False)):
            return found
    search.run(budget(problem))
    return search.result() if search.upper[0] <= floor else _conclude(problem, search.result(), swap_rows)


def _without_dividing(problem: Problem, swap_rows: bool) -> Supremum:
    """In many dimensions: one enclosure over the whole space for each row, and a search."""
    leaves = problem.tree.leaves
    nodes = leaves[None] if problem.sides == 1 else problem.tree.top(2)
    space = np.broadcast_to(_boxes.WHOLE_LINE, (len(problem.variables), 2, nodes.shape[1]))
    uppers = problem.gauge(problem.enclose(space, nodes))[1]
    rows = tuple(problem.tree.row(nodes[:, np.argmax(uppers)]).tolist())
    start = Supremum(-np.inf, float(uppers.max()), (0.0,) * len(problem.entries.variables), rows)
    return _conclude(problem, start, swap_rows)


def _conclude(problem: Problem, found: Supremum, swap_rows: bool) -> Supremum:
    """Where the gap is still open: look for a blow-up, and failing that raise the lower bound."""
    if found.is_tight or found.blow_up or not problem.variables:
        return found
    if np.isinf(found.upper) and (infinite := _probes.blow_up_outwards(problem, found, swap_rows=swap_rows)):
        return infinite
    found = _probes.climb(problem, found, swap_rows=swap_rows)
    if np.isfinite(found.upper):
        return found
    infinite = _probes.blow_up_nearby(problem, found) or _probes.blow_up_outwards(problem, found, swap_rows=False)
    return infinite or _probes.blow_up_on_the_way(problem, found) or found
