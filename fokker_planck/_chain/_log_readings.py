"""From the frames of the log scheme to readings of the observables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fokker_planck._axis import Axis
from fokker_planck._chain._lattice import MOST_NODES, Lattice
from fokker_planck._chain._log_scheme import LogFrames
from fokker_planck._chain._readings import VALUES_AT_ONCE, is_power
from fokker_planck._chain._references import Reference
from fokker_planck._observables import Between, Entropy, Fisher, Mean, Readable
from fokker_planck._snapshot import NOTHING, Reading, Snapshot


def log_snapshots(
    frames: LogFrames,
    observables: Sequence[Readable],
    reference: Reference | None,
    depth: float,
    density: float,
    accuracy: float,
) -> Iterator[Snapshot]:
    """Where an observable interpolates densities, steep tails are first filled in by interpolating their logarithms."""
    own = lattice = frames.lattice
    logs = frames.logs.reshape(*frames.logs.shape[:2], *own.shape)
    if not all(is_power(o) or isinstance(o, Fisher | Entropy) for o in observables):
        counted = np.maximum(logs, logs.max() - depth)
        falls = np.array([abs(np.diff(counted, axis=2 + axis)).max() for axis in range(len(own.shape))])
        factors = np.clip(falls * density / 0.8, 1, max((MOST_NODES / 3 / own.size) ** (1 / len(falls)), 1))
        lattice = Lattice(own.low, own.spacing / factors, ((own.shape - 1) * factors).astype(np.int64))
    count = max(VALUES_AT_ONCE // lattice.size, 1)
    shared: dict[Any, Any] = {}
    for first in range(0, len(logs), count):
        part, steps = logs[first : first + count], frames.steps[first : first + count]
        for axis, nodes in enumerate(lattice.nodes if lattice is not own else ()):
            indices, weights = Axis.uniform(own.nodes[axis], 8).stencil(nodes)
            lines = np.moveaxis(part, 2 + axis, -1)
            part = np.moveaxis(np.einsum("...nj,nj->...n", lines[..., indices], weights), -1, 2 + axis)
        log_p = part[:, -1]
        log_q = part[:, 0] if reference is None else reference.log_density(lattice.points, steps).reshape(log_p.shape)
        p, q = (np.where(np.maximum(log_p, log_q) > -660, np.exp(log), 0.0) for log in (log_p, log_q))
        yield Snapshot(
            lattice.axes, steps.astype(float), p, q, p - q, logs=(log_p, log_q), tolerance=accuracy, shared=shared
        )


def read_logs(observable: Readable, snapshot: Snapshot) -> Reading:
    """Here the gap is found by subtracting, so it has the round-off of the logarithms."""
    reading = observable.read(snapshot)
    underflows = reading.scale + reading.doubt < 1e5 * NOTHING  # zero, as far as double precision can tell
    reading = replace(reading, **{part: getattr(reading, part) * ~underflows for part in ("values", "scale", "doubt")})
    noise = 3e-15 * np.sqrt(snapshot.times)
    if isinstance(observable, Fisher) or is_power(observable):
        noise = noise * (noise + 2 * np.sqrt(abs(reading.values)))
    elif isinstance(observable, Mean) and observable.of == "gap":
        noise = noise * Mean(observable.f).read(snapshot).scale
    elif not isinstance(observable, Between) or observable.divergence.epsilon:
        return reading
    return reading.doubting(noise, "the laws differ by less than their round-off")
