"""Divergences, relative Fisher information and entropy on a snapshot."""

from dataclasses import replace

import numpy as np

import sde
from fokker_planck._axis import Array, along, sums_by_index
from fokker_planck._positive_part import positive_part
from fokker_planck._snapshot import NOTHING, Reading, Snapshot

IN_THE_NOISE = "the value depends on tails that the grid does not resolve"


def read_divergence(divergence: sde.Divergence, snapshot: Snapshot) -> Reading:
    with np.errstate(all="ignore"):
        if divergence.power is None:
            return _kinked(divergence, snapshot)
        if snapshot.logs is not None and not (abs(snapshot.beyond) > 1e-14 and divergence.bounded):
            reading = _in_logs(divergence, snapshot, snapshot.logs)
        else:
            reading = _directly(divergence, snapshot)
        if divergence.kind == "renyi" and divergence.power < 1 and np.any(reading.values * (1 - divergence.power) > 5):
            return _from_overlap(divergence.power, snapshot, reading)
        return reading


def _kinked(divergence: sde.Divergence, snapshot: Snapshot) -> Reading:
    signed = divergence.signed(snapshot.p, snapshot.q, snapshot.gap)
    values, inexact = positive_part(signed, snapshot.axes)
    values += snapshot.beyond * (snapshot.exact == "p")
    size = snapshot.size(np.maximum(signed, 0) if divergence.epsilon or snapshot.beyond else abs(signed) / 2)
    reading = replace(size, values=values, scale=values).doubting(
        inexact, "the grid does not resolve where the laws cross"
    )
    return snapshot.unless_beyond(reading, snapshot.p if divergence.epsilon else snapshot.gap)


def _directly(divergence: sde.Divergence, snapshot: Snapshot) -> Reading:
    laws = snapshot.p, snapshot.q, snapshot.gap
    if snapshot.floor is None:
        integrand = divergence.integrand(np.maximum(laws[0], 0), np.maximum(laws[1], 0), laws[2])
        unsure = np.zeros(len(integrand))
    else:
        floor = np.broadcast_to(snapshot.floor, snapshot.p.shape)
        integrand = _integrand(divergence, *_lifted(*laws, floor, snapshot.exact), snapshot.exact, snapshot.log_exact)
        # What changes when the floor is raised is what the noise could change.
        lowest = np.minimum(*laws[:2]) if not snapshot.exact else laws[snapshot.exact == "p"]
        noisy = np.flatnonzero(lowest < 4 * floor)
        p, q, gap, low, before = (array.ravel()[noisy] for array in (*laws, floor, integrand))
        logs = None if snapshot.log_exact is None else snapshot.log_exact.ravel()[noisy]
        change = (0.5 if divergence.bounded else 2) * abs(
            _integrand(divergence, *_lifted(p, q, gap, 4 * low, snapshot.exact), snapshot.exact, logs) - before
        )
        if not divergence.bounded and snapshot.exact != "q":
            change += 30 * before * ((q < low) & (p > 100 * low))
        time, node = np.divmod(noisy, snapshot.weights.size)
        unsure = sums_by_index(time, change * snapshot.weights.ravel()[node], len(integrand))
    size = _with_outside(divergence, snapshot, integrand) if snapshot.beyond else snapshot.size(integrand)
    total = size.values
    reading = size.doubting(unsure, IN_THE_NOISE)
    values = divergence.finish(total)
    spread = np.maximum(divergence.finish(total + reading.doubt) - values, 0)
    doubt = np.where(np.isfinite(values + spread), spread, np.inf)
    return replace(reading, values=values, scale=values, doubt=doubt, noisy=bool(np.any(unsure > 1e-12 * total)))


def _integrand(
    divergence: sde.Divergence, p: Array, q: Array, gap: Array, exact: str, log_exact: Array | None
) -> Array:
    """Where a fixed q underflows, its logarithm stands in."""
    values = divergence.integrand(p, q, gap)
    if exact == "q" and log_exact is not None and (lost := q < NOTHING).any():
        log_p, log_q = np.log(p[lost]), log_exact[lost]
        values[lost] = np.where(p[lost] > NOTHING, np.exp(divergence.log_integrand(log_p, log_q, log_p - log_q)), 0.0)
    return values


def _lifted(p: Array, q: Array, gap: Array, floor: Array, exact: str) -> tuple[Array, Array, Array]:
    """The densities with their noise made harmless."""
    if exact == "q":
        lifted = np.where(p < floor, np.minimum(q, floor), p)
        return lifted, q, np.where(p < floor, lifted - q, gap)
    if exact == "p":
        q, p, gap = _lifted(q, p, -gap, floor, "q")
        return p, q, -gap
    lift = np.maximum(floor - np.minimum(p, q), 0)
    return p + lift, q + lift, gap


def _with_outside(divergence: sde.Divergence, snapshot: Snapshot, integrand: Array) -> Reading:
    """A fixed law may reach beyond the box of the other. Where it is alone, the integrand is a multiple of it."""
    alone = float(snapshot.exact == "p")
    factor = float(divergence.integrand(*np.array([[alone], [1 - alone], [2 * alone - 1]]))[0])
    if np.isinf(factor):
        return snapshot.size(integrand).doubting(
            np.full(len(integrand), np.inf if abs(snapshot.beyond) > 1e-12 else 0), IN_THE_NOISE
        )
    total = snapshot.total(integrand) + factor * snapshot.beyond
    rest = snapshot.size(abs(integrand - factor * getattr(snapshot, snapshot.exact)))
    return replace(rest, values=total, scale=total, doubt=rest.doubt + 1e-15)


def _log_ratio(snapshot: Snapshot, logs: tuple[Array, Array]) -> Array:
    close = (abs(snapshot.gap) < snapshot.q / 2) & (snapshot.q > 1e20 * NOTHING)
    return np.where(close, np.log1p(snapshot.gap / snapshot.q), logs[0] - logs[1])


def _from_logs(log_integrand: Array, snapshot: Snapshot) -> tuple[Reading, Array]:
    """The integral with its largest value divided out, and the logarithm of the integral."""
    peak = np.nan_to_num(log_integrand.max(axis=tuple(range(1, log_integrand.ndim)), keepdims=True), neginf=0)
    size = snapshot.size(np.exp(log_integrand - peak))
    return size, np.log(size.values) + peak.ravel()


def _in_logs(divergence: sde.Divergence, snapshot: Snapshot, logs: tuple[Array, Array]) -> Reading:
    log_integrand = divergence.log_integrand(*logs, _log_ratio(snapshot, logs))
    size, log_total = _from_logs(log_integrand, snapshot)
    if abs(snapshot.beyond) > 1e-14 and log_total.max() < 600:
        size = _with_outside(divergence, snapshot, np.exp(log_integrand))
        log_total = np.log(size.values)
    values = divergence.finish_log(log_total)
    share = np.where(size.values > 0, size.doubt / size.values, 0.0)
    spread = divergence.finish_log(log_total + np.log1p(share)) - values
    # An integrand that is still large at the edge may go on rising, whatever the logarithm makes of it.
    return replace(
        size, values=values, scale=values, doubt=np.where((share < 0.1) & np.isfinite(values), spread, np.inf)
    )


def _from_overlap(order: float, snapshot: Snapshot, near: Reading) -> Reading:
    """Rényi of an order under 1, at the times when the laws barely overlap and 1 - overlap has lost its digits."""
    floor = 0.0 if snapshot.floor is None else snapshot.floor
    results = []
    for lift in (floor, 4 * floor):
        log_p, log_q = snapshot.logs or (np.log(np.maximum(law, lift)) for law in (snapshot.p, snapshot.q))
        results.append(_from_logs(order * log_p + (1 - order) * log_q, snapshot))
    (size, log_overlap), (_, raised) = results
    far, values = near.values * (1 - order) > 5, log_overlap / (order - 1)
    change = abs(raised - log_overlap)
    doubt = np.where(change < 0.01, (size.doubt / size.values + 4 * change) / (1 - order), np.inf)
    values, doubt = np.where(far, values, near.values), np.where(far, doubt, near.doubt)
    return Reading(
        values, values, doubt, IN_THE_NOISE, np.maximum(size.outskirts, near.outskirts), bool(change.max() > 1e-12)
    )


def read_fisher(snapshot: Snapshot) -> Reading:
    with np.errstate(all="ignore"):
        if snapshot.positive:
            logs = snapshot.logs or (np.log(np.maximum(snapshot.p, NOTHING)), np.log(np.maximum(snapshot.q, NOTHING)))
            ratio = _log_ratio(snapshot, logs)
            underflows = snapshot.logs is None and np.any((snapshot.q < NOTHING) & (snapshot.p > 1e-100))
            reading = snapshot.size(snapshot.p * _squared_gradient(snapshot, [(1.0, np.nan_to_num(ratio, neginf=0))]))
            return replace(reading, doubt=reading.doubt + (np.inf if underflows else 0), noisy=bool(underflows))
        assert snapshot.floor is not None
        integrands = []
        for floor in (snapshot.floor, 4 * snapshot.floor):
            # Only the densities themselves are differentiated: their ratio is noise in the tails.
            p, q, gap = _lifted(snapshot.p, snapshot.q, snapshot.gap, floor, snapshot.exact)
            if snapshot.exact == "q":
                moving = snapshot.p if snapshot.beyond else snapshot.gap
                parts: list[tuple[Array | float, Array]] = [(1.0, moving), (-moving, np.asarray(snapshot.log_exact))]
                p = np.maximum(snapshot.p, floor)
            else:
                parts = [(1.0, snapshot.gap), (-gap / q, snapshot.q)]
            integrands.append(np.where(p > 0, _squared_gradient(snapshot, parts) / p, 0.0))
        return snapshot.size(integrands[0]).doubting(
            2 * snapshot.total(abs(integrands[1] - integrands[0])), IN_THE_NOISE
        )


def _squared_gradient(snapshot: Snapshot, parts: list[tuple[Array | float, Array]]) -> Array:
    """|sum of factor * grad(values)|^2, with each side of a node on its own because of kinks."""
    total = np.zeros(snapshot.p.shape)
    for k, axis in enumerate(snapshot.axes):
        for matrix, share in axis.slopes:
            slope = sum(factor * along(matrix, values, k + 1) for factor, values in parts)
            total += share.reshape((-1,) + (1,) * (len(snapshot.axes) - 1 - k)) * slope**2
    return total


def read_entropy(snapshot: Snapshot) -> Reading:
    terms = -snapshot.p * np.log(np.maximum(abs(snapshot.p), NOTHING))
    size = snapshot.size(abs(terms))
    return replace(size, values=snapshot.total(terms), scale=np.maximum(size.scale, 1))
