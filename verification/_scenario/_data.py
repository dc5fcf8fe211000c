"""The sections [data] and [population], as distinct points with counts or probabilities."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sde
from verification import _limits
from verification._scenario import _schema
from verification._scenario._rows import check_width, read_rows

_SUM_TOLERANCE = 1.001e-3  # 0.333 three times is meant as thirds


@dataclass(frozen=True, eq=False)
class Population:
    """What data sets are drawn from: distinct `points[row, feature]`, each with a positive probability."""

    points: NDArray[np.float64]
    probabilities: NDArray[np.float64]


def merged(points: NDArray[np.float64], weights: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """The distinct points in the order of their first appearance, each with the sum of its weights."""
    rows = np.ascontiguousarray(points + 0.0)  # -0.0 becomes 0.0, so that equal rows have equal bytes
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return rows[first[order]], np.bincount(group, weights).astype(weights.dtype)[order]


def data_in_place(section: _schema.Data, features: dict[str, int], base: Path) -> _schema.Data:
    """The section, checked, with any file's rows written into it."""
    column = section.counts if isinstance(section.counts, str) else None
    points, from_file = read_rows("data", section, features, base, column)
    counts = section.counts
    if from_file is not None:
        if (bad := (from_file % 1 != 0) | (from_file < 0)).any():
            raise sde.InputError(f"data.counts: column {column} must hold whole numbers, not {from_file[bad][0]}")
        counts = [int(count) for count in from_file]
    if isinstance(counts, list):
        _check_length("data.counts", counts, len(points))
        if not 1 <= sum(counts) <= _limits.EXAMPLES:
            raise sde.InputError(f"data.counts must add up to at least 1, and the limit is {_limits.EXAMPLES:.0e}")
    if replace := section.replace:
        check_width("data.replace.with", replace.with_, features)
        if replace.index >= len(points):
            raise sde.InputError(f"data.replace.index is {replace.index}, but the rows are 0 to {len(points) - 1}")
        if counts and not counts[replace.index]:
            raise sde.InputError(f"data.replace.index is {replace.index}, a row whose count is 0: choose another")
    return _schema.Data.model_construct(points=points.tolist(), counts=counts, replace=replace)


def population_in_place(
    section: _schema.Population, data: _schema.Data, features: dict[str, int], base: Path
) -> _schema.Population:
    """The section, checked, with any file's rows written into it. What it leaves out is taken from [data]."""
    if section.points is None and section.file is None:
        section = section.model_copy(update={key: getattr(data, key) for key in _schema.Rows.model_fields})
    elif section.file and not section.columns:
        section = section.model_copy(update={"columns": data.columns})
    column = section.probabilities if isinstance(section.probabilities, str) else None
    points, from_file = read_rows("population", section, features, base, column)
    probabilities = section.probabilities if from_file is None else from_file.tolist()
    if isinstance(probabilities, list):
        _check_length("population.probabilities", probabilities, len(points))
        if min(probabilities) < 0 or abs(sum(probabilities) - 1) > _SUM_TOLERANCE:
            raise sde.InputError(
                f"population.probabilities must be at least 0 and add up to 1, not to {sum(probabilities):.6g}"
            )
    return _schema.Population.model_construct(points=points.tolist(), probabilities=probabilities)


def weighted_rows(points: Any, weights: Any) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """The distinct points that have weight, with their weights; by default each row weighs 1."""
    distinct, totals = merged(np.array(points), np.ones(len(points), int) if weights is None else np.array(weights))
    return distinct[totals > 0], totals[totals > 0]


def rescaled(counts: list[int], n: int, keep: int | None) -> list[int]:
    """Counts that add up to n, each within 1 of its share, with at least one copy of row `keep`."""
    total = sum(counts)
    edges = [(2 * n * edge + total) // (2 * total) for edge in itertools.accumulate(counts, initial=0)]
    scaled = [high - low for low, high in itertools.pairwise(edges)]
    if keep is not None and not scaled[keep]:
        scaled[max(range(len(counts)), key=lambda row: scaled[row] * total - n * counts[row])] -= 1
        scaled[keep] = 1
    return scaled


def _check_length(key: str, values: list[Any], rows: int) -> None:
    if len(values) != rows:
        raise sde.InputError(f"{key} has {len(values)} entries for {rows} rows: give one for each row")
