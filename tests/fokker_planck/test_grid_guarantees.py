"""Orders of convergence, invariants, refusals, and what happens when the tolerance cannot be met."""

import _thread
import gc
import threading
import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fokker_planck as fp
import sde
from fokker_planck._diagnosis import Diagnosis
from fokker_planck._error_models import Extrapolated, Geometric
from fokker_planck._job import Budget, Job
from fokker_planck._lattice import LADDER, solve_on_lattice
from fokker_planck._lattice._level import Level, Plan
from fokker_planck._lattice._mesh import Mesh
from fokker_planck._logarithmic import solve_in_logarithms
from fokker_planck._problem import Problem
from fokker_planck._stencil import solve_with_stencil
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._krylov import KrylovSteps

KL, HELLINGER = (fp.Between(sde.Divergence(kind)) for kind in ("kl", "squared_hellinger"))
VARIANCE = 1 - 0.75 * np.exp(-2)  # at t = 1 in the bowl x^2/2


def langevin(potential, beta=1, mean=1.0, std=0.5, variables="x", **options):
    return sde.Langevin(potential, list(variables), beta=beta, initial=sde.Gaussian(mean, std), **options)


def job_for(p, q, times, observable, rtol=1e-6):
    problem = Problem(p, q)
    return Job(problem, Diagnosis(problem), np.array(times, float), [observable], rtol, 0.0, lambda amount: None)


def stencil_error(spacing):
    problem = Problem(langevin("x^2/2"))
    frame = Frame(problem, np.array([[-9.0, 9.0]]), np.array([spacing]))
    state = frame.pack(np.exp(problem.starts[0].log_density(*frame.nodes))[None])
    t, steps = 0.0, KrylovSteps(frame, 1e-14)
    while t < 1:
        t, states_at = steps.step(t, state, 1.0)
        state = states_at(np.array([t]))[0]
    truth = np.exp(-((frame.nodes[0] - np.exp(-1)) ** 2) / 2 / VARIANCE) / np.sqrt(2 * np.pi * VARIANCE)
    return abs(frame.unpack(state)[0] - truth).max()


def lattice_error(spacing, unsplit=False):
    job = job_for(langevin("x^2/2"), langevin("x^2/2 + 1e-8*x"), [1], KL)
    mesh = Mesh.build(np.array([-9.0, 9.0]), job.problem.walls[0], False, np.empty(0), 0.5, [])
    parts = round(0.5 / spacing)
    level = Level(job, Plan((mesh,), np.linspace(0, 1, 5), 1, False, unsplit), parts, parts, Budget(job, np.inf, ""))
    return abs(level.readings[0].values[0] / ((1e-8 * -np.expm1(-1)) ** 2 / 2 / VARIANCE) - 1)


@pytest.mark.parametrize(
    ("error", "spacings", "order", "ceiling"),
    [
        (stencil_error, [0.15, 0.12, 0.09], 12, 5e-11),
        (lattice_error, [1 / 8, 1 / 16, 1 / 32], 2, 3e-3),
        (lambda spacing: lattice_error(spacing, unsplit=True), [1 / 8, 1 / 16, 1 / 32], 2, 3e-3),
    ],
    ids=["stencil", "lattice", "unsplit"],
)
def test_slope_and_ceiling(error, spacings, order, ceiling):
    errors = [error(spacing) for spacing in spacings]
    assert np.polyfit(np.log(spacings), np.log(errors), 1)[0] == pytest.approx(order, rel=0.05)
    assert errors[-1] < ceiling


def test_the_three_engines_agree_on_a_nonconvex_problem():
    p, q = langevin("x^2/2 + 0.3*cos(2*x)", 2), langevin("x^2/2 + 0.3*cos(2*x) + 1e-7*sin(x)", 2)
    found = [
        engine(job_for(p, q, [0.3, 1], KL, 1e-4))[0]
        for engine in (solve_with_stencil, solve_in_logarithms, solve_on_lattice)
    ]
    assert [estimate.reason for estimate in found] == [""] * 3
    for other in found[1:]:
        assert np.all(abs(other.values - found[0].values) <= other.error + found[0].error)


@pytest.mark.parametrize("power", [1, 1.5, 2, 3])
@pytest.mark.parametrize("levels", [5, 6, 9, 14])
def test_the_bars_hold_when_convergence_is_slower_than_planned(power, levels):
    cells = np.array(LADDER[:levels], float)
    for model, sizes in [
        (Extrapolated(LADDER), 1 / cells),
        (Extrapolated(LADDER, smooth=False), 1 / cells),
        (Geometric(gain=20, slowest=12), 1.25 ** -np.array([0, 1.25, 2.05])),
    ]:
        value, error = model(1 + 1e-3 * sizes[:, None] ** power, np.full(1, 1e-13))
        assert abs(value - 1) <= error


potentials = st.builds(
    "{:.3f}*x^4 + {:.3f}*x^2 + {:.3f}*sin({:.2f}*x) + {}".format,
    st.floats(0.05, 0.5),
    st.floats(-0.5, 1),
    st.floats(-0.5, 0.5),
    st.floats(0.5, 4),
    st.sampled_from(["0", "abs(x - 0.2)"]),
)
betas = st.floats(0.5, 8)


@settings(max_examples=12)
@given(potentials, betas, st.floats(-8, -0.5))
def test_invariants_of_a_pair(potential, beta, exponent):
    p, q, times = langevin(potential, beta), langevin(f"{potential} + {10**exponent!r}*cos(x)", beta), [0.2, 1.5]
    mass, forward, kl = fp.measure(p, q, times, [fp.Mean("1"), HELLINGER, KL])
    backward = fp.divergence(q, p, times)
    assert mass.converged and forward.converged and kl.converged
    assert np.all(abs(mass.values - 1) <= mass.error)
    assert np.all(forward.values > 0)
    assert np.all(abs(forward.values - backward.values) <= forward.error + backward.error)
    assert np.all(forward.values - forward.error <= (kl.values + kl.error) / 2)


@settings(max_examples=8)
@given(potentials, betas, st.floats(0.01, 1))
def test_no_growth_under_a_shared_drift(potential, beta, shift):
    curve = fp.divergence(langevin(potential, beta, 0), langevin(potential, beta, shift), [0, 0.1, 0.3, 1])
    assert np.all(np.diff(curve.values) <= curve.error[1:] + curve.error[:-1])


@settings(max_examples=8)
@given(potentials, betas)
def test_the_lattice_is_positive_and_keeps_its_mass(potential, beta):
    job = job_for(langevin(potential, beta, std=0), None, [0.01, 1], fp.Mean(lambda x: 1 + 0 * x))
    mesh = Mesh.build(np.array([-4.0, 4.0]), job.problem.walls[0], False, np.ones(1), 0.5, [])
    level = Level(job, Plan((mesh,), np.array([0, 0.01, 1]), 1, False, False), 2, 2, Budget(job, np.inf, ""))
    for snapshot in level._snapshots():
        assert snapshot.p.min() >= 0
        assert snapshot.total(snapshot.p) == pytest.approx(1, abs=1e-13)


def test_memory_levels_off():
    def solve(stiffness):
        p = langevin("x^2/2 + a*cos(y)/9 + y^2", 2, [1, -2], variables="xy", constants={"a": stiffness})
        return fp.solve(p, [0.3], rtol=1e-2).expect("x")

    solve(1.0)
    tracemalloc.start()
    sizes = []
    for batch in range(3):
        for k in range(12):
            solve(1 + batch + k / 12)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] - sizes[1] < 100_000


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fp.solve(langevin("a*b*c*d", variables="abcd"), [1]), "at most 3 dimensions.*sde.simulate"),
        (lambda: fp.solve(langevin("sqrt(x)", std=1), [1]), r"undefined \(NaN\) at the point \(-"),
        (lambda: fp.solve(langevin("x^2"), [1]).expect("log(x)"), "function to be averaged is undefined"),
        (lambda: fp.solve(langevin("x^2"), [1], rtol=-1), "rtol"),
        (lambda: fp.solve(langevin("x^2"), [1]).density([[1, 2]]), "1 coordinate"),
        (lambda: fp.divergence(langevin("x^2"), None, [1]), "second law"),
        (lambda: fp.divergence(langevin("x^2"), "x^2", [1]), "q must be"),
        (lambda: fp.divergence(langevin("x^2"), langevin("x^2", variables="xy"), [1]), "variable"),
        (lambda: fp.divergence(langevin("x^2"), langevin("x^2", domain=[(0, 2)]), [1]), "same domain"),
        (lambda: fp.divergence(langevin("x^2"), sde.Gaussian(0, 0), [1]), "positive std"),
    ],
    ids=range(10),
)
def test_refusals_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_grid_that_would_not_fit_is_refused(monkeypatch):
    monkeypatch.setattr("fokker_planck._job.MOST_BYTES", 1e5)
    with pytest.raises(ValueError, match=r"GB.*sde.simulate"):
        fp.solve(langevin("x^2 + y^2 + z^2", variables="xyz"), [1])


def test_a_tolerance_out_of_reach_warns_and_the_bar_holds():
    with pytest.warns(sde.ConvergenceWarning, match="round-off"):
        curve = fp.solve(langevin("x^2/2"), [1], rtol=1e-17).expect("x")
    assert not curve.converged
    assert abs(curve.values[0] - np.exp(-1)) <= curve.error[0] < 1e-9


def test_an_exploding_process_is_not_converged():
    (curve,) = fp.measure(sde.Diffusion(["x^3"], beta=1, initial=sde.Gaussian(1, 0.5)), None, [2], [fp.Mean("x")])
    assert not curve.converged
    assert "explode" in curve.reason
    assert curve.error[0] == np.inf


def test_an_interrupt_stops_a_long_solve():
    p = langevin("(x^2 - 1)^2/4 + y^2 + z^2", 4, variables="xyz")
    fp.solve(p, [0.01])
    timer = threading.Timer(0.5, _thread.interrupt_main)
    timer.start()
    began = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        fp.measure(p, None, [100], [fp.Mean("x")], rtol=1e-6)
    assert time.process_time() - began < 4
