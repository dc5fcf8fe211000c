"""Pictures of a law: its density in one and two dimensions, its marginals in three."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes

Array = NDArray[np.float64]
Density = Callable[[Array], Array]

_POINTS = {1: 2001, 2: 161, 3: 49}  # on each axis
_VISIBLE = 1e-3  # of a curve's peak; the picture ends where the density stays below this
_LEGEND_ENTRIES = 8
_DASHES = ["-", "--", ":"]


def _sample(density: Density, box: Array) -> tuple[list[Array], Array]:
    axes = [np.linspace(low, high, _POINTS[len(box)]) for low, high in box]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    values = np.asarray(density(points.reshape(-1, len(box)))).reshape(-1, *points.shape[:-1])
    values = np.where(np.isfinite(values), values, 0.0)  # a point start has no density to draw
    return axes, values if len(box) == 1 else values[-1:]


def _sample_visible(density: Density, box: Array) -> tuple[list[Array], Array]:
    """Sample the part of the box where there is something to see; a solver's box reaches far into the tails."""
    for _ in range(40):
        axes, values = _sample(density, box)
        peaks = values.max(axis=tuple(range(1, values.ndim)), keepdims=True)
        seen = np.argwhere((values > _VISIBLE * peaks).any(axis=0))
        if not len(seen):
            break
        ends = np.clip([seen.min(axis=0) - 2, seen.max(axis=0) + 2], 0, len(axes[0]) - 1).T
        if np.ptp(ends, axis=1).min() > 0.75 * len(axes[0]):
            break
        box = np.array([axis[end] for axis, end in zip(axes, ends, strict=True)])
    return axes, values


def plot_law(
    density: Density, box: Array, variables: Sequence[str], labels: Sequence[str], ax: Axes | None = None
) -> Axes:
    """Draw `density(points)`, which is [time, point], over `box`, with one label a time.

    One dimension shows every time. Two show the contours at the last time, and three its marginals.
    """
    if ax is None:
        ax = plt.subplots(layout="constrained")[1]
    axes, values = _sample_visible(density, np.asarray(box, dtype=float))
    if len(axes) == 2:
        contours = ax.contourf(*axes, values[0].T, levels=14, cmap="Blues")
        ax.figure.colorbar(contours, ax=ax, label="density")
        ax.set(xlabel=variables[0], ylabel=variables[1], title=labels[-1])
        return ax
    if len(axes) == 1:
        named = set(np.linspace(0, len(values) - 1, _LEGEND_ENTRIES).round().astype(int))
        colours = plt.colormaps["viridis"](np.linspace(0, 0.85, len(values)))
        for index, row in enumerate(values):
            ax.plot(axes[0], row, color=colours[index], label=labels[index] if index in named else None)
        ax.set(xlabel=variables[0], ylabel="density")
    else:
        for index, axis in enumerate(axes):
            marginal = np.moveaxis(values[0], index, 0)
            for other in reversed([*axes[:index], *axes[index + 1 :]]):
                marginal = np.trapezoid(marginal, other)
            ax.plot(axis, marginal, _DASHES[index], label=variables[index])
        ax.set(xlabel="coordinate", ylabel="marginal density", title=labels[-1])
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False)
    return ax
