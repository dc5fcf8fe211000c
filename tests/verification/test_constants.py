import numpy as np
import pytest
from hypothesis import given

import verification
from verification import find_constant
from verification.strategies import scenarios

LINE = [[-0.5], [0.3], [1.2]]
PLANE = [[0.5, -1.0], [1.0, 0.3], [-0.7, 0.4]]
INF = np.inf
HUBER = "max(abs(w - z) - 1, 0) + min(abs(w - z), 1)^2/2"


def scenario(formula, points=LINE, variables=("w",), features=("z",), weight_decay=0.0, population=None, **stated):
    document = {
        "model": {"variables": variables, "features": features, "objective": formula},
        "data": {"points": points, "replace": {"index": 0, "with": points[1]}},
        "dynamics": {"beta": 1, "sigma0": 1, "time": 1, "weight_decay": weight_decay},
        "assumptions": stated,
    }
    return verification.Scenario.from_dict(document | ({"population": population} if population else {}))


def assert_proved(constant, truth):
    assert constant.status == "proved", constant
    assert constant.lower - 1e-12 <= truth <= constant.upper + 1e-12, constant
    assert constant.value == pytest.approx(truth, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("formula", "name", "truth"),
    [
        ("-z*w", "L", 1.7),
        ("-z*w", "L_pair", 0.8),
        ("(w - z)^2/2 + exp(w)", "L", 1.7),
        ("(w - z)^3 + 3*z*w^2 - 3*z^2*w", "L", 0.0),
        ("(w^2 - 1)^2/4 + sin(w - z)", "L", 2 * np.sin(0.85)),
        ("sin(w - z) + z*w", "L", 1.7 + 2 * np.sin(0.85)),
        ("sin(w - z) + z*tanh(w)", "C", 2.2),
        ("log(1 + (w - z)^2)", "lipschitz", 1.0),
        ("log(1 + (w - z)^2)", "L_pair", 4 * 0.4 / 1.16),
        ("log(1 + (w - z)^2)", "m", -0.25),
        ("log(1 + (w - z)^2)", "M", 2.0),
        ("sqrt(1 + (w - z)^2)", "lipschitz", 1.0),
        ("sqrt(4 + (w - z)^2)", "M", 0.5),
        ("sqrt(1 + (w - z)^2)", "m", 0.0),
        ("log(1 + exp(-z*w))", "lipschitz", 1.2),
        ("softplus(-z*w)", "m", 0.0),
        ("softplus(-z*w)", "M", 0.36),
        ("-z*log(sigmoid(w)) - (1 - z)*log(1 - sigmoid(w))", "lipschitz", 1.5),
        ("log(cosh(w - z))", "L", 2 * np.tanh(0.85)),
        ("-log(exp(-(w - z)^2/2) + exp(-(w + z)^2/2))", "m", 1 - 1.44),
        ("z*w + z*tanh((w - 0.28)/1e-7)/1e7", "L", 3.4),
        ("z*tanh(w - 3e5)", "L", 1.7),
        ("z*exp(-(w - 1e6)^2)", "L", 1.7 * np.sqrt(2 / np.e)),
        ("exp(w - z)/(1 + exp(w - z))", "C", 1.0),
        ("z/cosh(w)", "L", 0.85),
        ("z*2^(-w^2)", "M", 2.4 * np.log(2)),
        ("z*atan(w)", "C", 0.6 * np.pi),
        ("z*w*exp(-w^2/2)", "loss_min", -1.2 * np.exp(-0.5)),
        ("abs(w - z)", "L", 2.0),
        ("abs(w - z)", "m", 0.0),
        ("abs(w - z)", "s", 0.85),
        ("abs(w)^2*z", "M", 2.4),
        (HUBER, "L", 1.7),
        (HUBER, "M", 1.0),
        ("step(-z*w)", "s", 0.5),
        ("1/(1 + (w - z)^2)", "s", 0.5),
        ("w^2 + sin(w - z)", "s", np.sin(0.85)),
        ("sin(w - z) - 2", "objective_bound", 3.0),
        ("3*sign(w - z) - 1", "C", 4.0),
        ("step(1e-6 - abs(w - 40*z))", "loss_max", 1.0),
        ("1/(1 + (w - z)^2)", "loss_min", 0.0),
        ("w^2/(1 + w^2)*z", "loss_max", 1.2),
    ],
)
def test_known_constants_on_the_line(formula, name, truth):
    assert_proved(find_constant(scenario(formula), name), truth)


@pytest.mark.parametrize(
    ("formula", "name", "truth"),
    [
        ("((x - a)^2 + (y - b)^2)/2 + x^2*y^2", "L", np.hypot(1.2, 1.4)),
        ("softplus(-a*x - b*y)", "L", np.hypot(1.2, 1.4)),
        ("softplus(-a*x - b*y) + (x^2 + y^2)/4", "m", 0.5),
        ("(x^2 - 1)^2/4 + (y - x/2)^2/2 + sin(x + y - a)", "L", 2 * np.sqrt(2) * np.sin(0.85)),
        ("sin(x - a) + b*tanh(y)", "L", np.hypot(2 * np.sin(0.6), 1.4)),
        ("x^2 + x*y + y^2 + a*x", "m", 1.0),
        ("x^4 + x*y + y^2 + a*x", "m", 1 - np.sqrt(2)),
        ("log(1 + (x - a)^2 + (y - b)^2)", "M", 2.0),
        ("abs(x - a) + abs(y - b)", "L", np.sqrt(8)),
    ],
)
def test_known_constants_in_the_plane(formula, name, truth):
    assert_proved(find_constant(scenario(formula, PLANE, ["x", "y"], ["a", "b"]), name), truth)


@pytest.mark.parametrize(
    ("formula", "name", "truth", "words"),
    [
        ("z*w^2", "L", INF, "direction"),
        ("1e-12*z*w^2 + z*w", "L", INF, "direction"),
        ("z*softplus(w)^2", "L", INF, "direction 1,"),
        ("z*w*log(1 + w^2)", "L", INF, "direction"),
        ("log(2 + log(1 + (w - z)^2))", "C", INF, "direction"),
        ("w*sin(w - z)", "L", INF, "direction"),
        ("z*sin(w^2)", "lipschitz", INF, "direction"),
        ("sqrt(abs(w - z))", "L", INF, "near w ="),
        ("abs(w - z)", "M", INF, "convex kink at w = 0.3"),
        ("w^2 - abs(w - z)", "m", -INF, "concave kink at w = 0.3"),
        ("w^2 + z*max(0, 1e-5 - abs(w - 70))", "m", -INF, "concave kink"),
        ("z*step(w - 2)", "L", INF, "jumps at w = 2"),
        ("z*w - w^4", "m", -INF, "direction"),
    ],
)
def test_infinite_constants_say_where(formula, name, truth, words):
    constant = find_constant(scenario(formula), name)
    assert constant.value == truth
    assert words in constant.reason


def test_a_far_bump_is_neither_missed_among_waves_nor_taken_for_growth():
    assert find_constant(scenario("sin(w - z) + 3*z*exp(-(w - 5000)^2)"), "L").value > 3
    far = find_constant(scenario("log(1 + (w - z)^2)", [[1e6], [1e6 + 1]]), "s")
    assert far.value == pytest.approx(np.arcsinh(0.5), rel=1e-6)


def test_weight_decay_shifts_the_curvature():
    decayed = scenario("cos(w - z)", weight_decay=3.0)
    assert [find_constant(decayed, name).value for name in ("m", "M", "lipschitz")] == [2.0, 4.0, 1.0]


def test_all_pairs_of_many_rows(rng):
    points = rng.uniform(0, 1.5, (300, 1))
    half = np.ptp(points) / 2
    assert_proved(find_constant(scenario("log(1 + (w - z)^2)", points.tolist()), "L"), 4 * half / (1 + half**2))


def test_logistic_regression_in_thirty_dimensions(rng):
    x, y = rng.normal(size=(200, 30)), rng.choice([-1.0, 1.0], (200, 1))
    model = scenario("softplus(-y*dot(w, x))", np.hstack([x, y]).tolist(), {"w": 30}, {"x": 30, "y": 1})
    longest = np.linalg.norm(x, axis=1).max()
    assert_proved(find_constant(model, "lipschitz"), longest)
    assert_proved(find_constant(model, "M"), longest**2 / 4)
    assert_proved(find_constant(model, "L"), np.linalg.norm((x * y)[:, None] - x * y, axis=2).max())


def test_rows_of_one_direction_do_not_move_independently():
    rows = [[3.0, 4.0, 1.0], [3.0, 4.0, -1.0], [0.1, 0.0, 1.0]]
    found = find_constant(scenario("softplus(-y*dot(w, x))", rows, {"w": 2}, {"x": 2, "y": 1}), "L")
    assert_proved(found, np.hypot(3.1, 4.0))  # the first two always differ by 5, never by 10


def test_every_row_with_both_labels(rng):
    x = rng.normal(size=(100, 30))
    rows = np.hstack([np.vstack([x, x]), np.repeat([[1.0], [-1.0]], 100, axis=0)])
    found = find_constant(scenario("softplus(-y*dot(w, x))", rows.tolist(), {"w": 30}, {"x": 30, "y": 1}), "L")
    distances = np.linalg.norm([x[:, None] - x, x[:, None] + x], axis=3)
    assert_proved(found, (distances * (1 - np.eye(100))).max())


def test_a_network_gets_a_sound_upper_bound(rng):
    rows = np.hstack([rng.normal(size=(20, 5)), rng.choice([-1.0, 1.0], (20, 1))])
    names = {"u": 5, "v": 5}, {"x": 5, "y": 1}
    found = find_constant(scenario("y*(tanh(dot(u, x)) - tanh(dot(v, x)))", rows.tolist(), *names), "lipschitz")
    truth = np.sqrt(2) * np.linalg.norm(rows[:, :5], axis=1).max()
    assert 0.95 * truth < found.lower <= truth <= found.upper < 1.01 * truth


def test_without_a_proof_the_status_is_estimated():
    found = find_constant(scenario("log(1 + (w - z)^2)"), "s")
    assert (found.status, found.upper) == ("estimated", INF)
    assert found.value == pytest.approx(np.arcsinh(0.85), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "stated", "status"),
    [("L", 2, "stated"), ("L", 1.5, "contradicted"), ("m", -1, "stated"), ("m", -0.99, "contradicted")],
)
def test_a_stated_constant_is_checked(name, stated, status):
    found = find_constant(scenario("sin(w - z)", **{name: stated}), name)
    assert (found.value, found.status) == (stated, status)
    assert "at w = " in found.reason


def test_no_stated_number_bounds_an_infinite_constant():
    assert find_constant(scenario("z*w*log(1 + w^2)", L=1e9), "L").status == "contradicted"


@pytest.mark.parametrize(("stated", "status"), [(0.34, "stated"), (0.32, "contradicted")])
def test_a_stated_s_may_be_below_half_the_range(stated, status):
    # A Bernoulli(p) variable has the optimal parameter sqrt((1 - 2p) / (2 ln((1 - p)/p))) = 0.3265 at p = 0.01.
    population = {"points": [[0.0], [1.0]], "probabilities": [0.99, 0.01]}
    found = find_constant(scenario("z*tanh(w)", [[0.0], [1.0]], population=population, s=stated), "s")
    assert found.status == status


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="unknown constant 'K'"):
        find_constant(scenario("z*w"), "K")


@given(scenarios(process="langevin"))
def test_dense_sampling_agrees(drawn):
    w = np.sinh(np.linspace(-6, 6, 60_001)) + 1e-6
    slopes = np.array([drawn.objective.at(z).derivative(0)(w) for z in drawn.support])
    losses = np.array([drawn.loss.at(z)(w) for z in drawn.support])
    for name, sampled in [("L", np.ptp(slopes, axis=0)), ("C", np.abs(losses)), ("s", np.ptp(losses) / 2)]:
        found = find_constant(drawn, name)
        assert found.status == "proved"
        assert sampled.max() <= found.upper + 1e-10
        assert sampled.max() == pytest.approx(found.value, rel=1e-3)
