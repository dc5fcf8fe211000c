"""The law of a chain against values known in closed form or by independent quadrature."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr

import fokker_planck as fp
import sde
from fokker_planck._chain._laws import Start
from fokker_planck._chain._moves import Dynamics
from fokker_planck._chain._spline_scheme import SplineScheme

START, POINT = sde.Gaussian(0, 0.5), sde.Gaussian(0, 0)
QUADRATIC, LINEAR = sde.Objective("(w - z)^2/2"), sde.Objective("-z*w")


def chain(objective, data, steps, size, beta, initial=START, **options):
    objective = sde.Objective(objective) if isinstance(objective, str) else objective
    return sde.SGLD(objective, data, step_sizes=np.zeros(steps) + size, beta=beta, initial=initial, **options)


def neighbours(objective, points, *settings, n=10**6, **options):
    data = sde.Dataset(points, [n // 2] * 2)
    return [chain(objective, each, *settings, **options) for each in (data, data.replace(0, points[1]))]


def recursion(centre, steps, size, beta, mean=0.0, variance=0.25, curvature=1.0):
    """Mean and variance after full-batch steps on curvature * (w - centre)^2 / 2."""
    shrink = 1 - size * curvature
    added = 2 * size / beta * (1 - shrink ** (2 * steps)) / (1 - shrink**2)
    return centre + (mean - centre) * shrink**steps, variance * shrink ** (2 * steps) + added


def renyi(p, q, order):
    if order == 1:
        return (p[1] / q[1] - 1 - np.log(p[1] / q[1]) + (p[0] - q[0]) ** 2 / q[1]) / 2
    blend = order * q[1] + (1 - order) * p[1]
    return order * (p[0] - q[0]) ** 2 / (2 * blend) - (np.log(blend / q[1]) / (order - 1) + np.log(p[1] / q[1])) / 2


def assert_covers(curve, truth, digits=1e-9):
    """`digits` is the relative precision to which the truth is known."""
    assert curve.converged, curve.reason
    assert np.all(abs(curve.values - truth) <= curve.error + digits * np.abs(truth)), (curve.values, truth)


@pytest.mark.parametrize("rtol", [1e-4, 1e-7])
@pytest.mark.parametrize(
    ("objective", "points", "steps", "truth"),
    [
        ("(w - z)^2/2", [-1, 1], 10, 6.892349840e-13),
        ("(w - z)^2/2 + 3/8*sin(8*w)", [-1, 1], 10, 3.393857573e-13),
        ("abs(w - z)", [-0.43, 0.31], 1, 1.118192469e-14),
    ],
)
def test_smooth_curved_and_kinked_objectives(objective, points, steps, truth, rtol):
    assert_covers(fp.divergence(*neighbours(objective, points, steps, 0.1, 4), [steps], rtol=rtol), truth)


def test_tiny_steps():
    p, q = (chain("w^2/2 + z*w", [z], 1000, 1e-8, 4, batch_size="full") for z in (0, 1e-6))
    assert_covers(fp.divergence(p, q, [1000], rtol=1e-7), 4.999950050e-23)


def test_tiny_steps_from_a_point_at_every_step():
    steps = np.arange(1, 2001)
    p, q = (chain(LINEAR, [z], 2000, 1e-8, 4, POINT) for z in (0, 1))
    assert_covers(fp.divergence(p, q, steps, "kl"), 1e-8 * steps)


@pytest.mark.parametrize("kind", ["squared_hellinger", "kl"])
def test_a_hundred_million_examples_cost_no_accuracy(kind):
    pair = neighbours(QUADRATIC, [-1, 1], 100, 0.02, 4, n=10**8, batch_size="full")
    shift, variance = 2e-8 * (1 - 0.98**100), recursion(0, 100, 0.02, 4)[1]
    assert_covers(fp.divergence(*pair, [100], kind, rtol=1e-7), shift**2 / variance / (2 if kind == "kl" else 8))
    (gap,) = fp.measure(*pair, [100], [fp.Mean("w", of="gap")], rtol=1e-7)
    assert_covers(gap, -shift)


@pytest.mark.parametrize(
    ("order", "step", "truth"),
    [
        (1.5, 1, 1.30014179438e-5),
        (5, 1, 4.36151312462e-5),
        (50, 1, 4.76920750774e-4),
        (100, 1, 3.34832615097),  # all of it from a second peak, 40 standard deviations out
        (5, 50, 2.01596952e-3),
    ],
)
def test_subsampled_gaussian(order, step, truth):
    p, q = (chain(LINEAR, sde.Dataset([0, 1], counts), 50, 1.0, 0.32, POINT) for counts in ([99, 1], [100, 0]))
    assert_covers(fp.divergence(p, q, [step], "renyi", order=order), truth, 3e-9)


def test_a_hockey_stick_of_1e_minus_28():
    p, q = (chain(LINEAR, sde.Dataset([0, 1], counts), 1, 1.0, 0.32, POINT) for counts in ([99, 1], [100, 0]))
    excess = np.exp(0.5) - 0.99
    edge = (np.log(excess / 0.01) + 0.08) / 0.4
    assert_covers(fp.divergence(p, q, [1], "hockey_stick", epsilon=0.5), 0.01 * ndtr(0.4 - edge) - excess * ndtr(-edge))


@pytest.mark.parametrize("objective", [QUADRATIC, sde.Objective(lambda w, z: (w - z) ** 2 / 2)])
@pytest.mark.parametrize(("centres", "beta", "std", "order"), [((3, -3), 200, 0, 1), ((2, 0), 1, 1, 8)])
def test_values_that_live_where_a_law_underflows_or_has_no_mass(objective, centres, beta, std, order):
    p, q = (chain(objective, [z], 10, 0.05 if order == 1 else 0.2, beta, sde.Gaussian(0, std)) for z in centres)
    truth = renyi(*(recursion(z, 10, p.step_sizes[0], beta, 0, std**2) for z in centres), order)
    assert truth > 10
    assert_covers(fp.divergence(p, q, [10], "renyi", order=order), truth)


def test_chi_square_is_finite_until_it_is_not():
    p, q = (chain("z*w^2/2", [z], 45, 0.01, 1) for z in (1, 3))
    curve = fp.divergence(p, q, [35, 45], "chi_square")
    truth = np.expm1(renyi(*(recursion(0, 35, 0.01, 1, curvature=z) for z in (1, 3)), 2))
    assert curve.converged and abs(curve.values[0] - truth) <= curve.error[0]
    assert curve.values[1] == np.inf


def test_the_box_follows_a_narrow_law_across_a_long_way():
    p, q = (chain(QUADRATIC, [z], 100, 0.1, 1e8, sde.Gaussian(1, 1)) for z in (0, 1e-7))
    truth = (1e-7 * (1 - 0.9**100)) ** 2 / (2 * recursion(0, 100, 0.1, 1e8, 1, 1)[1])
    assert_covers(fp.divergence(p, q, [100], "kl"), truth)


def test_a_narrow_bump_in_the_objective_is_seen():
    p, q = (chain("w^2/2 + z*0.05*exp(-((w - 0.28)/0.002)^2)", [z], 1, 0.01, 4) for z in (0, 1))
    x, y = np.linspace(0.26, 0.30, 4001), np.linspace(-3, 3, 601)[:, None]
    pull = -0.1 * (x - 0.28) / 0.002**2 * np.exp(-(((x - 0.28) / 0.002) ** 2))
    kernels = [np.exp(-((y - 0.99 * x + 0.01 * g) ** 2) / 0.01) / np.sqrt(0.01 * np.pi) for g in (0, pull)]
    gap = (kernels[1] - kernels[0]) @ (np.exp(-2 * x**2) / np.sqrt(np.pi / 2)) * 1e-5
    variance = recursion(0, 1, 0.01, 4)[1]
    smooth = np.exp(-(y[:, 0] ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    assert_covers(fp.divergence(p, q, [1]), np.sum((np.sqrt(smooth + gap) - np.sqrt(smooth)) ** 2) * 0.005)


def test_every_observable_of_one_law():
    steps, narrow = np.arange(1, 201), sde.Gaussian(0, 0.05)
    p = chain(QUADRATIC, [3], 200, 0.01, 1, narrow)
    mean, variance = moments = recursion(3, steps, 0.01, 1, 0, 0.0025)
    law = fp.solve(p, steps)
    assert_covers(law.entropy(), np.log(2 * np.pi * np.e * variance) / 2)
    assert_covers(law.expect("step(w - 0.1)"), ndtr((mean - 0.1) / np.sqrt(variance)))
    assert_covers(fp.divergence(p, narrow, steps, "kl"), renyi(moments, (0, 0.0025), 1))
    assert_covers(fp.divergence(p, narrow, steps, "fisher"), (400 * mean) ** 2 + variance * (1 / variance - 400) ** 2)
    moving_prior = chain(sde.Objective("0", ["w"], ()), np.zeros((1, 0)), 200, 0.01, 1, narrow)
    assert_covers(fp.divergence(p, moving_prior, steps, "kl"), renyi(moments, (0, 0.0025 + 0.02 * steps), 1))
    assert_covers(fp.solve(moving_prior, steps).expect("w^2"), 0.0025 + 0.02 * steps)
    at_the_end = fp.solve(p, [200])
    assert_covers(at_the_end.expect("exp(10*w)"), np.exp(10 * mean[-1] + 50 * variance[-1]))
    assert_covers(at_the_end.expect("step(-8 - w)"), ndtr((-8 - mean[-1]) / np.sqrt(variance[-1])))
    assert at_the_end.density([mean[-1]])[0, 0] == pytest.approx((2 * np.pi * variance[-1]) ** -0.5, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "other"),
    [
        ({"beta": 4.1}, recursion(1, 50, 0.02, 4.1)),
        ({"size": 0.03}, recursion(1, 50, 0.03, 4)),
        ({"initial": sde.Gaussian(1, 0)}, recursion(1, 50, 0.02, 4, 1, 0)),
        ({"weight_decay": 0.5}, recursion(1 / 1.5, 50, 0.02, 4, curvature=1.5)),
        ({"objective": "(w - z)^2"}, recursion(1, 50, 0.02, 4, curvature=2)),
    ],
)
def test_chains_that_differ_in_other_ways(change, other):
    settings = {"objective": QUADRATIC, "data": [1], "steps": 50, "size": 0.02, "beta": 4}
    curve = fp.divergence(chain(**settings), chain(**settings | change), [50], "kl")
    assert_covers(curve, renyi(recursion(1, 50, 0.02, 4), other, 1))


def test_schedules_and_a_start_of_ones_own():
    sizes, noise = 0.1 / np.arange(1, 41), np.tile([0.3, 0.01], 20)
    p = sde.SGLD(LINEAR, [[-1], [1]], step_sizes=sizes, noise=noise, initial=sde.Density("1", [(0, 1)]))
    assert_covers(fp.solve(p, np.arange(1, 41)).expect("w^2"), 1 / 3 + np.cumsum(sizes**2 + noise**2))


@pytest.mark.parametrize("sampling", ["with_replacement", "without_replacement"])
@pytest.mark.parametrize("size", [1, 32, 149])
def test_batches_from_many_distinct_rows(size, sampling):
    z = np.random.default_rng(0).normal(size=150)
    scatter = z.var() / size * ((150 - size) / 149 if sampling == "without_replacement" else 1)
    mean, variance = recursion(z.mean(), 20, 0.3, 1 / (1 / 4 + 0.15 * scatter))
    p = chain(QUADRATIC, z, 20, 0.3, 4, batch_size=size, sampling=sampling)
    assert_covers(fp.solve(p, [20], rtol=1e-6).expect("w^2"), mean**2 + variance)


@pytest.mark.parametrize("sampling", ["with_replacement", "without_replacement"])
@pytest.mark.parametrize("n", [30, 3 * 10**7])
def test_matched_moments_agree_with_listing_every_batch(n, sampling, monkeypatch):
    objective = sde.Objective("log(1 + (w - z)^2)")
    data = sde.Dataset([-0.5, 0.3, 1.2], [n // 3] * 3)
    pair = [chain(objective, x, 30, 0.1, 4, batch_size=12, sampling=sampling) for x in (data, data.replace(0, [2]))]
    matched = fp.divergence(*pair, [1, 30], rtol=1e-6)
    monkeypatch.setattr("fokker_planck._chain._moves.MOST_ORDERS", {1: 0})
    listed = fp.divergence(*pair, [1, 30], rtol=1e-8)
    assert np.all(matched.values != listed.values)
    assert_covers(matched, listed.values)


def test_an_oblique_kink_in_two_dimensions():
    hinge = sde.Objective("max(0, 0.3 - u*x - v*y)", ["x", "y"], ["u", "v"])
    p = chain(hinge, [[1.0, 0.5], [-0.3, 1.0]], 1, 0.2, 4)
    pulled = ndtr(0.3 / (0.5 * np.hypot([1.0, -0.3], [0.5, 1.0])))
    assert_covers(fp.solve(p, [1], rtol=1e-6).expect("x + 1"), 1 + 0.1 * pulled @ [1.0, -0.3])


def test_three_dimensions():
    bowl = sde.Objective("((x - z)^2 + y^2 + u^2)/2", ["x", "y", "u"])
    p, q = (chain(bowl, [z], 3, 0.05, 4) for z in (0.01, 0))
    assert_covers(fp.divergence(p, q, [3], "kl", rtol=1e-3), renyi(*(recursion(z, 3, 0.05, 4) for z in (0.01, 0)), 1))


@pytest.mark.parametrize(("n", "plane", "line"), [(10, 0.0228886, 0.530523), (100, 0.00236198, 0.544726)])
def test_the_witnesses_of_lemma_2(n, plane, line):
    objective = sde.Objective("-u*x - v*y", ["x", "y"], ["u", "v"])
    data = sde.Dataset([[0, 0], [1, 0]], [n - 1, 1])
    pair = [chain(objective, x, 1, np.log(2), 1, POINT) for x in (data, data.replace(1, [0.5, np.sqrt(0.75)]))]
    assert np.sqrt(fp.divergence(*pair, [1], rtol=1e-7).values[0]) == pytest.approx(plane, rel=3e-6)
    pair = [chain(LINEAR, sde.Dataset([0, 1], counts), 1, np.log(2), 1, POINT) for counts in ([n - 1, 1], [n, 0])]
    ratio = np.sqrt(fp.divergence(*pair, [1], rtol=1e-7).values[0]) / (np.sqrt(np.log(2)) / (2 * n))
    assert ratio == pytest.approx(line, abs=5e-7)


def test_the_double_well_reference_value():
    objective, data = sde.Objective("(w^2 - 1)^2/4 + sin(w - z)"), sde.Dataset([-0.5, 0.3, 1.2], [40, 30, 30])
    pair = [chain(objective, x, 200, 0.02 / np.sqrt(np.arange(1, 201)), 4) for x in (data, data.replace(0, [2.0]))]
    assert np.sqrt(fp.divergence(*pair, [200], rtol=1e-6).values[0]) == pytest.approx(0.00406153, abs=5e-9)


def test_an_exploding_chain_is_not_converged_and_says_why():
    p, q = neighbours("w^4/4 - z*w", [-1, 1], 20, 0.1, 1, initial=sde.Gaussian(0, 1.5))
    hellinger, square, bounded = fp.measure(
        p, q, [20], [fp.Between(sde.Divergence("squared_hellinger")), fp.Mean("w^2"), fp.Mean("step(w)")]
    )
    for curve in (hellinger, square, bounded):
        assert not curve.converged and "explodes" in curve.reason
    assert 2.944e-3 <= hellinger.error[0] < 1e-2
    assert square.error[0] == np.inf
    assert abs(bounded.values[0] - 0.5) <= bounded.error[0] < 1e-2


@pytest.mark.parametrize(
    ("objective", "size", "initial"), [("w^4", 0.1, (10, 0)), ("w^4/4", 0.05, (0, 1)), ("cosh(w)", 0.2, (0, 1))]
)
def test_other_explosions(objective, size, initial):
    with pytest.warns(sde.ConvergenceWarning, match="explodes"):
        curve = fp.solve(chain(objective, [0], 100, size, 1, sde.Gaussian(*initial)), [100]).expect("w^2")
    assert curve.error[0] == np.inf


def test_an_unstable_linear_step_still_has_a_law():
    assert_covers(fp.solve(chain(QUADRATIC, [0], 30, 2.2, 1, sde.Gaussian(1, 1)), [30]).expect("w"), 1.2**30)


def test_an_undefined_gradient_is_an_error_that_names_the_point():
    with pytest.raises(ValueError, match=r"undefined \(NaN\) at \(-0\.\d+\)"):
        fp.solve(chain("sqrt(w)", [0], 30, 0.01, 1, sde.Gaussian(1, 1)), [30]).expect("w")


def test_the_spline_scheme_is_of_order_eight():
    p = chain(QUADRATIC, [1], 8, 0.01, 4)
    mean, variance = recursion(1, 8, 0.01, 4)
    spacings, errors = [], []
    for accuracy in (1e-6, 1e-7, 1e-8, 1e-9, 1e-10):
        scheme = SplineScheme(Dynamics(p, None, 8), Start([p.initial], np.ones((1, 1)), 40.0), accuracy)
        (frames,) = scheme.frames(np.array([8]), lambda steps: None)
        exact = np.exp(-((frames.lattice.nodes[0] - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
        spacings.append(frames.lattice.spacing[0])
        errors.append(abs(frames.values[0, 0] - exact).max())
    slope = np.polyfit(np.log(spacings), np.log(errors), 1)[0]
    assert abs(slope - 8) < 0.8, slope
    assert errors[-1] < 1e-10


@pytest.mark.parametrize("seed", range(25, 39))
def test_error_bars_cover_random_gaussian_mixtures(seed):
    calibration = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "chain_calibration.py"))
    trials = list(calibration["trials"](seed))
    assert trials
    for curve, truth, error, _ in trials:
        assert curve.converged and error <= curve.error[0], (curve, truth)


def test_a_narrow_step_of_the_objective_is_seen():
    x = np.linspace(0.25, 0.31, 6001)
    pull = np.sum(50 / np.cosh((x - 0.28) / 0.001) ** 2 * np.exp(-2 * x**2)) / np.sqrt(np.pi / 2) * 1e-5
    assert_covers(fp.solve(chain("0.05*tanh((w - 0.28)/0.001)", [0], 1, 0.01, 4), [1]).expect("w + 1"), 1 - 0.01 * pull)


def test_an_explosion_of_only_one_chain():
    p, q = (chain("w^2/2 + z*w^4", [z], 30, 0.1, 1, sde.Gaussian(0, 1), batch_size="full") for z in (0.25, 0))
    with pytest.warns(sde.ConvergenceWarning, match="explodes"):
        assert 1e-6 < fp.divergence(p, q, [30]).error[0] < 1e-2


def test_rows_that_pull_alike_at_a_point_start_give_exactly_the_same_first_step():
    assert_covers(fp.divergence(*neighbours("abs(w - z)", [1, 2], 1, 0.1, 4, initial=POINT), [1]), 0.0)


def test_errors_that_build_up_over_many_steps_near_a_kink_are_in_the_bar():
    pair = neighbours("abs(w - z)^1.5", [-0.4, 0.7], 400, 0.005, 1, initial=sde.Gaussian(0, 1))
    usual, tight = (fp.divergence(*pair, [100, 400], rtol=rtol) for rtol in (1e-4, 1e-7))
    assert tight.converged
    assert_covers(usual, tight.values)


@pytest.mark.parametrize(
    "objective",
    ["log(cosh(1e4*(w - 0.313)))/1e4", "sqrt(1e-14 + (w - 0.313)^2)", sde.Objective(lambda w, z: abs(w - 0.313))],
)
def test_kinks_that_are_smoothed_or_undeclared(objective):
    p = chain(objective, [0], 1, 0.1, 1, sde.Gaussian(0, 1))
    assert_covers(fp.solve(p, [1]).expect("w"), 0.1 * (2 * ndtr(0.313) - 1), 1e-7)
