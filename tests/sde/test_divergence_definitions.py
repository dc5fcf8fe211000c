import mpmath
import numpy as np
import pytest

import sde

GAPS = [-1, -0.999, -0.4, -0.019, -1e-5, 1e-13, 1e-3, 0.021, 0.6, 3, 1e6]


def reference(divergence, gap):
    p, a = 1 + mpmath.mpf(gap), divergence.power
    if divergence.kind == "total_variation":
        return abs(gap) / 2
    if a is None:
        return max(p - mpmath.exp(divergence.epsilon), 0)
    if a == 1:
        return (p * mpmath.log(p) if p else 0) - gap
    return (p**a - 1 - a * (p - 1)) / (mpmath.mpf(a) - 1) / (2 if divergence.kind == "squared_hellinger" else 1)


@pytest.mark.parametrize(
    "divergence",
    [
        *map(sde.Divergence, ["squared_hellinger", "kl", "chi_square", "total_variation"]),
        *[sde.Divergence("renyi", order=a) for a in (0.1, 1 - 1e-8, 1, 1 + 1e-8, 1.5, 4, 40)],
        sde.Divergence("hockey_stick", epsilon=0.3),
    ],
    ids=str,
)
def test_integrands_keep_their_digits(divergence):
    gap = np.array(GAPS)
    with mpmath.workdps(80), np.errstate(divide="ignore"):
        expected = [float(reference(divergence, value)) for value in GAPS]
        log_ratio = np.log1p(gap)
    assert divergence.integrand(1 + gap, np.ones_like(gap), gap) == pytest.approx(expected, rel=1e-11, abs=0)
    far_out = divergence.log_integrand(log_ratio - 2000, np.full_like(gap, -2000), log_ratio)
    assert np.exp(far_out + 2000) == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize(("order", "expected"), [(0.5, 1.0), (1, np.inf), (4, np.inf)])
def test_mass_where_q_has_none(order, expected):
    p, q = np.array([1.0, 0.0]), np.zeros(2)
    assert sde.Divergence("renyi", order=order).integrand(p, q, p).tolist() == [pytest.approx(expected), 0]


@pytest.mark.parametrize("options", [{"kind": "KL"}, {"kind": "renyi"}, {"kind": "kl", "order": 2}])
def test_contradictory_options_are_refused(options):
    with pytest.raises(sde.InputError):
        sde.Divergence(**options)
