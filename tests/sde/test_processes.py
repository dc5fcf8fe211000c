import numpy as np
import pytest

import sde

START = sde.Gaussian(0, 1)
F = sde.Objective("(w - z)^2")


def chain(**changes):
    return sde.SGLD(F, [0.0, 1.0], **{"beta": 4, "step_sizes": [0.5, 0.125], "initial": START, **changes})


def test_noise_and_beta_are_two_ways_to_say_the_same():
    assert chain().noise.tolist() == [0.5, 0.25]
    assert chain(beta=None, noise=[0.5, 0.25]).beta == 4
    assert chain(beta=None, noise=1).beta is None


def test_replace_moves_one_copy_and_leaves_the_original():
    data = sde.Dataset([[0.0], [1.0]], counts=[2, 3])
    assert data.replace(0, [1.0]).counts.tolist() == [1, 4]
    assert data.replace(1, 5).points.ravel().tolist() == [0, 1, 5]
    assert data.counts.tolist() == [2, 3]


@pytest.mark.parametrize("potential", ["x*sign(x)", "x*(2*step(x) - 1)", "(x - 3)^2*step(x - 3) + x^4"])
def test_a_continuous_potential_may_use_step(potential):
    assert sde.Langevin(potential, beta=1, initial=START).drift[0](0.0) == 0


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sde.Gaussian(0, -1), "std"),
        (lambda: sde.Gaussian(np.nan, 1), "finite"),
        (lambda: sde.Langevin("x^2", beta=0, initial=START), "beta"),
        (lambda: sde.Langevin("x^2", beta="1 - t", initial=START).beta_at([0.0, 2.0]), "t = 2"),
        (lambda: sde.Langevin("x^2", beta=1, initial=sde.Gaussian([0, 0], 1)), "2 values for 1"),
        (lambda: sde.Langevin("x^2 + 0.01*step(x - 2)", beta=1, initial=START), "jumps at \\[2.0\\]"),
        (lambda: sde.Langevin("x", beta=1, initial=START, domain=[(1, 2)]), "outside the domain"),
        (lambda: sde.Langevin("x", beta=1, initial=START, boundary="periodic"), "needs a domain"),
        (lambda: sde.Langevin("x", beta=1, initial=START, constants={"x": 1}), "twice"),
        (lambda: sde.Diffusion(["-x"], ["x", "y"], beta=1, initial=START), "1 component"),
        (lambda: sde.Dataset([[1.0], [np.inf]]), "at \\[1, 0\\]"),
        (lambda: sde.Dataset([1.0], counts=[1.5]), "whole"),
        (lambda: sde.Dataset([1.0]).replace(1, 0), "rows are 0 to 0"),
        (lambda: chain(step_sizes=[0.1, 0]), "step 2"),
        (lambda: chain(noise=1), "not both"),
        (lambda: chain(batch_size=3, sampling="without_replacement"), "from 2 examples"),
        (lambda: sde.check_times(chain(), [1.5]), "step numbers"),
        (lambda: sde.check_times(chain(), [3]), "0 to 2"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(sde.InputError, match=message):
        build()
