"""Problems on which an obvious method gives a confident wrong answer. Each must converge, with a bar that holds.

The references are closed forms, or spectral-element solutions to ten digits.
"""

import numpy as np
import pytest

import fokker_planck as fp
import sde

WELL = "(x^2 - 1)^2/4"
KINK = "abs(x - 0.3137)"
BUMP = "x^2/2 + 1e-3*x + 0.05*exp(-((x - 0.28)/0.008)^2)"
OBLIQUE = "abs(0.6*x + 0.8*y - 0.3137)"


def langevin(potential, beta=1, mean=0.0, std=0.5, variables="x", **options):
    return sde.Langevin(potential, list(variables), beta=beta, initial=sde.Gaussian(mean, std), **options)


def assert_covers(curve, truth, digits=9):
    assert curve.converged, curve.reason
    assert np.all(abs(curve.values - truth) <= curve.error + 10.0**-digits * np.abs(truth)), curve.values


# name: the two potentials, (beta, mean, std, variables), time, options, the true value
CASES = {
    "nearly infinite": ("x^2/2", "3*x^2/2", (), 0.35, {"kind": "chi_square"}, 1.983117260),
    "travelling": ("-5*x", "-(5 + 1e-6)*x", (), 6, {}, 3.673469388e-13),
    "integrand beyond both laws": ("x^2/2 - 2*x", "x^2/2", (1, 0, 1), 2, {"kind": "renyi", "order": 8}, 11.96232116),
    "narrow bump": ("x^2/2", BUMP, (4,), 0.25, {}, 3.072277546e-5),
    "point start": ("x^2/2", "(1 + 1e-6)*x^2/2", (1, 0.37, 0), 0.1, {}, 1.356967228e-15),
    "very narrow start": ("x^2/2", "(1 + 1e-6)*x^2/2", (1, 0.37, 0.004), 0.1, {"rtol": 1e-6}, 1.357001606e-15),
    "narrow start": ("x^2/2", "(1 + 1e-6)*x^2/2", (1, 0.37, 0.03), 0.1, {}, 1.358904054e-15),
    "kink": (KINK, f"(1 + 1e-6)*{KINK}", (2, 1, 0), 1, {"rtol": 1e-7}, 7.290634450e-14),
    "kink in 2-D": (f"{KINK} + y^2", f"(1 + 1e-6)*{KINK} + y^2", (2, 1, 0, "xy"), 1, {}, 7.290634450e-14),
    "oblique kink": (OBLIQUE, f"(1 + 1e-6)*{OBLIQUE}", (2, [0.6, 0.8], 0, "xy"), 1, {}, 7.290634450e-14),
    "crossing laws": ("x^2/2", "x^2/2 + 1e-6*x", (1, 1), 1, {"kind": "total_variation", "rtol": 1e-7}, 2.660426676e-7),
    "underflow": ("(x - 3)^2/2", "(x + 3)^2/2", (200, 0, 0), 0.5, {"kind": "kl"}, 881.7071847),
    "underflow in 2-D": ("(x - 3)^2/2 + y^2", "(x + 3)^2/2 + y^2", (200, 0, 0, "xy"), 0.5, {"kind": "kl"}, 881.7071847),
    "round-off": ("x^2/2", "x^2/2 + 1e-13*x", (1, 1), 1, {"rtol": 1e-8}, 0.05558946178e-26),
    "cold": ("x^2/2", "x^2/2 + 1e-7*x", (1e4, 1, 0.01), 1, {}, 4.994705011e-12),
    "wide start": ("x^4/4", "x^4/4 + 1e-6*sin(x)", (1, 0, 3), 0.5, {}, 4.291029787e-15),
    "wide start in 2-D": ("x^4/4 + y^2", "x^4/4 + y^2 + 1e-6*sin(x)", (1, 0, [3, 1], "xy"), 0.5, {}, 4.291029787e-15),
    "unequal curvatures, KL": ("x^2/2", "(x - 0.5)^2", (4, 1), 1, {"kind": "kl", "rtol": 1e-8}, 0.301304762201),
    "unequal curvatures, H": ("x^2/2", "(x - 0.5)^2", (4, 1), 1, {"rtol": 1e-8}, 0.0529471165856),
    "unequal curvatures, Renyi": ("x^2/2", "(x - 0.5)^2", (4, 1), 1, {"kind": "renyi", "order": 1.5}, 0.774344053493),
    "double well": (WELL, f"{WELL} + 0.01*sin(x)", (4,), 4, {"rtol": 1e-8}, 4.08302349887e-5),
    "kink in a function": (
        lambda x: abs(x - 0.3137), lambda x: (1 + 1e-6) * abs(x - 0.3137), (2, 1, 0), 1, {}, 7.290634450e-14
    ),
    "bump in a function": (
        lambda x: x * x / 2, lambda x: x * x / 2 + 1e-3 * x + 0.05 * np.exp(-(((x - 0.28) / 0.008) ** 2)),
        (4,), 0.25, {}, 3.072277546e-5,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_trap(name):
    first, second, setting, time, options, truth = CASES[name]
    assert_covers(fp.divergence(langevin(first, *setting), langevin(second, *setting), [time], **options), truth)


def test_a_law_that_spreads_without_end():
    curve = fp.solve(langevin("-x^2/4"), [8], rtol=1e-6).expect("x^2")
    assert_covers(curve, 2.25 * np.exp(8) - 2)


@pytest.mark.parametrize("low", [-0.21, -0.5899, -0.83])
def test_a_start_with_jumps_that_nobody_declared(low):
    start = sde.Density(lambda x: 1.0 * (low < x) * (x < 0.7489), box=[(-2, 2)])
    curve = fp.solve(sde.Langevin("x^2/2", beta=1, initial=start), [0.3], rtol=1e-3).expect("x")
    assert_covers(curve, (low + 0.7489) / 2 * np.exp(-0.3))


@pytest.mark.parametrize("place", [-0.62, 0.3137, 0.77])
def test_a_python_drift_that_jumps(place):
    settings = {"beta": 2, "initial": sde.Gaussian(0, 0.6)}
    formulas = [sde.Langevin(f"x^2/2 + {size}*abs(x - {place})", **settings) for size in (0.5, 0.51)]
    functions = [sde.Diffusion([lambda x, s=s: -x - s * np.sign(x - place)], **settings) for s in (0.5, 0.51)]
    assert_covers(fp.divergence(*functions, [0.4]), fp.divergence(*formulas, [0.4], rtol=1e-7).values, digits=7)


def test_each_time_is_finite_or_infinite_on_its_own():
    curve = fp.divergence(langevin("x^2/2"), langevin("3*x^2/2"), [0.4, 0.25, 0], "chi_square")
    assert curve.converged
    assert (curve.values[0], curve.error[0], curve.values[2]) == (np.inf, 0, 0)
    assert abs(curve.values[1] - 0.4675795118) <= curve.error[1] + 1e-10


def test_an_infinity_that_no_box_shows():
    assert fp.divergence(langevin("x^2/2"), langevin("x^2/2 + 1e-6*x^4"), [1], "chi_square").values[0] == np.inf


@pytest.mark.parametrize(("distance", "truth"), [(0.5, 62.5), (1.0, 250.0)])
def test_point_starts_far_apart(distance, truth):
    assert_covers(fp.divergence(langevin("0", 1, 0, 0), langevin("0", 1, distance, 0), [0.001], "kl"), truth)


def test_underflow_beside_a_wall():
    # The walls keep this from the engine for logarithms. They are too far away to change the value.
    walls = {"domain": [(-0.6, 0.6)]}
    p, q = (langevin(f"{slope}*x", 2000, 0, 0.01, **walls) for slope in (-0.45, 0.45))
    assert_covers(fp.divergence(p, q, [0.9], "kl", rtol=1e-2), 0.81**2 / 2 / 1e-3)


def test_metastability():
    p, q = (langevin(potential, 32, -1, 0.1) for potential in (WELL, f"{WELL} + 1e-7*x"))
    assert_covers(fp.divergence(p, q, [1e4, 1e12]), [7.66539711e-13, 1.23450415e-12], digits=8)


@pytest.mark.parametrize("order", [1 - 1e-8, 1 + 1e-8, 1000, 10000])
def test_extreme_orders(order):
    p, q = langevin("x^2/2", 1, 0, 1), langevin("x^2/2 - 0.01*x", 1, 0, 1)
    assert_covers(fp.divergence(p, q, [1], "renyi", order=order), order * 1.997882004e-5)


def test_a_point_start_against_a_fixed_law():
    curve = fp.divergence(langevin("x^2/2", 1, 2, 0), sde.Gaussian(0, 1), [1e-4, 0.01, 1], "kl")
    assert_covers(curve, [5.758346625, 3.431301179, 0.2757096538])


def test_a_law_that_widens_a_hundredfold():
    variance = 3 * np.exp([2.0, 8.0]) - 2
    curve = fp.divergence(langevin("-x^2/4", 1, 0, 1), sde.Gaussian(0, 1), [2, 8], "kl")
    assert_covers(curve, (variance - 1 - np.log(variance)) / 2)


def test_a_kink_against_its_own_stationary_law():
    p = langevin("1.879*abs(x + 0.4284)", 1.066, 1.269, 0)
    assert_covers(fp.divergence(p, fp.stationary(p), [0.1533], "chi_square", rtol=1e-5), 10.79273977)


def test_a_stiff_problem_long_after_it_has_settled():
    p, q = (langevin(potential, 0.25, 0, 0.0188) for potential in ("11300*x^2", "11300*x^2 - 0.1*x"))
    assert_covers(fp.divergence(p, q, [5.3], "renyi", order=4), 0.005 / 22600)


@pytest.mark.parametrize(("kind", "share"), [("squared_hellinger", 1 / 8), ("kl", 1 / 2)])
@pytest.mark.parametrize("n", [10**6, 10**8])
def test_six_digits_for_neighbouring_data_sets(kind, share, n):
    objective, times = sde.Objective("(w - z)^2/2", ["w"], ["z"]), np.array([0.1, 1, 3])
    data = sde.Dataset([[-0.5], [0.3]], counts=[n // 2, n // 2])
    p, q = (langevin(objective.average(s.points, s.weights), 4, variables="w") for s in (data, data.replace(0, [2.0])))
    shift = 2.5 / n * -np.expm1(-times)
    assert_covers(fp.divergence(p, q, times, kind, rtol=1e-6), share * shift**2 / 0.25, digits=11)


@pytest.mark.parametrize(
    ("terms", "time", "rtol", "truth"), [(2, 2, 1e-5, 3.33147056e-5), (3, 1, 1e-4, 2.920562e-5)], ids=["2-D", "3-D"]
)
def test_coupled_double_well(terms, time, rtol, truth):
    potential, names = " + ".join([WELL, "(y - x/2)^2/2", "(z - y/2)^2/2"][:terms]), "xyz"[:terms]
    p, q = (langevin(potential + extra, 4, variables=names) for extra in ("", f" + 0.01*sin({'+'.join(names)})"))
    assert_covers(fp.divergence(p, q, [time], rtol=rtol), truth, digits=7)
