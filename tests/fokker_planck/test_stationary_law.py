import numpy as np
import pytest
from scipy import integrate, special

import fokker_planck as fp
import sde

START = sde.Gaussian(0.0, 0.5)
CIRCLE = {"domain": [(-np.pi, np.pi)], "boundary": "periodic"}


def langevin(potential, beta=1.0, variables="x", **walls):
    return sde.Langevin(potential, variables=list(variables), beta=beta, initial=START, **walls)


def diffusion(drift, beta=1.0, variables="x", **walls):
    return sde.Diffusion(drift, variables=list(variables), beta=beta, initial=START, **walls)


def assert_mean(law, f, truth):
    curve = law.expect(f)
    assert curve.converged and len(curve) == 1
    assert abs(curve.values[0] - truth) <= curve.error[0] + 2e-15 * abs(truth)


@pytest.mark.parametrize("potential", ["abs(x)", "max(x, -x)", "x*sign(x)", "x*(2*step(x) - 1)"])
def test_a_kink_however_it_is_written(potential):
    law = fp.stationary(langevin(potential, 2), rtol=1e-9)
    assert_mean(law, "abs(x)", 0.5)
    assert_mean(law, "x^2", 0.5)


QUARTIC = 2 * special.gamma(0.75) / special.gamma(0.25)  # E x^2 under exp(-x^4/4)
MEANS = {
    "cold": (langevin("(x - 0.3)^2/2", 1e8), "(x - 0.3)^2", 1e-8),
    "far and narrow": (langevin("(x - 12345.678)^2/2", 1e4), "(x - 12345.678)^2", 1e-4),
    "a narrow well far from a wide one": (
        langevin("min(x^2/2, 1e6*(x - 700)^2/2 - log(1000))"),
        "step(x - 350)",
        0.5,
    ),
    "wide": (langevin("x^2/2e12"), "x^2", 1e12),
    "a rare event": (langevin("x^2/2"), "step(x - 20)", special.ndtr(-20)),
    "a thin window": (langevin("x^2/2"), "step(1e-8 - (x - 1)^2)", special.ndtr(1.0001) - special.ndtr(0.9999)),
    "a growing function": (langevin("x^2/2"), "exp(12*x)", np.exp(72)),
    "a function that overflows": (langevin("x^2/2"), "1 + 1e-80*exp(20*x)", 1 + 1e-80 * np.exp(200)),
    "a pole": (langevin("x^2/2"), "log(abs(x))", -(np.euler_gamma + np.log(2)) / 2),
    "a power tail": (langevin("3*log(1 + x^2/5)"), "x^2", 5 / 3),
    "an exponential wall": (langevin("exp(x) - x"), "x", -np.euler_gamma),
    "walls": (langevin("x", 2, domain=[(0, 1)]), "x", 0.5 - 1 / np.expm1(2)),
    "circle": (langevin("-cos(x)", 3, **CIRCLE), "cos(x)", special.i1(3) / special.i0(3)),
    "a Python function": (langevin(lambda x: (x - 40) ** 4 / 4), lambda x: (x - 40) ** 2, QUARTIC),
    "an oblique kink": (langevin("abs(x + y - 0.3) + (x - y)^2/2", 2, "xy"), "(x + y - 0.3)^2", 0.5),
    "a narrow valley": (langevin("x^2/2 + 1e4*(y - x^2/2)^2", 1, "xy"), "y", 0.5),
    "a disc": (langevin("(x^2 + y^2)/2", 1, "xy"), "step(0.5 - x^2 - y^2)", -np.expm1(-0.25)),
    "a half space": (langevin("(x^2 + y^2 + u^2)/2", 1, "xyu"), "step(x + y + u - 1)", special.ndtr(-(3**-0.5))),
    "three coupled": (langevin("x^4/4 + (y - x)^2/2 + (u - y)^2/2", 1, "xyu"), "u^2", QUARTIC + 2),
    "a shear": (diffusion(["-x + 2*y + 1", "-y"], 1, "xy"), "x^2", 4.0),
    "a drift on the line": (diffusion(["-x^3"]), "x^2", QUARTIC),
    "a drift with a jump": (diffusion(["-sign(x - 0.3)"], 2), "(x - 0.3)^2", 0.5),
    # A rotation along the level sets of the potential leaves its Gibbs law alone.
    "a vortex": (diffusion(["-x^3 - y", "-y + x^3"], 1, "xy"), "x^2 + y^2", QUARTIC + 1),
    # Around a limit cycle the mean of r^2 is steady, so E r^2 (1 - r^2) = -2/beta.
    "a limit cycle": (
        diffusion(["x - 3*y - x*(x^2 + y^2)", "y + 3*x - y*(x^2 + y^2)"], 10, "xy"),
        "(x^2 + y^2)*(1 - x^2 - y^2)",
        -0.2,
    ),
    "large terms that cancel": (langevin("x^2 + y^2 + 1.99*x*y + abs(x + y)/1e12", 1, "xy"), "x^2", 2 / (4 - 1.99**2)),
}


@pytest.mark.parametrize("case", MEANS)
def test_means_lie_within_their_error(case):
    process, f, truth = MEANS[case]
    curve = fp.stationary(process).expect(f)
    assert curve.converged
    assert abs(curve.values[0] - truth) <= curve.error[0] + 1e-11 * abs(truth) <= 2e-4 * abs(truth)


def test_a_thin_shallow_bump_is_seen():
    def weight(x):
        return np.exp(-(x**2) / 2 + 0.5 * np.exp(-(((x - 0.2837) / 1e-4) ** 2)))

    pieces = [(-12, 0.2827), (0.2827, 0.2847), (0.2847, 12)]
    mass, moment = (sum(integrate.quad(f, *ends)[0] for ends in pieces) for f in (weight, lambda x: x * weight(x)))
    curve = fp.stationary(langevin("x^2/2 - 0.5*exp(-((x - 0.2837)/1e-4)^2)")).expect("x")
    assert abs(curve.values[0] - moment / mass) <= curve.error[0] + 1e-11


def test_deep_wells_of_a_drift_share_the_mass_as_those_of_its_potential():
    by_potential = fp.stationary(langevin("(x^2 - 1)^2/4 + x/400", 400)).expect("step(x)")
    by_drift = fp.stationary(diffusion(["x - x^3 - 1/400"], 400)).expect("step(x)")
    assert abs(by_drift.values - by_potential.values) <= by_drift.error + by_potential.error < 1e-4


@pytest.mark.parametrize("process", [langevin("cos(x) - x/2", 2, **CIRCLE), diffusion(["sin(x) + 1/2"], 2, **CIRCLE)])
def test_a_tilted_circle_carries_stratonovichs_current(process):
    import mpmath

    speed = np.sinh(np.pi) / (2 * np.pi * abs(complex(mpmath.besseli(1j, 2))) ** 2)
    assert_mean(fp.stationary(process, rtol=1e-8), "sin(x) + 1/2", speed)


def test_density_is_normalised_and_zero_outside_the_walls():
    density = fp.stationary(langevin("x", 2, domain=[(0, 1)])).density([-0.1, 0.25, 1.1])
    np.testing.assert_allclose(density, [[0, -2 * np.exp(-0.5) / np.expm1(-2), 0]], rtol=1e-10)
    vortex = fp.stationary(diffusion(["-x^3 - y", "-y + x^3"], 1, "xy"))
    peak = 2**0.5 / special.gamma(0.25) / np.sqrt(2 * np.pi)
    assert abs(vortex.density([[1, 1]])[0, 0] - peak * np.exp(-0.75)) <= vortex.error * peak < 1e-4


@pytest.mark.parametrize(("shift", "variables"), [(1e-8, "x"), (0.5, "x"), (30.0, "x"), (1e-8, "xy")])
def test_between_two_gibbs_laws(shift, variables):
    across = " + (y - 1)^4" * (len(variables) - 1)
    p, q = (fp.stationary(langevin(f"(x - 3)^2/2 + {s}*x{across}", 4, variables)) for s in (shift, 0))
    distance = 2 * shift
    truths = {
        fp.Between(sde.Divergence("kl")): distance**2 / 2,
        fp.Between(sde.Divergence("renyi", order=9), reverse=True): 9 * distance**2 / 2,
        fp.Between(sde.Divergence("squared_hellinger")): -np.expm1(-(distance**2) / 8),
        fp.Between(sde.Divergence("total_variation")): special.erf(distance / 8**0.5),
        fp.Fisher(): 4 * distance**2,
        fp.Mean("x", of="gap"): -shift,
    }
    for curve, truth in zip(fp.measure(p, q, [0.0], list(truths)), truths.values(), strict=True):
        assert curve.converged, curve.reason
        assert abs(curve.values[0] - truth) <= curve.error[0] + 1e-14 * abs(truth), curve.label


def test_two_gibbs_laws_with_kinks_and_unequal_tails():
    p, q = (fp.stationary(langevin(f"{a}*abs(x - 0.3)")) for a in (1, 3))
    kl, chi_square = fp.measure(
        p, q, [0.0], [fp.Between(sde.Divergence(kind)) for kind in ("kl", "chi_square")], rtol=1e-8
    )
    assert kl.converged and abs(kl.values[0] - (2 - np.log(3))) <= kl.error[0]
    assert (chi_square.values[0], chi_square.error[0]) == (np.inf, 0)


NONE = [
    langevin("0"),
    langevin("-log(cosh(x))", 2),
    langevin("x^3"),
    langevin("5*sin(x)"),
    langevin("log(1 + x^2)/2"),
    langevin("x^2 - 1e-9*x^4"),
    langevin("x^2", 1, "xy"),
    langevin(lambda x: -x),
    diffusion(["-y", "x"], 1, "xy"),
    diffusion(["tanh(x)"]),
    diffusion(["x - x^2"]),
    diffusion(["-x^3", "y/10 + sin(x)"], 1, "xy"),
]


@pytest.mark.parametrize("process", NONE)
def test_a_process_without_a_stationary_law_is_refused(process):
    with pytest.raises(ValueError, match="no stationary law"):
        fp.stationary(process)


@pytest.mark.parametrize(
    ("process", "message"),
    [
        (langevin("t*x^2"), "depend on t"),
        (langevin("x^2", "1 + t"), "depend on t"),
        (langevin("x^2", 1, "xyuv"), "3 dimensions"),
        (langevin("sqrt(x)"), "undefined"),
        ("x^2", "sde.Langevin"),
    ],
)
def test_bad_input_names_its_cause(process, message):
    with pytest.raises(ValueError, match=message):
        fp.stationary(process).expect("x")


def test_a_mean_that_does_not_exist_is_not_converged():
    with pytest.warns(sde.ConvergenceWarning, match="infinite or does not exist"):
        curve = fp.stationary(langevin("log(1 + x^2)")).expect("x^2")
    assert curve.values[0] == np.inf and not curve.converged
    with pytest.warns(sde.ConvergenceWarning, match="infinite or does not exist"):
        assert fp.stationary(langevin("x^2/2")).expect("exp(0.51*x^2)").error[0] == np.inf


@pytest.mark.parametrize("variables", ["x", "xy", "xyu"])
def test_the_plot_frames_the_law_on_the_given_axes(variables):
    import matplotlib.pyplot as plt

    ax = plt.subplots()[1]
    assert fp.stationary(langevin(" + ".join(f"({x} - 5)^2/2" for x in variables), 1, variables)).plot(ax=ax) is ax
    assert -1 < ax.get_xlim()[0] < 2 and 8 < ax.get_xlim()[1] < 11
    for line in ax.lines:
        assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(1, abs=2e-3)
    assert len(ax.lines) == {1: 1, 2: 0, 3: 3}[len(variables)]
