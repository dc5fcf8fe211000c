"""Implicit Euler steps for all the axes at once, by sparse elimination: for periodic walls, and for very long steps."""

from typing import Any

import numpy as np
lazy from scipy.sparse import csc_array, diags_array, eye_array
lazy from scipy.sparse.linalg import splu

from fokker_planck._axis import Array, Indices


class Unsplit:
    def __init__(self, rates: Array) -> None:
        """`rates` is [axis, up or down, law, *nodes]."""
        numbers = np.arange(rates[0, 0, 0].size).reshape(rates.shape[3:])
        targets = np.array([[np.roll(numbers, shift, k) for shift in (-1, 1)] for k in range(len(rates))])
        places = targets.ravel(), np.broadcast_to(numbers, targets.shape).ravel()
        self.generators = []
        for law in range(rates.shape[2]):
            jumps = csc_array((rates[:, :, law].ravel(), places), shape=(numbers.size,) * 2)
            jumps.eliminate_zeros()
            self.generators.append(csc_array(jumps - diags_array(jumps.sum(axis=0))))
        self.step, self.solvers = 0.0, list[Any]()

    def advance(self, masses: Array, steps: Array, counts: Indices, out: Array) -> None:
        for k, (step, count) in enumerate(zip(steps, counts, strict=True)):
            if abs(step - self.step) > 1e-13 * step:
                self._factor(step)
            for _ in range(count):
                for law, solver in enumerate(self.solvers):
                    masses[law] = solver.solve(masses[law])
                    masses[law] /= masses[law].sum()  # a long step rounds the mass, and nothing else
                if len(masses) > 1:
                    masses[2] = self.solvers[0].solve(masses[2] + step * (self.generators[2] @ masses[1]))
                    masses[2] -= masses[2].sum() * masses[0]
            out[k] = masses

    def _factor(self, step: float) -> None:
        # Pivots on the diagonal keep the factors of an M-matrix of one sign, and so the masses positive.
        options: dict[str, Any] = {
            "permc_spec": "MMD_AT_PLUS_A",
            "diag_pivot_thresh": 0,
            "options": {"SymmetricMode": True},
        }
        matrices = [eye_array(generator.shape[0], format="csc") - step * generator for generator in self.generators[:2]]
        self.step, self.solvers = step, [splu(matrix, **options) for matrix in matrices]
