"""Every observable and every kind of process, against closed forms."""

import numpy as np
import pytest
from scipy.stats import norm

import fokker_planck as fp
import sde

TIMES = np.array([0.1, 0.5, 2.0])
MEAN, VARIANCE = np.exp(-TIMES), 1 - 0.75 * np.exp(-2 * TIMES)  # of `bowl()`
KL = fp.Between(sde.Divergence("kl"))
CIRCLE = {"domain": [(0, 2 * np.pi)], "boundary": "periodic"}


def langevin(potential, beta=1, mean=1.0, std=0.5, variables="x", **options):
    return sde.Langevin(potential, list(variables), beta=beta, initial=sde.Gaussian(mean, std), **options)


def diffusion(drift, beta=1, mean=1.0, std=0.5, variables="x", **options):
    return sde.Diffusion(drift, list(variables), beta=beta, initial=sde.Gaussian(mean, std), **options)


def bowl(extra="0", variables="x"):
    return langevin(" + ".join(f"{name}^2/2" for name in variables) + f" + {extra}", variables=variables)


def assert_covers(curve, truth):
    assert curve.converged, curve.reason
    assert np.all(abs(curve.values - truth) <= curve.error + 1e-12 * np.abs(truth)), curve.values


def measured(p, q, observable, times=TIMES, **options):
    return fp.measure(p, q, times, [observable], **options)[0]


@pytest.mark.parametrize(
    ("variables", "function", "truth"),
    [
        ("x", "x^2", VARIANCE + MEAN**2),
        ("x", "step(x - 0.3)", norm.sf(0.3, MEAN, VARIANCE**0.5)),
        ("x", lambda x: x > 0.3, norm.sf(0.3, MEAN, VARIANCE**0.5)),
        ("x", "step(x - 8)", norm.sf(8, MEAN, VARIANCE**0.5)),
        ("x", "step(1e-5 - abs(x - 0.3))", 2e-5 * norm.pdf(0.3, MEAN, VARIANCE**0.5)),
        ("x", "exp(-((x - 0.3)/1e-5)^2)", 1e-5 * np.pi**0.5 * norm.pdf(0.3, MEAN, VARIANCE**0.5)),
        ("x", "cos(40*x) + 1", 1 + np.cos(40 * MEAN) * np.exp(-800 * VARIANCE)),
        ("x", "x*t", MEAN * TIMES),
        ("xy", "step(x - 2*y)", norm.sf(0, -MEAN, (5 * VARIANCE) ** 0.5)),
        ("xy", lambda x, y: x * y, MEAN**2),
        ("xyz", "x*y + z^2", 2 * MEAN**2 + VARIANCE),
    ],
    ids=range(11),
)
def test_means(variables, function, truth):
    curve = fp.solve(bowl(variables=variables), TIMES).expect(function)
    assert curve.converged
    assert np.all(abs(curve.values - truth) <= curve.error + 1e-9 * truth)


def test_the_mass_of_a_disc():
    assert_covers(
        fp.solve(langevin("x^2/2 + y^2/2", 1, 0, 1, "xy"), [1]).expect("step(1 - x^2 - y^2)"), -np.expm1(-0.5)
    )


def test_a_function_that_outgrows_the_law_only_beyond_the_box():
    curve = measured(langevin("x^2/2", 1, 0, 1), None, fp.Mean("1 + 1e-40*exp(14*x)"), [1])
    assert_covers(curve, 1 + 1e-40 * np.exp(98))


@pytest.mark.parametrize("variables", ["xy", "xyz"])
def test_total_variation_and_hockey_stick_across_an_oblique_surface(variables):
    distance = (0.1 * 1.25**0.5 * (1 - MEAN) / VARIANCE**0.5)[2:]
    kinds = [sde.Divergence("total_variation"), sde.Divergence("hockey_stick", epsilon=0.05)]
    p, q = bowl(variables=variables), bowl("0.1*(x + y/2)", variables)
    for epsilon, curve in zip((0, 0.05), fp.measure(p, q, TIMES[2:], [*map(fp.Between, kinds)]), strict=True):
        shift = epsilon / distance
        assert_covers(curve, norm.cdf(distance / 2 - shift) - np.exp(epsilon) * norm.cdf(-distance / 2 - shift))


def test_a_tiny_gap_in_a_mean_a_fisher_information_and_a_rate():
    shift = 1e-8 * (1 - MEAN)
    observables = [fp.Mean("x", "gap"), fp.Fisher(), fp.Fisher(reverse=True), fp.Rate(KL)]
    rate = shift * 1e-8 * MEAN / VARIANCE - shift**2 * (1 - VARIANCE) / VARIANCE**2
    truths = [shift, (shift / VARIANCE) ** 2, (shift / VARIANCE) ** 2, rate]
    for curve, truth in zip(fp.measure(bowl(), bowl("1e-8*x"), TIMES, observables, rtol=1e-6), truths, strict=True):
        assert_covers(curve, truth)


@pytest.mark.parametrize("walls", [{}, {"domain": [(-12, 12)]}], ids=["stencil", "lattice"])
def test_kl_to_equilibrium_falls_at_the_fisher_information(walls):
    p, fisher = langevin("x^2/2", **walls), MEAN**2 + (VARIANCE - 1) ** 2 / VARIANCE
    curves = fp.measure(p, fp.stationary(p), TIMES, [fp.Fisher(), fp.Rate(KL), fp.Entropy()])
    for curve, truth in zip(curves, [fisher, -fisher, np.log(2 * np.pi * np.e * VARIANCE) / 2], strict=True):
        assert_covers(curve, truth)


@pytest.mark.parametrize("decay", [0.0, 3.0, 500.0])
def test_an_integral_over_time(decay):
    times = np.append(0, TIMES)
    curve = measured(bowl(), None, fp.Accumulated(fp.Mean("x"), decay), times, rtol=1e-6)
    assert_covers(curve, (np.exp(-times) - np.exp(-decay * times)) / (decay - 1))


def test_a_gap_that_dies_away_keeps_its_digits():
    p, times = langevin("(x - 0.5)^2/2", 2, 0, 1), np.array([0.25, 3, 8])
    excess = np.exp(-2 * times)
    assert_covers(fp.divergence(p, fp.stationary(p), times, "kl"), (1.5 * excess - np.log1p(excess)) / 2)


def test_two_stationary_laws():
    first, second = fp.stationary(bowl()), fp.stationary(bowl("1e-9*x"))
    assert_covers(fp.divergence(first, second, [0], "kl", rtol=1e-6), 5e-19)


def test_starts_or_temperatures_that_barely_differ():
    times = np.append(0, TIMES)
    curve = fp.divergence(langevin("x^2/2", mean=0), langevin("x^2/2", mean=1e-9), times, "kl", rtol=1e-6)
    assert_covers(curve, 1e-18 * np.exp(-2 * times) / 2 / (1 - 0.75 * np.exp(-2 * times)))
    tiny = 2.0**-27
    curve = fp.divergence(langevin("0", 1, 0, 0), langevin("0", 1 + tiny, 0, 0), [1], "kl", rtol=1e-6)
    assert_covers(curve, tiny**2 / 4 * (1 - 2 * tiny / 3))


@pytest.mark.parametrize(
    ("process", "function", "truth"),
    [
        (diffusion(["t"], 2, 0), "x^2", TIMES**4 / 4 + TIMES + 0.25),
        (diffusion(lambda x, t: t + 0 * x), "x", 1 + TIMES**2 / 2),
        (diffusion(["step(t - 1)"]), "x", [1, 1, 2]),
        (diffusion(["20*exp(-((t - 0.77)/0.002)^2)"]), "x", [1, 1, 1 + 0.04 * np.pi**0.5]),
        (diffusion(["t"], domain=[(-30, 30)]), "x", 1 + TIMES**2 / 2),
        (diffusion(["-x - 3*y", "3*x - y"], variables="xy"), "x", MEAN * (np.cos(3 * TIMES) - np.sin(3 * TIMES))),
        (langevin("0", "1 + t", 0, 0), "x^2", 2 * np.log1p(TIMES)),
        (langevin("0", 1, 0.3, 0.2, **CIRCLE), "cos(x)", np.cos(0.3) * np.exp(-0.02 - TIMES)),
        (diffusion(["2"], 1, 0.3, 0, **CIRCLE), "cos(x)", np.cos(0.3 + 2 * TIMES) * MEAN),
        (langevin("-log(cosh(x))", 2, 0.5, 0), "x", 0.5 + TIMES * np.tanh(0.5)),
        (langevin("x^2/2 + y^2/2", std=[0.5, 0], variables="xy"), "y^2", 1.0),
        (sde.Langevin("x^2/2", beta=1, initial=sde.Density("1", [(0, 1)])), "x^2", 1 - 2 / 3 * MEAN**2),
        (
            sde.Langevin("0", beta=10, initial=sde.Density("1 + cos(pi*x)", [(0, 1)]), domain=[(0, 1)]),
            "cos(pi*x)",
            np.exp(-(np.pi**2) * TIMES / 10) / 2,
        ),
    ],
    ids=range(13),
)
def test_kinds_of_process(process, function, truth):
    assert_covers(measured(process, None, fp.Mean(function)), truth)


def test_a_drift_that_does_not_join_up_round_the_circle():
    p = langevin("x^2/2", 1, 0.3, 0.2, domain=[(-1, 1)], boundary="periodic")
    assert_covers(measured(p, None, fp.Mean("x^2"), [50]), 1 - 2 * norm.pdf(1) / (2 * norm.cdf(1) - 1))


def test_a_drift_that_steps_just_beside_a_node():
    assert_covers(measured(diffusion(["-tanh(1e4*(x - 0.313))"], 2, 0, 1), None, fp.Mean("x"), [90]), 0.313)


def test_the_density_of_the_benes_process():
    law = fp.solve(langevin("-log(cosh(x))", 2, 0.5, 0), [5], rtol=1e-7)
    assert law.density([0.0])[0, 0] == pytest.approx(0.01266678588012, abs=1e-8)
    assert_covers(law.expect("(x - 2.8105857863)^2"), 24.66119332415)


def test_densities_in_two_dimensions_are_by_time_and_point():
    points = np.array([[0.0, 1.0], [0.7, -0.4], [50.0, 0.0]])
    truth = norm.pdf(points, MEAN[:, None, None], VARIANCE[:, None, None] ** 0.5).prod(axis=2)
    assert fp.solve(bowl(variables="xy"), TIMES).density(points) == pytest.approx(truth, abs=1e-5)


def test_a_density_from_a_point_is_positive_and_of_mass_one():
    x = np.linspace(-5, 5, 4001)
    density = fp.solve(langevin("x^2/2", 1, 2, 0), [1e-4, 0.01, 1]).density(x)
    assert density.min() >= 0
    assert np.trapezoid(density, x) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("times", [[0], [0, 0], [1, 0, 0.5, 1]])
@pytest.mark.parametrize("std", [0.5, 0.0])
def test_one_entry_for_each_time_in_the_order_asked(times, std):
    curve = fp.solve(langevin("x^2/2", std=std), times).expect("x")
    assert curve.times.tolist() == times
    assert_covers(curve, np.exp(-np.array(times)))


def test_points_at_time_zero():
    first, second = langevin("0", 1, 0, 0), langevin("0", 1, 1, 0)
    assert [fp.divergence(first, second, [0], kind).values[0] for kind in ("squared_hellinger", "kl")] == [1, np.inf]
    assert fp.solve(first, [0]).entropy().values[0] == -np.inf


def test_vector_variables_at_time_zero():
    p = sde.Langevin("dot(w, w)/2", {"w": 2}, beta=1, initial=sde.Gaussian(1, 1))
    assert_covers(fp.divergence(p, sde.Gaussian(0, 1), [0, 1], "kl"), [1, np.exp(-2)])


@pytest.mark.parametrize("variables", ["x", "xy", "xyz"])
def test_plots(variables):
    ax = fp.solve(bowl(variables=variables), [0.5, 1]).plot()
    assert len(ax.collections if variables == "xy" else ax.lines) >= (1 if variables == "xy" else 2)
