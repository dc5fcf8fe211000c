import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import sde
from sde import Gaussian

POINT = Gaussian(0.0, 0.0)
COLD = 1e30  # A beta at which a step is its drift alone.


def assert_covers(curve, truth, widest):
    assert curve.converged
    assert (np.abs(curve.values - truth) <= curve.error).all()
    assert (curve.error <= widest).all()


def one_step(process):
    start = process.initial.mean
    return sde.simulate(process, [1 if isinstance(process, sde.SGLD) else 0.125], paths=3, dt=0.125).states[0] - start


@pytest.mark.parametrize(
    "formula",
    [
        "sin(x*y) + cos(x)*tan(y) + atan(x - y) + erf(x*y)",
        "exp(-x^2)*expm1(y) + log(2 + x)*log1p(y^2) + sqrt(x^2 + y^2)",
        "sinh(x)*cosh(y) + tanh(x/y) + log(cosh(3*x - y)) + sigmoid(x*y)*softplus(a*y)",
        "abs(x - y)^1.7 + max(x, y, 0.1)^3 + min(x, 2*y)*x + x^2*step(x) + x*y*sign(y)",
        "(2 + x)^y + (2 + x)^a + y^(2*b) + 1/(1 + x^2)^2.5 + 2^x + x/y^3",
        "x*y + a*x + t*y + cos(a)*sin(x + b^a)",
    ],
)
@pytest.mark.parametrize("point", [(0.3, -0.7), (-1.1, 0.4)])
@pytest.mark.filterwarnings("ignore:dt = 0.125 is unstable")
def test_drift_matches_the_symbolic_one(formula, point):
    options = {"variables": ["x", "y"], "constants": {"a": 0.7, "b": 2}, "beta": COLD, "initial": Gaussian(point, 0)}
    langevin, diffusion = sde.Langevin(formula, **options), sde.Diffusion([formula, "-x"], **options)
    for process in (langevin, diffusion):
        drift = [float(component(*point)) for component in process.drift]
        np.testing.assert_allclose(one_step(process)[0] / 0.125, drift, rtol=1e-12, atol=1e-12)


def test_gradient_at_a_kink_is_the_mean_of_its_sides():
    assert one_step(sde.Langevin("max(x, 3*x) + abs(x)", beta=COLD, initial=POINT))[0] == pytest.approx(-0.25)


def test_network_gradient_on_data(rng):
    formula = "softplus(-y*(a[0]*tanh(dot(u, x) + b) + a[1]*tanh(dot(v, x)/2 - dot(u, c*x)))) + norm(u - x)"
    objective = sde.Objective(formula, {"u": 11, "b": 1, "v": 11, "a": 2}, {"y": 1, "x": 11}, {"c": 0.3})
    data, start = sde.Dataset(rng.normal(size=(6, 12)), [1, 2, 0, 3, 1, 1]), rng.normal(size=25) / 3
    chain = sde.SGLD(
        objective, data, beta=COLD, step_sizes=[1.0], batch_size="full", weight_decay=0.2, initial=Gaussian(start, 0)
    )
    field, nudges = objective.average(data.points, data.weights, 0.2), 1e-6 * np.eye(25)
    slopes = (field(*(start + nudges).T) - field(*(start - nudges).T)) / 2e-6
    np.testing.assert_allclose(one_step(chain)[2], -slopes, atol=1e-8)


@pytest.mark.parametrize("counts", [[1, 1, 1, 1], [2, 2, 2, 2], [1, 0, 3, 2]])
@pytest.mark.parametrize(
    ("size", "sampling"), [(1, "with_replacement"), (3, "with_replacement"), (3, "without_replacement")]
)
def test_batches_have_the_right_law(counts, size, sampling):
    values = [1.0, 10.0, 100.0, 1000.0]
    options = {"batch_size": size, "sampling": sampling, "initial": POINT}
    chain = sde.SGLD(sde.Objective("-z*w"), sde.Dataset(values, counts), beta=COLD, step_sizes=[size], **options)
    sums, seen = np.unique(sde.simulate(chain, [1], paths=40_000).states.round(), return_counts=True)
    examples = np.repeat(values, counts)
    batches = (
        itertools.permutations(examples, size) if "without" in sampling else itertools.product(examples, repeat=size)
    )
    possible, ways = np.unique([sum(batch) for batch in batches], return_counts=True)
    assert np.array_equal(sums, possible)
    assert stats.chisquare(seen, 40_000 * ways / ways.sum()).pvalue > 1e-3


def test_times_come_back_in_the_order_asked():
    run = sde.simulate(sde.Langevin("x^2/2", beta=1, initial=Gaussian(1, 0.5)), [1, 0, 0.5, 1], paths=50_000, dt=0.01)
    assert run.states.shape == (4, 50_000, 1)
    assert_covers(run.expect("x"), np.exp([-1, 0, -0.5, -1]), 0.02)


def test_times_between_steps_are_not_interpolated():
    run = sde.simulate(sde.Langevin("0", beta=2, initial=POINT), [0, 0.05, 0.25], paths=100_000, dt=0.1)
    assert_covers(run.expect("x^2"), [0, 0.05, 0.25], [0, 0.001, 0.005])


def test_weak_order_is_one_and_the_bar_covers_the_bias():
    process, steps, errors = sde.Langevin("x^2/2", beta=1e6, initial=Gaussian(1, 0)), [0.2, 0.1, 0.05], []
    for dt in steps:
        curve = sde.simulate(process, [1], paths=2000, dt=dt).expect("x")
        errors.append(abs(curve.values[0] - np.exp(-1)))
        assert errors[-1] < curve.error[0] < 2.5 * errors[-1]
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(1, abs=0.1)
    assert errors[-1] < 0.01


def test_schedules_and_time_dependent_drift():
    process = sde.Diffusion(["t"], beta="2/(1 + t)", initial=Gaussian(0, 0.5))
    run = sde.simulate(process, [2], paths=50_000, dt=0.005)
    assert_covers(run.expect("x"), 2, 0.05)
    assert_covers(run.expect("(x - t)^2"), 4.25, 0.12)


def test_chain_variance_from_beta_or_noise():
    sizes, objective = 0.02 / np.sqrt(np.arange(1, 201)), sde.Objective("0*w*z")
    for options in ({"beta": 4}, {"noise": np.sqrt(sizes / 2)}):
        chain = sde.SGLD(objective, [[1.0]], step_sizes=sizes, initial=Gaussian(0, 0.5), **options)
        assert_covers(sde.simulate(chain, [200], paths=50_000).expect("w^2"), 0.5185925735, 0.015)


@pytest.mark.parametrize(("boundary", "mean"), [("reflecting", 1 - 1 / np.expm1(1) + 1), ("periodic", 1.5)])
def test_walls(boundary, mean):
    process = sde.Diffusion(["-1"], beta=1, initial=Gaussian(1.9, 2), domain=[(1, 2)], boundary=boundary)
    run = sde.simulate(process, [0, 1], paths=20_000, dt=0.002)
    assert run.states.min() >= 1
    assert run.states.max() <= 2
    start = stats.truncnorm(-0.45, 0.05, 1.9, 2) if boundary == "reflecting" else stats.uniform(1, 1)
    assert stats.kstest(run.states[0, :, 0], start.cdf).pvalue > 1e-3
    assert_covers(run.expect("x"), [start.mean(), mean], 0.02)


def test_users_density():
    start = sde.Density("x*step(1 - x)*exp(-5000*(y - 3)^2)", [(0, 2), (-10, 10)])
    (states,) = sde.simulate(sde.Langevin("0", ["x", "y"], beta=1, initial=start), [0], paths=20_000).states
    assert stats.kstest(states[:, 0] ** 2, "uniform").pvalue > 1e-3
    assert stats.kstest((states[:, 1] - 3) * 100, "norm").pvalue > 1e-3


def test_python_functions_follow_the_same_paths_as_formulas():
    options, steps = {"beta": 2, "initial": Gaussian(0, 1)}, {"step_sizes": [0.1] * 5, "batch_size": 2}
    pairs = [
        (sde.Langevin(potential, **options) for potential in ("cos(x)", np.cos)),
        (sde.Diffusion(drift, ["x", "y"], **options) for drift in (["t - y", "x"], lambda x, y, t: (t - y, x))),
        (sde.SGLD(sde.Objective(f), [0, 1, 3], **steps, **options) for f in ("sin(w*z)", lambda w, z: np.sin(w * z))),
    ]
    for pair in pairs:
        formula, function = (sde.simulate(process, [3], paths=100, dt=0.1).states for process in pair)
        np.testing.assert_allclose(function, formula, atol=1e-9)


SEEDED = """
import sys, sde
process = sde.Langevin("x^2/2", beta=1, initial=sde.Gaussian(0, 0))
sys.stdout.buffer.write(sde.simulate(process, [1], paths=10_001, dt=0.01, seed=0).states.tobytes())
"""


def test_paths_depend_on_the_seed_and_not_on_threads_or_on_each_other():
    process = sde.Langevin("x^2/2", beta=1, initial=POINT)
    first, second = (sde.simulate(process, [1], paths=10_001, dt=0.01, seed=seed).states for seed in (0, 1))
    assert len(np.unique([first, second])) == 20_002
    assert np.array_equal(sde.simulate(process, [1], paths=13, dt=0.01).states, first[:, :13])
    for threads in ("1", "3"):
        environment = {**os.environ, "NUMBA_NUM_THREADS": threads}
        assert subprocess.check_output([sys.executable, "-c", SEEDED], env=environment) == first.tobytes()


def test_failures_name_the_point_or_the_step():
    with pytest.raises(ValueError, match=r"undefined \(NaN\) at x = -"):
        sde.simulate(sde.Langevin("sqrt(x)", beta=1, initial=Gaussian(1, 1)), [1])
    with pytest.raises(ValueError, match=r"blows up at step 5 \(t = 0.4\)"):
        sde.simulate(sde.Langevin("x^4", beta=1, initial=Gaussian(10, 0)), [2], dt=0.1)
    with pytest.warns(sde.ConvergenceWarning, match="unstable"):
        sde.simulate(sde.Langevin("50*x^2", beta=1, initial=Gaussian(1, 0)), [2], dt=0.1)
    rarely = sde.SGLD(sde.Objective("w^4/4 + 0*z"), [0], beta=1, step_sizes=[0.1] * 400, initial=Gaussian(0, 1.2))
    with pytest.raises(ValueError, match="step size is too large"):
        sde.simulate(rarely, [400], paths=100_000)
    with pytest.raises(ValueError, match="undefined or overflows"):
        sde.simulate(sde.Langevin("0", beta=1, initial=POINT), [1], paths=100).expect("log(x)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paths": 0}, "paths"),
        ({"paths": 2.5}, "paths"),
        ({"paths": 10**12}, "memory"),
        ({"dt": 0}, "dt"),
        ({"dt": 1e-15}, "limit"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        sde.simulate(sde.Langevin("0", beta=1, initial=POINT), [1], **options)


def test_events_that_no_path_saw_and_tails_that_no_sample_bounds():
    run = sde.simulate(sde.Langevin("0", beta=2, initial=POINT), [1], paths=10_000, dt=0.5)
    with pytest.warns(sde.ConvergenceWarning):
        unseen = run.expect("step(x - 4.5)")
    assert unseen.values[0] == 0
    assert stats.norm.sf(4.5) < unseen.error[0] < 1e-3
    with pytest.warns(sde.ConvergenceWarning, match="tail"):
        assert run.expect("exp(0.6*x^2)").error[0] == np.inf


def test_memory_does_not_grow_with_the_steps():
    process, peaks = sde.Langevin("x^2", beta=1, initial=POINT), []
    for dt in (1e-4, 1e-4, 1e-6):
        tracemalloc.start()
        sde.simulate(process, [1], paths=8, dt=dt)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_ctrl_c_stops_a_run_that_would_take_days():
    process = sde.Langevin("x^2", beta=1, initial=POINT)
    sde.simulate(process, [1], paths=8)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sde.simulate(process, [1], paths=100_000, dt=1e-9)
    spent = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - spent < 0.15
