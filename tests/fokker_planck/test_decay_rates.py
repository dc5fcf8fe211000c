import numpy as np
import pytest
from scipy import special

import fokker_planck as fp
import sde

START = sde.Gaussian(0.0, 0.2)
CIRCLE = {"domain": [(-np.pi, np.pi)], "boundary": "periodic"}


def langevin(potential, beta=1.0, variables="x", **walls):
    return sde.Langevin(potential, variables=list(variables), beta=beta, initial=START, **walls)


def diffusion(drift, beta=1.0, variables="x", **walls):
    return sde.Diffusion(drift, variables=list(variables), beta=beta, initial=START, **walls)


def assert_rates(process, truth, known_to=1e-13, **options):
    rates = fp.decay_rates(process, count=len(truth), **options)
    assert rates.converged and rates.values[0] == 0
    assert np.all(abs(rates.values - truth) <= rates.error + known_to)
    assert rates.error.max() <= options.get("rtol", 1e-4) * truth[-1] * 1.001
    return rates


def test_coffey_evans_to_every_digit():
    process = langevin("20*cos(2*x)", domain=[(-np.pi / 2, np.pi / 2)])
    truth = [0, 0, 77.91619567714, 151.4627783465, 151.4632236577, 151.4636689884, 220.1542298353]
    rates = assert_rates(process, truth, known_to=1e-10)
    np.testing.assert_allclose(rates.values, truth, atol=1e-10, rtol=0)
    assert rates.values[1] == pytest.approx(4 / (np.pi * special.i0(20)) ** 2, rel=1e-3, abs=0)


# Walls far away, or a Python function, send a quadratic through the meshes.
CASES = {
    "Ornstein-Uhlenbeck": (langevin("3*(x - 7)^2/2", 5), 3 * np.arange(6)),
    "as a function": (langevin(lambda x: 3 * (x - 7) ** 2 / 2, 5), 3 * np.arange(6)),
    "many": (langevin(lambda x: x**2 / 2), np.arange(40)),
    "cold": (langevin("x^2/2", 1e6, domain=[(-3, 2)]), np.arange(5)),
    "free between walls": (langevin("0", 2, domain=[(-1, 1)]), (np.pi * np.arange(5) / 2) ** 2 / 2),
    "free on a circle": (langevin("0", 1, **CIRCLE), [0, 1, 1, 4, 4, 9]),
    "a current on a circle": (diffusion(["3"], 2, **CIRCLE), [0, 0.5, 0.5, 2, 2]),
    "two wells of different widths": (langevin("min(x^2/2, 125*(x - 3)^2/100 + 1)", 400), [0, 0, 1, 2, 2.5, 3]),
    "repeated": (langevin("(x^2 + y^2)/2", 1, "xy", domain=[(-9, 9)] * 2), [0, 1, 1, 2, 2, 2]),
    "oblique": (langevin(lambda x, y: (x + y) ** 2 / 4 + 1.25 * (x - y) ** 2 / 2, 1, "xy"), [0, 1, 2, 2.5, 3]),
    "a torus": (langevin("0", 1, "xy", domain=[(-np.pi, np.pi)] * 2, boundary="periodic"), [0, 1, 1, 1, 1, 2]),
    "a rotation": (diffusion(lambda x, y: (-x - 3 * y, 3 * x - y), 1, "xy"), [0, 1, 1, 2, 2, 2]),
    "a cube": (langevin("0", 1, "xyu", domain=[(0, np.pi)] * 3), [0, 1, 1, 1, 2]),
    "linear in 3-D": (diffusion(["-x - y", "x - y", "-1.5*u + x"], 1, "xyu"), [0, 1, 1, 1.5, 2, 2, 2, 2.5]),
}


@pytest.mark.parametrize("case", CASES)
def test_known_rates(case):
    assert_rates(*CASES[case], known_to=1e-9)


def test_a_kink():
    """For |x| between walls at +-1 and beta = 2, the even modes have the rates (1 + (k pi)^2)/2."""
    rates = fp.decay_rates(langevin("abs(x - 0.3)", 2, domain=[(-0.7, 1.3)]), count=5, rtol=1e-9)
    assert np.all(abs(rates.values[2::2] - (1 + (np.pi * np.arange(1, 3)) ** 2) / 2) <= rates.error[2::2] + 1e-13)


def test_rates_of_independent_coordinates_add():
    first, second = (fp.decay_rates(langevin(f, 4), 5, rtol=1e-9).values for f in ("(x^2 - 1)^2/4", "x^4/4 + x/3"))
    rotated = "((0.6*x + 0.8*y)^2 - 1)^2/4 + (0.8*x - 0.6*y)^4/4 + (0.8*x - 0.6*y)/3"
    assert_rates(langevin(rotated, 4, "xy"), np.sort(np.add.outer(first, second), axis=None)[:5], known_to=1e-8)


def test_frequencies_of_a_current():
    np.testing.assert_allclose(fp.decay_rates(diffusion(["3"], 2, **CIRCLE), 5).frequencies, [0, 3, 3, 6, 6], atol=1e-8)


@pytest.mark.filterwarnings("ignore::sde.ConvergenceWarning")
def test_the_edge_of_a_continuous_spectrum_is_within_the_error():
    rates = fp.decay_rates(langevin("abs(x)", 2), count=3)
    assert np.all(abs(rates.values[1:] - 0.5) <= rates.error[1:]) and rates.error.max() < 0.01


@pytest.mark.parametrize(
    ("process", "count", "message"),
    [
        (langevin("-log(cosh(x))", 2), 3, "no stationary law"),
        (langevin("x"), 3, "no stationary law"),
        (langevin("t*x^2"), 3, "depend on t"),
        (langevin("x^2"), 0, "count"),
        (langevin("x^2"), 2.5, "count"),
    ],
)
def test_bad_input_names_its_cause(process, count, message):
    with pytest.raises(ValueError, match=message):
        fp.decay_rates(process, count)
