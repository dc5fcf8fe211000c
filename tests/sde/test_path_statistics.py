"""Divergences, gradient energies and incoherence from paths, against known values."""

import numpy as np
import pytest
from scipy import stats

import sde
from sde import Dataset, Gaussian

START, POINT = Gaussian(0.0, 0.5), Gaussian(0.0, 0.0)
WELL, LINEAR = sde.Objective("(w^2 - 1)^2/4 + sin(w - z)"), sde.Objective("-z*w")
DATA = Dataset([-0.5, 0.3, 1.2], [40, 30, 30])


def assert_covers(curve, truth, relative):
    assert curve.converged
    assert (np.abs(curve.values - truth) <= curve.error).all()
    assert (curve.error <= relative * np.abs(truth)).all()


def well(data, weight_decay=0.0):
    return sde.Langevin(WELL.average(data.points, data.weights, weight_decay), ["w"], beta=4, initial=START)


def shifted_by(gap):
    """At t = 1 they are normal with variance 2, and `gap` apart."""
    return [sde.Langevin("-a*x", constants={"a": a}, beta=2, initial=Gaussian(0, 1)) for a in (gap, 0)]


@pytest.mark.parametrize("gap", [1e-8, 0.1, 0.5])
@pytest.mark.parametrize(
    ("options", "truth"),
    [
        ({"kind": "squared_hellinger"}, lambda a: -np.expm1(-(a**2) / 8)),
        ({"kind": "kl"}, lambda a: a**2 / 2),
        ({"kind": "chi_square"}, lambda a: np.expm1(a**2)),
        ({"kind": "renyi", "order": 4}, lambda a: 2 * a**2),
        ({"kind": "renyi", "order": 0.3}, lambda a: 0.15 * a**2),
        ({"kind": "total_variation"}, lambda a: stats.chi2.cdf(a**2 / 4, 1)),
        ({"kind": "hockey_stick", "epsilon": 0}, lambda a: stats.chi2.cdf(a**2 / 4, 1)),
    ],
)
def test_every_kind_at_every_size(options, truth, gap):
    for law, distance in (("marginal", gap / np.sqrt(2)), ("path", gap)):
        assert_covers(
            sde.divergence(*shifted_by(gap), [1], paths=30_000, dt=0.1, law=law, **options), truth(distance), 0.15
        )


@pytest.mark.parametrize(
    ("variables", "horizon", "truth", "relative"),
    [("x", 4, 4.08302e-5, 0.03), ("xy", 2, 3.33147e-5, 0.07), ("xyz", 1, 2.92056e-5, 0.2)],
)
def test_double_wells_in_each_dimension(variables, horizon, truth, relative):
    potential = " + ".join(["(x^2 - 1)^2/4", "(y - x/2)^2/2", "(z - y/2)^2/2"][: len(variables)])
    nudged = f"{potential} + 0.01*sin({' + '.join(variables)})"
    p, q = (sde.Langevin(formula, list(variables), beta=4, initial=START) for formula in (potential, nudged))
    assert_covers(sde.divergence(p, q, [horizon, 0], paths=50_000, dt=0.01), [truth, 0], relative)


def test_against_the_prior():
    assert_covers(sde.divergence(well(DATA), START, [4], "kl", paths=50_000, dt=0.01), 1.82446, 0.08)
    chain = sde.SGLD(LINEAR, [0.5], beta=4, step_sizes=[0.02] * 10, initial=START)
    assert_covers(sde.divergence(chain, START, [10], "kl", paths=300_000), (1.4 - 1 - np.log(1.4) + 0.04) / 2, 0.06)


@pytest.mark.parametrize("scale", [1, 10**6])
def test_minibatch_chains_at_any_n(scale):
    data, sizes = Dataset(DATA.points, DATA.counts * scale), 0.02 / np.sqrt(np.arange(1, 201))
    p, q = (sde.SGLD(WELL, own, beta=4, step_sizes=sizes, initial=START) for own in (data, data.replace(0, [2.0])))
    assert_covers(sde.divergence(p, q, [200], paths=30_000), (0.00406153 / scale) ** 2, 0.07)


@pytest.mark.parametrize("sampling", ["with_replacement", "without_replacement"])
@pytest.mark.parametrize("zeros", [5, 999])
def test_larger_batches_against_the_exact_mixture(sampling, zeros):
    options = {"noise": 0.4, "step_sizes": [1.0], "batch_size": 4, "sampling": sampling, "initial": POINT}
    p, q = (sde.SGLD(LINEAR, Dataset([0, z], [zeros, 1]), **options) for z in (2, -1))
    counts, x = np.arange(5), np.linspace(-6, 6, 4001)[:, None]
    law = stats.binom(4, 1 / (zeros + 1)) if sampling == "with_replacement" else stats.hypergeom(zeros + 1, 1, 4)
    ours, theirs = (stats.norm.pdf(x, z * counts / 4, 0.4) @ law.pmf(counts) for z in (2, -1))
    truth = np.trapezoid((np.sqrt(ours) - np.sqrt(theirs)) ** 2 / 2, x[:, 0])
    assert_covers(sde.divergence(p, q, [1], paths=200_000), truth, 0.25)


def subsampled_gaussian(steps):
    options = {"beta": 0.32, "step_sizes": np.ones(steps), "initial": POINT}
    return sde.SGLD(LINEAR, Dataset([0, 1], [99, 1]), **options), sde.SGLD(LINEAR, Dataset([0], [100]), **options)


def test_subsampled_gaussian():
    p, q = subsampled_gaussian(50)
    assert_covers(sde.divergence(p, q, [50], "renyi", order=5), 2.01596952e-3, 0.03)
    assert_covers(sde.divergence(p, q, [50], "renyi", order=5, law="path"), 2.18075656e-3, 0.03)
    with pytest.warns(sde.ConvergenceWarning, match="no path reaches"):
        assert sde.divergence(p, q, [1], "renyi", order=100).error[0] == np.inf


def test_path_law_of_a_single_step_is_its_marginal_law():
    options = {"noise": 1.0, "step_sizes": [1.0], "initial": POINT}
    p, q = (sde.SGLD(LINEAR, Dataset([-1, 1, z], [9, 10, 1]), **options) for z in (0.5, -0.5))
    x = np.linspace(-9, 9, 2001)[:, None]
    ours, theirs = (stats.norm.pdf(x, [-1, 1, z]) @ [0.45, 0.5, 0.05] for z in (0.5, -0.5))
    truth = np.trapezoid(ours * np.log(ours / theirs), x[:, 0])
    assert_covers(sde.divergence(p, q, [1], "kl", law="path"), truth, 0.03)


@pytest.mark.filterwarnings("ignore::sde.ConvergenceWarning")
@pytest.mark.parametrize("gap", [2, 5, 20, 60])
def test_distant_laws_get_wide_bars_and_never_wrong_ones(gap):
    p, q = shifted_by(gap)
    hellinger, kl = (sde.divergence(p, q, [1], kind, paths=20_000, dt=0.1) for kind in ("squared_hellinger", "kl"))
    renyi = sde.divergence(p, q, [1], "renyi", order=4, paths=20_000, dt=0.1)
    for curve, truth in ((hellinger, -np.expm1(-(gap**2) / 16)), (kl, gap**2 / 4), (renyi, gap**2)):
        assert abs(curve.values[0] - truth) <= curve.error[0]
    assert hellinger.converged
    assert not renyi.converged
    assert_covers(sde.divergence(p, q, [1], "renyi", order=4, paths=1000, dt=0.1, law="path"), 2 * gap**2, 1e-9)


def test_equal_processes_are_told_from_a_difference_that_no_path_met():
    p, q = (sde.Langevin(formula, beta=1, initial=START) for formula in ("x^2", "x^2 + max(x - 6, 0)"))
    assert_covers(sde.divergence(p, p, [1]), 0, 0)
    with pytest.warns(sde.ConvergenceWarning):
        assert 0 < sde.divergence(p, q, [1], paths=10_000, dt=0.1).error[0] < 0.01


def test_laws_that_paths_cannot_compare_are_refused():
    def process(variables=("x",), **options):
        return sde.Langevin("x^2", variables, **{"beta": 1, "initial": START, **options})

    chain = sde.SGLD(LINEAR, [1.0], beta=1, step_sizes=[0.1], initial=START)
    for other, message in [
        (process(beta=2), "same beta"),
        (process(initial=POINT), "same start"),
        (Gaussian(0, 1), "same start"),
        (process(domain=[(-1, 1)]), "same walls"),
        (chain, "both diffusions or both chains"),
    ]:
        with pytest.raises(ValueError, match=message):
            sde.divergence(process(), other, [1])
    with pytest.raises(ValueError, match="times smaller"):
        sde.divergence(process(initial=Gaussian(0, 1e-4)), Gaussian(0, 1e-4), [1])
    with pytest.raises(ValueError, match="at most 3 dimensions"):
        sde.divergence(process(list("xabc")), START, [1])


def test_gradient_energy_of_a_diffusion():
    """Propositions 2 and 3 on the double well: B = (beta / 2) times the energy, with the rate lambda0 / 2."""
    for weight_decay, truth in ((0.0, 4.19178), (1.0, 1.93812)):
        potential = WELL.average(DATA.points, DATA.weights, weight_decay - 1)
        energy = sde.trajectory_energy(well(DATA, weight_decay), [4], decay=0.5, potential=potential, dt=0.005)
        assert_covers(energy, truth / 2, 0.05)


def test_gradient_energy_of_a_chain():
    sizes, rates = np.array([0.1, 0.2, 0.3]), np.array([5.0, 1.0, 2.0])
    chain = sde.SGLD(LINEAR, [1.0, 3.0], beta=1, step_sizes=sizes, batch_size=2, weight_decay=1, initial=START)
    weights = np.array([0.1, 0.1 * np.exp(-0.8) + 0.2 * np.exp(-0.6) + 0.3])
    assert_covers(sde.trajectory_energy(chain, [1, 3], decay=rates, paths=50_000), 4.5 * weights, 0.02)
    assert_covers(sde.trajectory_energy(chain, [1, 3], decay=rates, per_example=True), 5 * weights, 1e-12)


@pytest.mark.parametrize(("guess", "bound"), [("posterior", 0.239439), ("half", 0.25)])
def test_incoherence_of_the_binary_example(guess, bound):
    chain = sde.SGLD(LINEAR, [1, 1, -1, 1], noise=1, step_sizes=[1] * 4, batch_size="full", initial=POINT)
    curve = sde.incoherence(chain, [0, 4], population=[-1, 1], guess=guess, paths=2_000_000)
    assert_covers(curve, [0, bound / np.sqrt(2)], 0.012)


@pytest.mark.parametrize("sampling", ["with_replacement", "without_replacement"])
def test_incoherence_takes_the_root_before_the_mean_over_batches(sampling):
    options = {"noise": 1, "step_sizes": [1] * 3, "batch_size": 2, "sampling": sampling, "initial": POINT}
    chain = sde.SGLD(LINEAR, Dataset([1.0], [5]), **options)
    one_step = [0.64, 0.32, 0, 0, 0.04] if sampling == "with_replacement" else [0.6, 0.4]  # Of the squared repeats.
    law = np.polynomial.polynomial.polypow(one_step, 3)
    sums = np.arange(len(law)) / 32
    for root, truth in ((True, law @ np.sqrt(sums)), (False, law @ sums)):
        assert_covers(sde.incoherence(chain, [3], population=[0], guess="half", root=root, paths=200_000), truth, 0.03)


@pytest.mark.parametrize("sampling", ["with_replacement", "without_replacement"])
@pytest.mark.parametrize(("n", "size"), [(20, 3), (10**6, 1), (10**6, 4)])
def test_incoherence_when_the_example_is_seldom_drawn(sampling, n, size):
    settings = {"noise": 1.0, "step_sizes": np.ones(6), "initial": sde.Gaussian(0, 1), "sampling": sampling}
    chain = sde.SGLD(sde.Objective("-z*w"), sde.Dataset([1.0], [n]), batch_size=size, **settings)
    copies = stats.binom(size, 1 / n) if sampling == "with_replacement" else stats.bernoulli(size / n)
    one_step = np.bincount(np.arange(size + 1) ** 2, copies.pmf(np.arange(size + 1)))
    laws = [np.polynomial.polynomial.polypow(one_step, steps) for steps in (1, 6)]
    truth = [law @ np.sqrt(np.arange(len(law)) / 8) / size for law in laws]
    assert_covers(sde.incoherence(chain, [1, 6], population=[0], guess="half", paths=1_000_000), truth, 0.05)
