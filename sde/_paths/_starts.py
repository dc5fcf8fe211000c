"""Draws from the initial law. Reflecting walls cut it off, and periodic walls wrap it."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import ndtr, ndtri

from .._diffusion import Diffusion
from .._errors import InputError
from .._starts import Density, Gaussian
from ._dynamics import Process

_CELLS = 2**18
_PROPOSALS = 2**18
_LEAST_ACCEPTANCE = 1e-4


def draw_starts(process: Process, paths: int, generator: np.random.Generator) -> NDArray[np.float64]:
    """[path, coordinate]"""
    law, shape = process.initial, (paths, process.dimension)
    walls = np.array(process.domain).T if isinstance(process, Diffusion) and process.domain else None
    cut = walls if isinstance(process, Diffusion) and process.boundary == "reflecting" else None
    if isinstance(law, Density):
        low, high = np.array(law.box).T
        if cut is not None:
            low, high = np.maximum(low, cut[0]), np.minimum(high, cut[1])
        points = _by_rejection(law, low, high, paths, generator)
    elif cut is None:
        points = law.mean + law.std * generator.standard_normal(shape)
    else:
        points = _truncated(law, cut, generator.random(shape))
    return points if walls is None or cut is not None else walls[0] + (points - walls[0]) % (walls[1] - walls[0])


def _truncated(law: Gaussian, walls: NDArray[np.float64], uniforms: NDArray[np.float64]) -> NDArray[np.float64]:
    low, high = ndtr((walls - law.mean) / np.where(law.std > 0, law.std, 1.0))
    return np.clip(law.mean + law.std * ndtri(np.clip(low + (high - low) * uniforms, 1e-300, 1 - 1e-16)), *walls)


def _by_rejection(
    law: Density, low: NDArray[np.float64], high: NDArray[np.float64], paths: int, generator: np.random.Generator
) -> NDArray[np.float64]:
    """Under a ceiling that is constant on the cells of a grid. A draw above it raises it, and the sampling restarts."""
    dimension = len(low)
    side = int(_CELLS ** (1 / dimension) + 1e-9)
    corners = np.arange(side**dimension)[:, None] // side ** np.arange(dimension) % side
    width = (high - low) / side
    ceiling = law(*(low + width * (corners + 0.5)).T)
    for axis in range(dimension):  # A neighbour's value covers a cell that an edge of the density cuts through.
        ceiling = np.maximum.reduce([np.roll(ceiling, shift * side**axis) for shift in (-1, 0, 1)])
    if (width <= 0).any() or not ceiling.any():
        raise InputError("the initial density is zero everywhere in its box and inside the walls")
    ceiling = 1.25 * ceiling + 0.05 * ceiling.mean()
    accepted: list[NDArray[np.float64]] = []
    count = rounds = 0
    while count < paths:
        rounds += 1
        if rounds > 200 and count < _LEAST_ACCEPTANCE * rounds * _PROPOSALS:
            raise InputError("the initial density is too peaked to draw from: give it a tighter box")
        cells = generator.choice(len(ceiling), _PROPOSALS, p=ceiling / ceiling.sum())
        points = low + width * (corners[cells] + generator.random((_PROPOSALS, dimension)))
        values = law(*points.T)
        if (above := values > ceiling[cells]).any():
            np.maximum.at(ceiling, cells[above], 4 * values[above])
            accepted, count = [], 0
        else:
            accepted.append(points[generator.random(_PROPOSALS) * ceiling[cells] < values])
            count += len(accepted[-1])
    return np.concatenate(accepted)[:paths]
