import numpy as np
import pytest

import sde

FORMULAS = [
    "x^2 - 3*x*y + y^3",
    "sin(3*x) * cos(y - z) + tan(x/4) + tan(pi/2 - y/3)",
    "atan(x*y) + erf(x) - tanh(y)",
    "exp(-x^2) * x + expm1(y/9) + sinh(x/9) - cosh(y/9)",
    "log(1 + x^2 + y^2) + log1p(y^2) + log(cosh(x))",
    "sigmoid(x - y) + softplus(x*y)",
    "abs(x - 1) + max(x, y) - min(x, 2*y) + step(x) * sign(y)",
    "x / sqrt(1 + x^2 + y^2) + 1/(x - y)",
    "(x - y) / (1 + (x - y)^2) + x * sigmoid(-x)",
    "abs(x)^a + 2^y + (1 + x^2)^(-0.3)",
]


def field(formula, variables=("x", "y")):
    return sde.Objective(formula, variables, constants={"a": 1.5}).average([[0.3], [-2]], [1, -2])


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("order", [0, 1])
def test_every_value_is_enclosed(formula, order, rng):
    f = field(formula).derivative(0) if order else field(formula)
    lows = rng.normal(size=(400, 2)) * 10 ** rng.uniform(-1, 1.5, (400, 1))
    widths = 10 ** rng.uniform(-6, 1.5, (400, 2))
    highs = np.where(rng.random((400, 2)) < 0.2, np.inf, lows + widths)
    low, high = sde.enclose(f, np.where(rng.random((400, 2)) < 0.2, -np.inf, lows), highs)
    values = f(*(lows + widths * rng.random((50, 400, 2))).T).T
    assert ((low <= values) & (values <= high)).all()


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_small_box_has_a_small_range(formula, rng):
    points = rng.uniform([1.3, 0.3], [1.9, 0.9], (50, 2))
    low, high = sde.enclose(field(formula), points, points + 1e-9)
    assert (high - low < 1e-6).all()


@pytest.mark.parametrize(
    ("formula", "limit"), [("x/(1 + x^2)", 0), ("(x - 3)/sqrt(1 + (x - 3)^2)", 1), ("x^3*exp(-x)", 0), ("tanh(x)", 1)]
)
def test_a_far_tail_is_close_to_its_limit(formula, limit):
    low, high = sde.enclose(sde.Objective(formula, ["x"]).at([0]), [[1e6]], [[np.inf]])
    assert limit - 1e-5 < low[0] <= limit <= high[0] < limit + 1e-5


def test_a_spike_between_the_ends_is_seen():
    spike = sde.Objective("exp(-((x - 0.28)/1e-7)^2)", ["x"]).at([0])
    _, high = sde.enclose(spike, [[0.0], [0.5]], [[0.5], [1.0]])
    assert high == pytest.approx([1, 0])


def test_the_time_is_an_interval_too():
    (drift,) = sde.Diffusion(["x + sin(t)"], variables=["x"], beta=1, initial=sde.Gaussian(0, 1)).drift
    assert np.ravel(sde.enclose(drift, [[1.0]], [[2.0]], t=(0, 3))) == pytest.approx([1, 3])


def test_nothing_is_claimed_of_a_python_function_or_outside_the_domain():
    for unknown in (lambda x, z: x, "log(x)"):
        ends = sde.enclose(sde.Objective(unknown, ["x"]).at([0]), [[-2.0]], [[-1.0]])
        assert np.ravel(ends).tolist() == [-np.inf, np.inf]


def test_reversed_boxes_are_refused():
    with pytest.raises(ValueError, match="lows <= highs"):
        sde.enclose(field("x*y"), [[1.0, 0.0]], [[0.0, 1.0]])
