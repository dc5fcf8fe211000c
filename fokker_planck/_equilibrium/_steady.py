"""The stationary law of a drift with no potential at hand: the null vector of the generator."""

from functools import cached_property

import numpy as np
from scipy import sparse

import sde
from fokker_planck._axis import Array, along, mesh
from fokker_planck._equilibrium._boxes import DEPTH
from fokker_planck._equilibrium._elements import NO_REST, Elements, Mesher, error_model, factorised
from fokker_planck._observables import DensityAt, Mean
from fokker_planck._quadrature import lobatto
from fokker_planck._refinement import Estimate, OutOfReach, refine
from fokker_planck._snapshot import Snapshot


class Steady:
    def __init__(self, process: sde.Diffusion, rtol: float) -> None:
        self._process, self._rtol = process, rtol
        self._mesher = Mesher(process, DEPTH if process.dimension == 1 else 12 - np.log(min(rtol, 1e-3)))
        self.exact_tails = process.dimension == 1 and process.boundary != "periodic"
        self._snapshots: dict[int, Snapshot] = {}
        self._logs: dict[int, Array] = {}  # on a line, by the number of nodes
        try:
            first = self._snapshot(0)
        except OutOfReach as stop:
            raise sde.InputError(f"this stationary law is out of reach ({stop}); use solve at a late time") from None
        if not process.domain and _leaks(process, first):
            raise sde.InputError(NO_REST)

    def _snapshot(self, level: int) -> Snapshot:
        if level not in self._snapshots:
            elements, beta = self._mesher.elements(level), float(self._process.beta_at(0.0))
            if self.exact_tails:
                density = np.exp(self._logs.setdefault(len(elements.mass), _without_flux(elements, beta)))
            else:
                density = _null_vector(elements, beta, level)
            density = (density / (elements.mass @ density)).reshape(1, *(len(axis.nodes) for axis in elements.axes))
            tolerance = min(max(1e-3 * self._rtol, 1e-13), 1e-9)
            self._snapshots[level] = Snapshot(
                elements.axes, np.zeros(1), density, density, 0 * density, tolerance=tolerance
            )
        return self._snapshots[level]

    def _refined(self, observable: Mean | DensityAt) -> Estimate:
        return refine(
            lambda level: [observable.read(self._snapshot(level))],
            error_model(self._process),
            rtol=self._rtol,
            atol=0.0,
        )[0]

    @cached_property
    def _finest(self) -> tuple[Snapshot, float]:
        """The level on which the density has converged, and its error relative to the peak."""
        points = np.stack(np.broadcast_arrays(*mesh([axis.nodes[::2] for axis in self._snapshot(0).axes])), axis=-1)
        estimate = self._refined(DensityAt(points.reshape(-1, self._process.dimension)))
        return self._snapshots[max(self._snapshots)], float(estimate.error.max() / estimate.values.max())

    @property
    def box(self) -> Array:
        return np.array([axis.breaks[[0, -1]] for axis in self._finest[0].axes])

    @property
    def error(self) -> float:
        return self._finest[1]

    def log_density(self, *coordinates: Array) -> Array:
        if self.exact_tails:
            return self._along_the_line(coordinates[0])
        snapshot, shape = self._finest[0], np.broadcast_shapes(*(x.shape for x in coordinates))
        if [x.shape for x in coordinates] == [x.shape for x in mesh([x.ravel() for x in coordinates])]:
            values = snapshot.p[0]  # a tensor grid is interpolated one axis at a time
            for k, (axis, x) in enumerate(zip(snapshot.axes, coordinates, strict=True)):
                values = along(axis.interpolation(x.ravel()), values, k)
        else:
            points = np.stack(np.broadcast_arrays(*coordinates), axis=-1).reshape(-1, len(coordinates))
            values = DensityAt(points).read(snapshot).values
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(values, 0)).reshape(shape)

    def _along_the_line(self, x: Array) -> Array:
        """The value at the node below, plus the integral of beta times the drift from there."""
        axis = self._finest[0].axes[0]
        nodes, logs = axis.nodes, self._logs[len(axis.nodes)]
        below = np.maximum(np.searchsorted(nodes, x) - 1, 0)
        points, weights = np.polynomial.legendre.leggauss(24)
        half = (x - nodes[below]) / 2
        work = half * (self._process.drift[0](x[..., None] - half[..., None] * (1 + points)) @ weights)
        return logs[below] + self._process.beta_at(0.0) * work - np.log(axis.weights @ np.exp(logs))

    def mean(self, f: sde.Field) -> Estimate:
        return self._refined(Mean(f))


def _leaks(process: sde.Diffusion, snapshot: Snapshot) -> bool:
    """Whether the drift points outwards all over one face of the box, or the law piles up against it."""
    for axis, component in enumerate(process.drift):
        drift = np.moveaxis(component(*snapshot.coordinates), axis, 0)
        if (drift[0] <= 0).all() or (drift[-1] >= 0).all():
            return True
    return bool(np.max(snapshot.size(abs(snapshot.p)).outskirts) > 0.2)


def _without_flux(elements: Elements, beta: float) -> Array:
    """On a line no flux remains, so log p is the integral of beta times the drift, however deep the wells are."""
    (axis,), (flux,) = elements.axes, elements.fluxes
    nodes = lobatto(axis.order - 1)[0]
    basis = np.polynomial.legendre
    primitive = basis.legvander(nodes[1:], axis.order) @ basis.legint(
        np.linalg.inv(basis.legvander(nodes, axis.order - 1)), lbnd=-1
    )
    within = beta * np.diff(axis.breaks)[:, None] / 2 * (flux.drift.reshape(-1, axis.order) @ primitive.T)
    logs = np.append(0.0, within + (np.cumsum(within[:, -1]) - within[:, -1])[:, None])
    return logs - logs.max()


def _null_vector(elements: Elements, beta: float, level: int) -> Array:
    """Inverse iteration. Each level starts from its own lopsided guess, so wells that barely exchange mass disagree."""
    generator, rng = elements.generator(beta), np.random.default_rng(level)
    shift = 1e-14 * np.median(abs(generator.diagonal()) / elements.mass)
    solver = factorised(generator + sparse.diags_array(shift * elements.mass))
    tilt = sum(x * rng.normal(0, 4) / np.ptp(x) for x in mesh([axis.nodes for axis in elements.axes]))
    density = np.exp(tilt - np.max(tilt)).ravel()
    for _ in range(3):
        density = solver.solve(elements.mass * density)
        density /= elements.mass @ density
    return density
