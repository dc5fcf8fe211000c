"""Other ways to simulate the path workloads, each on all cores and in float64.

A peer takes a workload and returns a function from start states [path, coordinate] to end states.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

CORES = os.cpu_count()


class Workload(NamedTuple):
    paths: int
    steps: int
    dimension: int
    dt: float
    beta: float
    batch: int = 0  # 0 for a diffusion

    @property
    def noise(self):
        return float(np.sqrt(2 * self.dt / self.beta))


def tumours():
    """Standardised features, and labels 0 or 1."""
    table = np.loadtxt(Path(__file__).parents[2] / "verification/scenarios/cancer.csv", delimiter=",", skiprows=1)
    return table[:, :-1].copy(), (table[:, -1] + 1) / 2


def numba_threads(work):
    """Scalar loops with fast math, and a thread and a NumPy `Generator` (ziggurat) for each core."""
    import numba

    steps, dimension, dt, batch, noise = work.steps, work.dimension, work.dt, work.batch, work.noise

    def double_well(w, rng):
        for path in range(len(w)):
            x = w[path, 0]
            for _ in range(steps):
                x += -dt * x * (x * x - 1) + noise * rng.standard_normal()
            w[path, 0] = x

    def ripples(w, rng):
        for path in range(len(w)):
            x, y = w[path, 0], w[path, 1]
            for _ in range(steps):
                pull = np.tanh(x - y)
                x += -dt * (pull - np.sin(2 * x) + 0.2 * x) + noise * rng.standard_normal()
                y += -dt * (0.2 * y - pull) + noise * rng.standard_normal()
            w[path, 0], w[path, 1] = x, y

    def logistic(w, rng, features, labels):
        for path in range(len(w)):
            gradient = np.zeros(dimension)
            for _ in range(steps):
                for _ in range(batch):
                    row, margin = int(rng.random() * len(labels)), 0.0
                    for j in range(dimension):
                        margin += features[row, j] * w[path, j]
                    residual = 1 / (1 + np.exp(-margin)) - labels[row]
                    for j in range(dimension):
                        gradient[j] += residual * features[row, j]
                for j in range(dimension):
                    w[path, j] += -dt / batch * gradient[j] + noise * rng.standard_normal()
                    gradient[j] = 0.0

    kernel = numba.njit({1: double_well, 2: ripples}.get(dimension, logistic), fastmath=True, nogil=True)
    data, pool, generators = (
        tumours() if batch else (),
        ThreadPoolExecutor(CORES),
        np.random.default_rng(1).spawn(CORES),
    )

    def run(starts):
        shares = np.array_split(starts.copy(), CORES)
        list(pool.map(lambda share, rng: kernel(share, rng, *data), shares, generators))
        return np.concatenate(shares)

    return run


def _jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_num_cpu_devices", CORES)
    return jax, jax.numpy


def _on_all_cores(jax, solve):
    mapped, keys = jax.pmap(solve), jax.random.split(jax.random.key(1), CORES)
    return lambda starts: np.asarray(mapped(keys, starts.reshape(CORES, -1, starts.shape[1]))).reshape(starts.shape)


def _scan(jax, step, key, w, steps):
    return jax.lax.scan(lambda w, key: (step(key, w), None), w, jax.random.split(key, steps))[0]


def _gradient(jnp, w):
    """Of either diffusion's potential, for w[coordinate, path]."""
    if len(w) == 1:
        return w * (w * w - 1)
    x, y = w
    pull = jnp.tanh(x - y)
    return jnp.stack([pull - jnp.sin(2 * x) + 0.2 * x, 0.2 * y - pull])


def jax_scan(work):
    """Hand-written gradients under `lax.scan`."""
    jax, jnp = _jax()
    if not work.batch:

        def euler(key, w):
            return w - work.dt * _gradient(jnp, w) + work.noise * jax.random.normal(key, w.shape)

        return _on_all_cores(jax, lambda key, w: _scan(jax, euler, key, w.T, work.steps).T)
    features, labels = map(jnp.asarray, tumours())

    def step(key, w):
        batch_key, noise_key = jax.random.split(key)
        rows = jax.random.randint(batch_key, (len(w), work.batch), 0, len(labels), jnp.int32)
        residuals = jax.nn.sigmoid(jnp.einsum("cbd,cd->cb", features[rows], w)) - labels[rows]
        descent = work.dt / work.batch * jnp.einsum("cb,cbd->cd", residuals, features[rows])
        return w - descent + work.noise * jax.random.normal(noise_key, w.shape)

    return _on_all_cores(jax, lambda key, w: _scan(jax, step, key, w, work.steps))


def diffrax_euler(work):
    """With its fastest Brownian motion and no adjoint."""
    jax, jnp = _jax()
    import diffrax
    import lineax

    def diffusion(t, w, _):
        return lineax.DiagonalLinearOperator(jnp.full(w.shape, np.sqrt(2 / work.beta)))

    def solve(key, w):
        terms = diffrax.MultiTerm(
            diffrax.ODETerm(lambda t, w, _: -_gradient(jnp, w)),
            diffrax.ControlTerm(diffusion, diffrax.UnsafeBrownianPath(w.T.shape, key)),
        )
        horizon = work.steps * work.dt
        return (
            diffrax.diffeqsolve(terms, diffrax.Euler(), 0.0, horizon, work.dt, w.T, adjoint=diffrax.ForwardMode())
            .ys[0]
            .T
        )

    return _on_all_cores(jax, solve)


def blackjax_sgld(work):
    jax, jnp = _jax()
    import blackjax

    features, labels = map(jnp.asarray, tumours())

    def log_density(w, rows):
        margins = features[rows] @ w
        return jnp.mean(labels[rows] * margins - jax.nn.softplus(margins))

    sgld = blackjax.sgld(jax.grad(log_density))
    each_chain = jax.vmap(lambda key, w, rows: sgld.step(key, w, rows, work.dt, 1 / work.beta))

    def step(key, w):
        batch_key, noise_key = jax.random.split(key)
        rows = jax.random.randint(batch_key, (len(w), work.batch), 0, len(labels), jnp.int32)
        return each_chain(jax.random.split(noise_key, len(w)), w, rows)

    return _on_all_cores(jax, lambda key, w: _scan(jax, step, key, w, work.steps))
