import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sde

START = sde.Gaussian(0, 1)


def field(formula, variables=("x",), **constants):
    return sde.Langevin("0", variables, beta=1, initial=START, constants=constants).field(formula)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-x^2", -4),
        ("2^-x", 0.25),
        ("x^3^2", 512),
        ("x**2/4/2", 0.5),
        ("8/x*2", 8),
        ("1 - x - 1", -2),
        ("sin(pi/x) + max(x, 1, 3) + min(x, 0)", 4),
        ("step(x - 2) + sign(x - 2)", 0.5),
        ("erf(x) + atan(x) + tan(x + pi/2)", math.erf(2) + math.atan(2) - 1 / math.tan(2)),
        ("log(cosh(500*x))", 1000 - math.log(2)),
        ("log(1 + exp(500*x)) + 1/(1 + exp(500*x))", 1000),
        ("sqrt(2*x) − 2×1e-1", 1.8),
    ],
)
def test_values(formula, expected):
    assert field(formula)(2.0) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    "name",
    [
        "sin",
        "cos",
        "tan",
        "atan",
        "exp",
        "expm1",
        "log",
        "log1p",
        "sqrt",
        "sinh",
        "cosh",
        "tanh",
        "erf",
        "abs",
        "sigmoid",
        "softplus",
    ],
)
def test_two_derivatives_match_differences(name):
    f, x, h = field(f"{name}(a*x^2 + 0.3)", a=0.7), np.linspace(-1, 1, 7), 1e-5
    for g in (f, f.derivative(0)):
        assert g.derivative(0)(x) == pytest.approx((g(x + h) - g(x - h)) / (2 * h), rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(
    ("formula", "slope"),
    [("abs(x)", 0), ("max(x, 0)", 0.5), ("min(3*x, x)", 2), ("x*step(x)", 0.5), ("sqrt(x^2)", 0), ("abs(x)^a", 0)],
)
def test_gradient_at_a_kink_is_the_mean_of_its_sides(formula, slope):
    assert field(formula, a=1.5).derivative(0)(0.0) == slope


@pytest.mark.parametrize(
    "formula", ["tan(cosh(x^sinh(1e-9)))", "tanh(" * 9 + "x" + ")^0.5" * 9, "x^(" * 17 + "x" + ")" * 17]
)
def test_formulas_on_which_symbolic_simplification_stalls(formula):
    f, h = field(formula), 1e-6
    assert f.derivative(0)(0.9) == pytest.approx((f(0.9 + h) - f(0.9 - h)) / (2 * h), abs=1e-7)


def test_norm_has_a_gradient_at_its_tip_and_an_exact_square():
    assert field("norm(w)", {"w": 2}).derivative(0)([0.0, 3.0], [0.0, 4.0]).tolist() == [0, pytest.approx(0.6)]
    assert field("norm(w)^2 - w[0]^2 - w[1]^2", {"w": 2}).is_zero
    assert len(field("norm(w)", {"w": 2}).kinks()) == 2


def test_names_that_other_languages_reserve_are_ordinary():
    f = field("E*(S - N)^2/2 + gamma*S + lambda*beta", ["S"], E=2, N=1, gamma=0.5, beta=7, **{"lambda": 3})
    assert f(3.0) == 26.5


def test_differences_cancel_exactly():
    assert (field("0.8*x^2 + 1e-19*x^2") - field("0.8*x^2"))(1.0) == 1e-19
    assert (field("(1 + a)*x^2", a=1e-19) - field("x^2"))(1.0) == 1e-19
    gap = field("(x - 1000 - 1e-15)^2/2") - field("(x - 1000)^2/2")
    assert gap.collected([1000.0])(1002.0) == pytest.approx(-2e-15, rel=1e-14, abs=0)


def test_neighbours_differ_by_one_row_at_any_size():
    f = sde.Objective("(w^2 - 1)^2/4 + sin(w - z)")
    data = sde.Dataset([-0.5, 0.3], counts=[4 * 10**14, 6 * 10**14])
    other = data.replace(0, [2.0])
    gap = f.average(data.points, data.weights, 0.3) - f.average(other.points, other.weights, 0.3)
    assert gap(1.0) == pytest.approx((math.sin(1.5) - math.sin(-1)) / 1e15, rel=1e-14, abs=0)


def test_quadratics_are_recognised():
    matrix, vector, constant = field("(x - a*y)^2 + 3*y + 1", ["x", "y"], a=2).quadratic()
    assert (matrix.tolist(), vector.tolist(), constant) == ([[2, -4], [-4, 8]], [0, 3], 1)
    assert field("x^2 + 1e-9*x^4").quadratic() is None
    assert field("x^2 + sin(x)").quadratic() is None


def test_vector_objective_and_its_gradient(rng):
    f = sde.Objective("softplus(-y*dot(w, x))", variables={"w": 3}, features={"x": 3, "y": 1})
    rows, w = rng.normal(size=(50, 4)), rng.normal(size=3)
    x, y = rows[:, :3], rows[:, 3]
    mean = pickle.loads(pickle.dumps(f.average(rows, [1 / 50] * 50)))
    assert mean(*w) == pytest.approx(np.log1p(np.exp(-y * (x @ w))).mean())
    assert [slope(*w) for slope in mean.gradient()] == pytest.approx(-y / (1 + np.exp(y * (x @ w))) @ x / 50)


def test_python_functions_stand_in_for_formulas():
    p = sde.Langevin(lambda x, t: np.sin(x) * t, beta=lambda t: 1 + t, initial=START)
    assert p.drift[0](0.3, t=2.0) == pytest.approx(-2 * math.cos(0.3), rel=1e-11)
    assert (p.beta_at(2.0), p.autonomous) == (3, False)
    rotation = sde.Diffusion(lambda x, y: (-y, x), ["x", "y"], beta=1, initial=START)
    assert [component(1.0, 2.0) for component in rotation.drift] == [-2, 1]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + yy", "unknown name 'yy' at position 5"),
        ("sinn(x)", "did you mean sin"),
        ("2x", "position 2"),
        ("(x", "expected '\\)'"),
        ("", "empty"),
        ("__import__('os')", "position 12"),
        ("x.real", "position 2"),
        ("9^9^9^9", "range"),
        ("(2*x)^1e9", "exponent"),
        ("exp(1e9*log(2*x))", "exponent"),
        ("1e999", "range"),
        ("x/0", "zero"),
        ("(-7/3)^x", "not positive"),
        ("log(-1)", "undefined"),
        ("(" * 500 + "x" + ")" * 500, "nesting"),
        ("x+" * 20_000 + "x", "limit"),
        ("max(x)", "takes 2"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_formulas_are_refused_with_the_cause(formula, message):
    with pytest.raises(sde.FormulaError, match=message):
        field(formula)


@given(st.lists(st.sampled_from([*"x()+-*/^,[]0129.e'", "sin(", "max(", "log(", "sqrt(", "pi"]), max_size=14))
def test_any_text_is_a_function_or_a_clear_error(tokens):
    try:
        f = field("".join(tokens))
    except sde.InputError:
        return
    assert f.derivative(0)(np.zeros(3)).shape == (3,)
