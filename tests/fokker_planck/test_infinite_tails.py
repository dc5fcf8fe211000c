import numpy as np
import pytest

import fokker_planck as fp
import sde
from fokker_planck._tails import tails

START = sde.Gaussian(0.0, 0.5)
CHI, KL = sde.Divergence("chi_square"), sde.Divergence("kl")


def langevin(potential, beta=1.0, variables="x", initial=START, **walls):
    return sde.Langevin(potential, variables=list(variables), beta=beta, initial=initial, **walls)


def chain(objective, points, steps=10, **options):
    model = sde.Objective(objective, variables=["w"], features=["z"])
    return sde.SGLD(model, points, beta=1, step_sizes=np.full(steps, 0.1), initial=START, **options)


def verdicts(p, q, times, divergence=CHI):
    """One letter a time: finite, infinite or in doubt."""
    found = tails(p, q, times, divergence)
    return "".join("i" if a else "?" if b else "f" for a, b in zip(found.infinite, found.doubtful, strict=True))


AROUND = [0, 0.25, 0.380615, 0.380617, 5]  # var p = 2 var q at t = 0.380616


@pytest.mark.parametrize("extra", ["0", "sin(3*x)", "abs(x - 1)", "log(1 + x^2)", "softplus(x)", "-log(cosh(x))"])
def test_the_variance_recursion_ignores_terms_with_a_bounded_gradient(extra):
    p, q = langevin(f"x^2/2 + {extra}"), langevin("3*x^2/2")
    assert verdicts(p, q, AROUND) == "fffii"
    assert verdicts(q, p, AROUND) == verdicts(p, q, AROUND, KL) == "fffff"


def test_the_critical_renyi_order():
    p, q = (langevin(f, 4, initial=sde.Gaussian(1, 0.5)) for f in ("x^2/2", "(x - 0.5)^2"))
    assert [verdicts(p, q, [1], sde.Divergence("renyi", order=a)) for a in (2.0373147, 2.0373149)] == ["f", "i"]


def test_the_threshold_itself_is_infinite_for_normal_laws_only():
    point = sde.Gaussian(0, 0)
    assert verdicts(langevin("0", 1, initial=point), langevin("0", 2, initial=point), [0, 1]) == "fi"
    assert verdicts(langevin("x^4"), langevin("2*x^4"), [1]) == "?"


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [
        ("x^2/2", "x^2/2 + 1e-6*x^4", "fi"),
        ("x^2/2", "x^2/2 + 1e-12*max(x, 0)^3", "fi"),
        ("x^2/2", "cosh(x)", "fi"),
        ("x^2/2", "x^2/2 + 4*min(x, 0)^2", "fi"),
        ("x^2/2 + 1e-6*x^4", "x^2/2", "ff"),
        ("x^2/2", "x^2/2 + 1e-6*sin(x)", "ff"),
        ("x^4", "1.99*x^4 + 50*x^2", "ff"),
        ("x^4 + 50*x^2", "2.01*x^4", "fi"),
        ("cosh(x)", "cosh(x) + x^2", "ff"),
        ("cosh(x)", "3*cosh(x)", "f?"),
        (lambda x: x**2 / 2, lambda x: 3 * x**2 / 2, "f?"),
        (lambda x: x**2 / 2, lambda x: x**2 / 2 + np.sin(x), "ff"),
    ],
)
def test_leading_growth(p, q, expected):
    assert verdicts(langevin(p), langevin(q), [0, 1]) == expected


def test_two_dimensions():
    along, across = "(0.28*x + 0.96*y)", "(0.96*x - 0.28*y)"
    rotated = [langevin(f"{k}*{along}^2/2 + {across}^2 + cos(x)", 1, "xy") for k in (1, 3)]
    separable = [langevin(f"x^4 + {k}*y^2/2 + sin(x*1 + y)", 1, "xy") for k in (1, 3)]
    coupled = [langevin(f"x^4 + {k}*(y - x)^2/2", 1, "xy") for k in (1, 3)]
    assert verdicts(*rotated, AROUND) == verdicts(*separable, AROUND) == "fffii"
    assert verdicts(*coupled, [0.05, 5]) == "f?"


def test_a_schedule():
    """Scaling the potential and the temperature by 1 + t moves the threshold to t + t^2/2 = 0.380616."""
    p, q = (langevin(f"(1 + t)*{k}*x^2/2", "1/(1 + t)") for k in (1, 3))
    assert verdicts(p, q, np.sqrt(1 + 2 * np.array([0.378, 0.383])) - 1) == "fi"


def test_walls_make_everything_finite():
    p, q = (langevin(f, domain=[(-4, 4)]) for f in ("x^2/2", "x^4"))
    assert verdicts(p, q, [0, 1]) == "ff"


def test_fixed_laws():
    assert verdicts(langevin("0", 2), START, [0.24, 0.26]) == "fi"
    laplace = fp.stationary(langevin("abs(x)"))
    assert verdicts(langevin("abs(x)"), laplace, [0, 1]) == "ff"
    assert verdicts(laplace, langevin("abs(x)"), [0, 1]) == "ii"
    assert verdicts(langevin("x^4"), fp.stationary(langevin("x^4")), [0, 0.01]) == "if"
    assert verdicts(fp.stationary(langevin("log(1 + x^2)")), langevin("x^2"), [0, 1], KL) == "ii"
    assert verdicts(langevin("x^2/20"), langevin("exp(x^2)"), [0, 1], KL) == "f?"
    assert verdicts(langevin("x^2/20"), langevin("exp(3*x) - x"), [0, 1], KL) == "ff"


def test_singular_starts():
    here, there = (langevin("x^2", initial=sde.Gaussian(m, 0)) for m in (0, 1))
    boxed = langevin("x^2", initial=sde.Density("1", [(0, 1)]))
    half = sde.Divergence("renyi", order=0.5)
    assert verdicts(here, there, [0, 1], KL) == verdicts(here, there, [0, 1], half) == "if"
    assert verdicts(here, here, [0, 1], KL) == verdicts(here, there, [0, 1], sde.Divergence("total_variation")) == "ff"
    assert verdicts(here, START, [0, 1], KL) == verdicts(langevin("x^2"), boxed, [0, 1], KL) == "if"
    assert verdicts(boxed, START, [0], KL) == verdicts(langevin("x^2"), boxed, [0], half) == "f"
    assert verdicts(here, sde.Gaussian(0, 0), [0, 1], KL) == "fi"


def test_chains_follow_their_widest_component():
    def variance(curvature):
        fade = (1 - 0.1 * curvature) ** (2 * np.arange(11))
        return 0.25 * fade + 0.2 * (1 - fade) / (1 - (1 - 0.1 * curvature) ** 2)

    expected = "".join(np.where(variance(1) > 2 * variance(3), "i", "f"))
    assert "f" in expected and "i" in expected
    objective, steps = "z*w^2/2 + sin(w)", np.arange(11)
    assert verdicts(chain(objective, [1, 5]), chain(objective, [3, 5]), steps) == expected
    assert verdicts(*(chain(objective, z, batch_size="full") for z in ([0, 2], [0, 6])), steps) == expected
    assert verdicts(chain(objective, [3, 5]), chain(objective, [1, 5]), steps) == "f" * 11
    assert verdicts(chain("w^4 - z*w", [0, 1]), chain("w^4 - z*w", [0, 2]), steps) == "f" * 11
