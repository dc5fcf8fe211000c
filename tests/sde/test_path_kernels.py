"""The generator and the elementary functions, as the compiled kernel runs them."""

import mpmath
import numpy as np
import pytest
from scipy import stats

from sde._paths._machine import Ensemble, Op, Tape
from sde._paths._machine._random import seed_streams

SEED = np.random.SeedSequence(7)


def outputs(write, points, steps=1):
    """[step, output, path] of a program that leaves its coordinate alone."""
    tape = Tape(1)
    argument = tape.kept(points)
    kept = [tape.copy(value, out=tape.kept()) for value in write(tape, argument)]
    ensemble = Ensemble(tape, np.zeros((len(points), 1)), SEED)
    found = []
    for _ in range(steps):
        ensemble.advance({"time": np.zeros(1)}, lambda work: None)
        found.append([ensemble.read(value) for value in kept])
    return np.array(found)


def numpy_words(state, count):
    generator = np.random.SFC64()
    generator.state = {**generator.state, "state": {"state": state}}
    return generator.random_raw(count)


def test_generator_matches_numpy_bit_for_bit():
    drawn = outputs(lambda tape, _: [tape.emit(Op.UNIFORM)], np.zeros(77), steps=300)[:, 0]
    for path, words in enumerate(seed_streams(SEED, 77)):
        expected = numpy_words(words[4:], 300) >> np.uint64(12)
        assert np.array_equal((drawn[:, path] * 2.0**52).astype(np.uint64), expected)


def test_normals_are_box_muller_of_numpys_words():
    drawn = outputs(lambda tape, _: [tape.emit(Op.NORMAL)], np.zeros(5), steps=200)[:, 0]
    for path, words in enumerate(seed_streams(SEED, 5)):
        first, second = numpy_words(words[:4], 200).reshape(-1, 2).T
        radius = np.sqrt(-2 * np.log1p(-(first >> np.uint64(12)).astype(float) / 2.0**52))
        angle = ((second >> np.uint64(12)) / 2.0**52 - 0.5) * np.pi / 2
        pair = np.where(second & np.uint64(2), [np.sin(angle), np.cos(angle)], [np.cos(angle), np.sin(angle)])
        expected = (np.where(second & np.uint64(1), -radius, radius) * pair).T.ravel()
        np.testing.assert_allclose(drawn[:, path], expected, rtol=2e-15)


def test_normals_have_the_normal_law_and_are_independent():
    drawn = outputs(lambda tape, _: [tape.emit(Op.NORMAL)], np.zeros(100_000), steps=4)[:, 0]
    assert stats.kstest(drawn.ravel(), "norm").pvalue > 1e-3
    for other in (drawn[1], drawn[2], np.roll(drawn[0], 1)):
        cells = (stats.norm.cdf(drawn[0]) * 16).astype(int) * 16 + (stats.norm.cdf(other) * 16).astype(int)
        assert stats.chisquare(np.bincount(cells)).pvalue > 1e-3


def test_tails_of_two_hundred_million_normals():
    levels, tape = [-5.0, -4.0, -3.0, 3.0, 4.0, 4.5, 5.0], Tape(1)
    normal, counts = tape.emit(Op.NORMAL), [tape.kept() for _ in levels]
    for level, count in zip(levels, counts, strict=True):
        tape.add(count, tape.select(normal * (1 / level) - 1, 1.0, 0.0))
    ensemble = Ensemble(tape, np.zeros((20_000, 1)), SEED)
    ensemble.advance({"time": np.zeros(10_000)}, lambda work: None)
    for level, count in zip(levels, counts, strict=True):
        expected = 2e8 * stats.norm.sf(abs(level))
        assert abs(ensemble.read(count).sum() - expected) < 4 * np.sqrt(expected)


def test_distinct_draws_are_uniform_over_ordered_subsets():
    def write(tape, _):
        tape.do(Op.DISTINCT, i=3, p=5.0)
        return [tape.emit(Op.PICK, i=member) for member in range(3)]

    picks = outputs(write, np.zeros(30_000))[0].astype(int)
    _, counts = np.unique(picks, axis=1, return_counts=True)
    assert len(counts) == 60
    assert (np.diff(np.sort(picks, axis=0), axis=0) > 0).all()
    assert stats.chisquare(counts).pvalue > 1e-3


FUNCTIONS = {
    "exp": (Op.EXP, 0, mpmath.exp, np.exp),
    "expm1": (Op.EXPM1, 0, mpmath.expm1, np.expm1),
    "log": (Op.LOG, 0, mpmath.log, np.log),
    "log1p": (Op.LOG1P, 0, mpmath.log1p, np.log1p),
    "sin": (Op.SIN, 0, mpmath.sin, np.sin),
    "cos": (Op.SIN, 1, mpmath.cos, np.cos),
    "tanh": (Op.TANH, 0, mpmath.tanh, np.tanh),
    "sigmoid": (
        Op.SIGMOID,
        0,
        lambda x: 1 / (1 + mpmath.exp(-x)),
        lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))),
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_elementary_functions_over_the_whole_range(name, rng):
    op, turns, exact, reference = FUNCTIONS[name]
    sizes = np.concatenate(
        [10 ** rng.uniform(-323, 308, 20_000), 10 ** rng.uniform(-3, 10, 50_000), rng.uniform(700, 750, 2000)]
    )
    edges = [
        0.0,
        5e-324,
        1.0,
        709.78,
        709.79,
        745.1,
        1.7e308,
        np.inf,
        np.nan,
        1 - 2.0**-53,
        *np.arange(1, 2000) * np.pi / 2,
    ]
    points = np.concatenate([sizes, edges, -sizes, np.negative(edges)])
    ours = outputs(lambda tape, x: [tape.emit(op, x, i=turns)], points)[0, 0]
    with np.errstate(all="ignore"):
        theirs = reference(points)
    finite = np.isfinite(theirs)
    assert np.array_equal(ours[~finite], theirs[~finite], equal_nan=True)
    assert (np.abs(ours[finite] - theirs[finite]) <= 5 * np.spacing(np.abs(theirs[finite]))).all()
    with mpmath.workdps(40):
        for index in rng.choice(np.flatnonzero(finite & (np.abs(points) < 700)), 300):
            assert abs(ours[index] - exact(mpmath.mpf(points[index]))) <= 3 * np.spacing(abs(ours[index]))
