from math import inf

import pytest

from verification._verdict import judge, largest_ratio


@pytest.mark.parametrize(
    ("measured", "bound", "error", "verdict"),
    [
        ([0.5, 1.2], [1, 1], [1, 0.1], "violated"),
        ([0.5, 0.75], [1, 1], [0.1, 0.25], "holds"),
        ([0.5, 1.0005], [1, 1], [0.1, 0.0009], "tight"),
        ([0.5, 1.0005], [1, 1], [0.1, 0.0011], "inconclusive"),
        ([0], [0], [0], "holds"),
        ([inf], [1e300], [0], "violated"),
        ([inf], [inf], [0], "holds"),
        ([1], [inf], [inf], "inconclusive"),
        ([2], [1], [inf], "inconclusive"),
    ],
)
def test_inequalities(measured, bound, error, verdict):
    assert judge(measured, bound, error) == verdict


@pytest.mark.parametrize(
    ("measured", "error", "verdict"), [(-1e-3, 1e-4, "violated"), (1e-5, 1e-4, "tight"), (0, 0.1, "inconclusive")]
)
def test_identities(measured, error, verdict):
    assert judge([measured], [0], [error], identity_scale=1) == verdict


def test_the_ratio_needs_a_positive_bound():
    assert largest_ratio([1, 5], [2, 0]) == 0.5
    assert largest_ratio([1], [-1]) is None
