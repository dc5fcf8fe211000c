"""Scenario files: what their keys mean, their defaults, and the messages for mistakes."""

import pickle
import tomllib

import numpy as np
import pytest

import verification
from verification import Scenario

TEXT = """
[model]
objective = "(w^2 - 1)^2/4 + a*sin(w - z)"
constants = { a = 1 }

[data]
points = [[-0.5], [0.3], [1.2]]
counts = [40, 30, 30]

[dynamics]
beta = 4
sigma0 = 0.5
weight_decay = "1/(beta*sigma0^2)"
time = 4.0
steps = 200
step_size = "0.02 / sqrt(k)"
"""


@pytest.fixture
def scenario():
    return Scenario.from_dict(tomllib.loads(TEXT))


def test_defaults_and_formulas(tmp_path):
    (tmp_path / "mine.toml").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    scenario = verification.load(tmp_path / "mine.toml")
    assert (scenario.name, scenario.data.n, scenario.weight_decay, scenario.delta) == ("mine", 100, 1.0, 0.05)
    assert scenario.loss is scenario.objective
    assert scenario.population.probabilities.tolist() == [0.4, 0.3, 0.3]
    np.testing.assert_allclose(scenario.times, np.linspace(0.1, 4, 40))
    assert scenario.steps.tolist() == list(range(5, 201, 5))
    np.testing.assert_allclose(scenario.step_sizes, 0.02 / np.sqrt(np.arange(1, 201)))


def test_the_two_processes_differ_by_the_replaced_example(scenario):
    changed = scenario.with_values({"data.replace": {"index": 1, "with": [2.0]}})
    p, q = changed.processes("langevin")
    w = 0.7
    assert p.drift[0](w) == pytest.approx(-(w**3 + np.dot([0.4, 0.3, 0.3], np.cos(w - np.array([-0.5, 0.3, 1.2])))))
    assert (q.potential - p.potential)(w) == pytest.approx((np.sin(w - 2) - np.sin(w - 0.3)) / 100)
    assert changed.processes("sgld")[1].data.counts.tolist() == [40, 29, 30, 1]
    assert changed.support.ravel().tolist() == [-0.5, 0.3, 1.2, 2.0]


def test_equal_rows_merge_but_the_index_counts_the_rows_as_given(scenario):
    data = {"points": [1, 0.0, 1, -0.0, 5], "replace": {"index": 4, "with": 1}}
    changed = scenario.with_values({"data": data})
    assert changed.data.counts.tolist() == [2, 2, 1]
    assert changed.neighbour.counts.tolist() == [3, 2, 0]


@pytest.mark.parametrize("rows", [12, 2500])
def test_the_default_pair_has_the_gradients_that_differ_most(scenario, rng, rows):
    # For f = sin(z w), E (g_z - g_y)^2 follows from E cos(a w) = exp(-a^2 sigma0^2 / 2).
    z = rng.uniform(0, 6, rows)
    moments = np.outer(z, z) * (np.exp(-((z[:, None] - z) ** 2) / 8) + np.exp(-((z[:, None] + z) ** 2) / 8)) / 2
    gaps = np.diag(moments)[:, None] + np.diag(moments) - 2 * moments
    changed = scenario.with_values({"model.objective": "sin(z*w)", "data": {"points": z}})
    first, second = (np.flatnonzero(z == example[0])[0] for example in changed.replaced)
    assert gaps[first, second] == pytest.approx(gaps.max(), rel=1e-9 if rows < 2000 else 0.02)


def test_the_default_pair_in_many_dimensions(scenario, rng):
    points = rng.normal(size=(30, 10))
    model = {"variables": {"w": 10}, "features": {"z": 10}, "objective": "norm(w - z)^2"}
    old, new = scenario.with_values({"model": model, "data": {"points": points}}).replaced
    assert np.linalg.norm(old - new) == pytest.approx(np.linalg.norm(points[:, None] - points, axis=2).max())


def test_one_distinct_row_has_no_neighbour_unless_another_is_offered(scenario):
    assert scenario.with_values({"data": {"points": [[1], [1]]}}).neighbour is None
    offered = scenario.with_values({"data": {"points": [[3], [1]], "counts": [0, 5]}})
    assert [example.tolist() for example in offered.replaced] == [[1], [3]]
    assert offered.support.ravel().tolist() == [1, 3]


def test_with_values_keeps_formulas_and_leaves_the_original(scenario):
    assert scenario.with_values({"dynamics.beta": 2}).weight_decay == 2
    assert scenario.with_values({"dynamics.beta": "n/10", "n": 50}).beta == 5
    assert scenario.with_values({"model.constants.a": 3}).constants == {"a": 3}
    assert (scenario.weight_decay, scenario.constants) == (1, {"a": 1})
    with pytest.raises(AttributeError, match="with_values"):
        scenario.beta = 2
    with pytest.raises(ValueError, match=r"unknown key beta: did you mean dynamics\.beta"):
        scenario.with_values({"beta": 2})


@pytest.mark.parametrize("n", [1, 2, 7, 10, 1e8, 10**15 - 1])
def test_n_rescales_the_counts_and_nothing_else(scenario, n):
    changed = scenario.with_values({"n": n})
    counts = np.array(changed.to_dict()["data"]["counts"])
    assert counts.sum() == changed.data.n == n
    assert np.abs(counts - n * np.array([0.4, 0.3, 0.3])).max() < 1
    np.testing.assert_allclose(changed.population.probabilities, [0.4, 0.3, 0.3])
    np.testing.assert_array_equal(changed.replaced, scenario.replaced)


def test_schedules_noise_and_listed_checkpoints(scenario):
    base = {"sigma0": 0, "steps": 3, "step_size": 0.5}
    annealed = scenario.with_values({"dynamics": base | {"beta": "a + t", "time": 2, "checkpoints": [1, 0, 0.5]}})
    assert annealed.times.tolist() == [0.5, 1, 2]
    assert annealed.with_values({"dynamics.time": 0.75}).times.tolist() == [0.5, 0.75]
    assert annealed.process("langevin").beta_at(2.0) == 3
    assert annealed.process("sgld").betas.tolist() == [1.5, 2, 2.5]
    noisy = scenario.with_values({"dynamics": base | {"noise": "eta/k", "checkpoints": [2]}})
    assert noisy.process("sgld").noise == pytest.approx([0.5, 0.25, 0.5 / 3])
    assert (noisy.steps.tolist(), noisy.times) == ([2, 3], None)


def test_a_scenario_survives_toml_and_pickle(scenario, rng):
    changed = scenario.with_values(
        {
            "name": 'a "b" \\ é',
            "description": "two\nlines",
            "model.constants": {"a": 1e-300, "λ": [1, 2]},
            "data": {"points": rng.normal(size=(50, 1)), "replace": {"index": 3, "with": [0.1]}},
            "claims": [{"name": "mine", "statement": "kl(S, S') <= 1", "assume": ["m > 0"]}],
        }
    )
    assert Scenario.from_dict(tomllib.loads(changed.to_toml())).to_dict() == changed.to_dict()
    assert pickle.loads(pickle.dumps(changed)).to_dict() == changed.to_dict()


def test_files_for_the_data_and_the_population(tmp_path, scenario):
    (tmp_path / "sample.csv").write_text("id,size,times\n1,0.5,3\n2,1.5,4\n")
    (tmp_path / "all.csv").write_text("size,share,id\n0.5,0.25,1\n2.5,0.75,2\n")
    document = scenario.to_dict() | {
        "data": {"file": "sample.csv", "columns": {"z": "size"}, "counts": "times"},
        "population": {"file": "all.csv", "probabilities": "share"},
    }
    loaded = Scenario.from_dict(document, base=tmp_path)
    assert loaded.to_dict()["data"] == {"points": [[0.5], [1.5]], "counts": [3, 4]}
    assert loaded.to_dict()["population"] == {"points": [[0.5], [2.5]], "probabilities": [0.25, 0.75]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("beta = 4", "betta = 4", r"unknown key dynamics\.betta: did you mean beta\?"),
        ("[dynamics]", "[dynamic]", r"unknown key dynamic: did you mean dynamics\?"),
        ("beta = 4", "beta = 4\ndelta = 0.1", r"dynamics\.delta: it belongs under \[assumptions\]"),
        ("beta = 4", "", r"missing key dynamics\.beta"),
        ("sigma0 = 0.5", "", r"missing key dynamics\.sigma0: add sigma0 = \.\.\. to \[dynamics\]"),
        ("beta = 4", "beta = -4", r"dynamics\.beta should be greater than 0, not -4"),
        ("beta = 4", "beta = true", r"dynamics\.beta should be a number or text in quotes, not True"),
        ("beta = 4", "beta = nan", r"dynamics\.beta should be a finite number"),
        ("beta = 4", 'beta = "2 - t"', r"dynamics\.beta must be finite and positive, but is 0 at t = 2"),
        ("beta = 4", 'beta = "2 + t"', r"dynamics\.weight_decay uses beta, which is not a constant"),
        ("time = 4.0", 'time = "4"', r"dynamics\.time should be a number, not '4': remove the quotes"),
        ("time = 4.0", "time = 1e308", r"dynamics\.time is over the limit of 1e\+100"),
        ("time = 4.0", "time = 4,0", r"line 14.*\n.*\n.*decimal point"),
        ("time = 4.0", "time = 4.0\ncheckpoints = [5]", r"checkpoints has 5, beyond dynamics\.time"),
        ("steps = 200", "steps = 1e12", r"dynamics\.steps is over the limit of 10,000,000"),
        ("steps = 200", "steps = 2.5", r"dynamics\.steps should be a whole number"),
        ("steps = 200", "", r"missing key dynamics\.steps"),
        ("steps = 200", 'steps = 9\nbatch_size = 101\nsampling = "without_replacement"', "dynamics: a batch of 101"),
        ("sqrt(k)", "(k - 1)", r"dynamics\.step_size must be finite and positive, but is inf at k = 1"),
        ("sqrt(k)", "sqrt(j)", r"dynamics\.step_size: unknown name 'j' at position 13"),
        ("sin(w - z)", "w*log(z)", r"model\.objective: it is undefined at w = .*, z = -0\.5"),
        ("constants", 'loss = "sqrt(w)"\nconstants', r"model\.loss: it is undefined at w = -"),
        ("sin(w", "sin(x", r"model\.objective: unknown name 'x' at position 23"),
        ("sin(w - z)", "__import__('os').getcwd()", r"model\.objective: .*position"),
        ('"0.02 / sqrt(k)"', "0.02 / sqrt(k)", r"\n.*\n.*go in quotes"),
        ("{ a = 1 }", "{ w = 1 }", "model: the name 'w' is declared twice"),
        ("[0.3]", "[0.3, 1]", r"data\.points\[1\] has 2 entries, but needs 1 \(z\)"),
        ("[0.3]", '["x"]', r"data\.points\[1\]\[0\] should be a number"),
        ("[40, 30, 30]", "[40, 30]", r"data\.counts has 2 entries for 3 rows"),
        ("[40, 30, 30]", "[40, -30, 30]", r"data\.counts\[1\] should be greater than or equal to 0"),
        ("[40, 30, 30]", "[0, 0, 0]", r"data\.counts must add up to at least 1"),
        ("counts = [40, 30, 30]", "replace = { index = 3, with = [1] }", "index is 3, but the rows are 0 to 2"),
        ("counts = [40, 30, 30]", "replace = { index = 0, whit = [1] }", r"replace\.whit: did you mean with\?"),
        ("points = [[-0.5], [0.3], [1.2]]", 'file = "no.csv"', r"data\.file: .*no\.csv: No such file"),
        ("[dynamics]", "[population]\nprobabilities = [0.5, 0.3, 0.3]\n[dynamics]", r"add up to 1, not to 1\.1"),
        ("[model]", 'name = "a\\u001b[2J"\n[model]', "name must be one line of text"),
        ("[model]", '[claims]\nname = "a"\n[model]', "double brackets"),
        ("[model]", '[[claims]]\nname = "a"\nstatement = "kl(S, prior)"\n[model]', r"claims\[0\] \(a\): .*comparison"),
        ("[model]", f"x = {'[' * 5000}{']' * 5000}\n[model]", "nested too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, old, new, message):
    (tmp_path / "mine.toml").write_text(TEXT.replace(old, new))
    with pytest.raises(ValueError, match=rf"mine\.toml: .*{message}"):
        verification.load(tmp_path / "mine.toml")


def test_labels_0_and_1_get_a_warning_only_where_they_silence_examples(tmp_path, scenario):
    def load(objective, labels):
        model = {"features": ["x", "y"], "objective": objective}
        changed = scenario.with_values({"model": model, "data": {"points": [[0.5, labels[0]], [2, labels[1]]]}})
        (tmp_path / "mine.toml").write_text(changed.to_toml())
        return verification.load(tmp_path / "mine.toml")

    with pytest.warns(UserWarning, match=r"labels y are 0 and 1.*\(2\*y - 1\)"):
        load("softplus(-y*w*x) + w^2", (0, 1))
    assert load("softplus(-y*w*x)", (-1, 1)).data.n == 2
    assert load("softplus(w*x) - y*w*x", (0, 1)).data.n == 2
