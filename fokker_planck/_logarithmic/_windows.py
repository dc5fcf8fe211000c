"""Reading an observable off the logarithms of the laws, on a grid placed where its integrand lives."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fokker_planck._axis import Array, Axis, mesh
from fokker_planck._logarithmic._polynomials import Polynomials
from fokker_planck._observables import Between, Fisher
from fokker_planck._snapshot import Reading, Snapshot
from fokker_planck._starts import Known

DEPTH = 32.0  # e-folds below its peak at which an integrand is left out
SEARCH = (200, 48, 20)  # nodes on an axis while looking for the window, by dimension
NODES = (1500, 130, 40)  # and for the integral, on the first level

LogFunction = Callable[[Sequence[Array]], Array]


class Laws:
    """p and q at one time, normalised. `reached` [axis, side] marks the sides of the box that a window has touched."""

    def __init__(self, space: Polynomials, logs: Array, fixed: Known | None, fineness: float) -> None:
        self.space, self.logs, self.fixed = space, logs.copy(), fixed
        self.count = int(NODES[len(space.box) - 1] * fineness)
        self.reached = np.zeros(space.box.shape, bool)
        nodes, log_p, log_mass = self._integral(lambda nodes: space.at(self.logs[0], nodes))
        self.logs[0] -= log_mass
        if fixed is None:
            ratio = space.at(self.logs[1], nodes)
            if abs(ratio).max() < 1:
                weights = np.exp(log_p - log_p.max())
                self.logs[1] += np.log1p(np.sum(weights * np.expm1(-ratio)) / weights.sum())
            else:
                self.logs[1] += self._integral(lambda nodes: space.at(self.logs[0] - self.logs[1], nodes))[2]

    def read(self, observable: Between | Fisher, t: float) -> Reading:
        def log_integrand(nodes: Sequence[Array]) -> Array:
            log_p, log_q, ratio = self._on(nodes)
            log_p, log_q, ratio = (log_q, log_p, -ratio) if observable.reverse else (log_p, log_q, ratio)
            return (
                observable.divergence.log_integrand(log_p, log_q, ratio) if isinstance(observable, Between) else log_p
            )

        nodes = self._window(log_integrand)
        log_p, log_q, ratio = (values[None] for values in self._on(nodes))
        p, q = np.exp(log_p), np.exp(log_q)
        gap = np.where(abs(ratio) < 1, q * np.expm1(ratio), p - q)
        reading = observable.read(
            Snapshot(tuple(map(Axis.uniform, nodes)), np.array([t]), p, q, gap, logs=(log_p, log_q))
        )
        return replace(reading, doubt=reading.doubt + (np.inf if self.reached.any() else 0))

    def _on(self, nodes: Sequence[Array]) -> tuple[Array, Array, Array]:
        log_p = self.space.at(self.logs[0], nodes)
        ratio = (
            self.space.at(self.logs[1], nodes) if self.fixed is None else log_p - self.fixed.log_density(*mesh(nodes))
        )
        return log_p, log_p - ratio, ratio

    def _integral(self, function: LogFunction) -> tuple[list[Array], Array, float]:
        nodes = self._window(function)
        values = function(nodes)
        volume = np.prod([x[1] - x[0] for x in nodes])
        return nodes, values, values.max() + np.log(np.exp(values - values.max()).sum() * volume)

    def _window(self, function: LogFunction) -> list[Array]:
        box = self.space.box
        for _ in range(12):
            nodes = [np.linspace(low, high, SEARCH[len(box) - 1]) for low, high in box]
            values = np.nan_to_num(function(nodes), nan=-np.inf, neginf=-np.inf)
            inside = np.argwhere(values >= values.max() - DEPTH)
            ends = np.stack([inside.min(axis=0) - 1, inside.max(axis=0) + 1], axis=1).clip(0, len(nodes[0]) - 1)
            box, before = np.array([x[pair] for x, pair in zip(nodes, ends, strict=True)]), box
            if np.all(np.ptp(box, axis=1) > 0.6 * np.ptp(before, axis=1)):
                break
        self.reached |= (box == self.space.box) & (values.max() > -np.inf)
        return [np.linspace(low, high, self.count) for low, high in box]
