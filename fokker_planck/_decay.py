"""The rates at which a diffusion forgets its start: the lowest eigenvalues of its generator."""

import heapq
import warnings
from dataclasses import dataclass

import numpy as np

import sde
from fokker_planck._axis import Array
from fokker_planck._equilibrium._linear import affine_drift
from fokker_planck._refinement import OutOfReach, refine
from fokker_planck._snapshot import Reading
from fokker_planck._stationary import Stationary, check_at_rest, gibbs_potential
lazy from fokker_planck._equilibrium._elements import Mesher, error_model
lazy from fokker_planck._equilibrium._spectra import general_spectrum, reversible_spectrum

MOST_RATES = 100
_EPSILON = np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class DecayRates:
    """Mode k of the law decays like exp(-values[k] t), and turns at the angular speed `frequencies[k]`.

    `converged` says that every `error` is at most rtol times the largest rate.
    """

    values: Array
    error: Array
    frequencies: Array
    converged: bool = True
    reason: str = ""


def decay_rates(process: sde.Diffusion, count: int = 5, *, rtol: float = 1e-4) -> DecayRates:
    """The `count` smallest decay rates, repeated by multiplicity. The first is 0, for the stationary law."""
    check_at_rest(process, rtol, "decay_rates")
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or not 1 <= count <= MOST_RATES:
        raise sde.InputError(f"count must be a whole number from 1 to {MOST_RATES}, not {count!r}")
    rates = (
        _of_linear_drift(affine[0], count, rtol)
        if (affine := affine_drift(process))
        else _on_meshes(process, count, rtol)
    )
    if not rates.converged:
        warnings.warn(f"the decay rates have not converged: {rates.reason}", sde.ConvergenceWarning, stacklevel=2)
    return rates


def _of_linear_drift(matrix: Array, count: int, rtol: float) -> DecayRates:
    """All sums of eigenvalues of -matrix, with repetition."""
    basic, vectors = np.linalg.eig(-matrix)
    queue = [(0.0, 0.0, 0, 0)]
    found: list[tuple[float, float, int]] = []
    while len(found) < count:
        rate, turn, terms, first = heapq.heappop(queue)
        found.append((rate, abs(turn), terms))
        for index in range(first, len(basic)):
            heapq.heappush(queue, (rate + basic[index].real, turn + basic[index].imag, terms + 1, index))
    values, frequencies, terms_used = np.array(found).T
    # Round-off moves an eigenvalue by the condition of the eigenvectors, and at worst by a root of epsilon.
    moved = 16 * min(_EPSILON * np.linalg.cond(vectors), _EPSILON ** (1 / len(basic))) * abs(matrix).max()
    error = moved * terms_used
    converged = bool(error.max() <= rtol * values[-1])
    return DecayRates(values, error, frequencies, converged, "" if converged else "the tolerance is below round-off")


def _on_meshes(process: sde.Diffusion, count: int, rtol: float) -> DecayRates:
    if gibbs_potential(process) is not None:
        Stationary(process)  # refuses a potential that does not confine
    reversible = gibbs_potential(process) is not None or (process.dimension == 1 and process.boundary != "periodic")
    depth = (40, 8, 2)[process.dimension - 1] - np.log(rtol) + 3 * count ** (1 / process.dimension)
    mesher, beta, spectra = (
        Mesher(process, depth, modes=count, factorise=not reversible),
        float(process.beta_at(0.0)),
        [],
    )
    if count == 1:
        return DecayRates(np.zeros(1), np.zeros(1), np.zeros(1))

    def solve(level: int) -> list[Reading]:
        elements = mesher.elements(level)
        # On a line, late levels mean a continuous spectrum, whose crowded eigenvalues are slow to separate.
        crowded = level > 2 and process.dimension == 1 and not process.domain
        tolerance = rtol / 10 if crowded or process.dimension == 3 else 0.0
        spectrum, noise = (reversible_spectrum if reversible else general_spectrum)(elements, beta, count, tolerance)
        spectra.append(spectrum)
        return [Reading(spectrum.real, np.full(count, spectrum[-1].real), noise, "the rates are lost in round-off")]

    try:
        (estimate,) = refine(solve, error_model(process), rtol=rtol, atol=0.0)
    except OutOfReach as stop:
        raise sde.InputError(f"the decay rates of this process are out of reach: {stop}") from None
    values, error = np.append(0.0, np.maximum(estimate.values[1:], 0)), np.append(0.0, estimate.error[1:])
    return DecayRates(values, error, abs(spectra[-1].imag), not estimate.reason, estimate.reason)
