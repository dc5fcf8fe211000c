"""Finding a jump in a potential, whose gradient a diffusion could then not follow."""

import numpy as np

from ._field import Field

_REACH = np.sinh(np.linspace(-12, 12, 2001)) / 20 + 1e-4 * np.pi


def find_jump(field: Field) -> list[float] | None:
    """A point where the field is discontinuous, looked for where a few lines cross each of its kinks."""
    if not field.may_jump:
        return None
    rng = np.random.default_rng(0)
    for kink in field.kinks():
        for _ in range(1 if field.dimension == 1 else 8):
            origin, direction = rng.normal(size=(2, field.dimension, 1))
            line = origin + direction / np.linalg.norm(direction) * _REACH
            positive = kink(*line) > 0
            (crossings,) = np.nonzero(positive[:-1] != positive[1:])
            before, after, side = line[:, crossings], line[:, crossings + 1], positive[crossings]
            for _ in range(45):
                middle = (before + after) / 2
                same = (kink(*middle) > 0) == side
                before, after = np.where(same, middle, before), np.where(same, after, middle)
            nudge = 1e-9 * (line[:, crossings + 1] - line[:, crossings])
            with np.errstate(invalid="ignore"):
                far_left, left = (field(*(before - k * nudge)) for k in (1000, 1))
                far_right, right = (field(*(after + k * nudge)) for k in (1000, 1))
                beside = np.abs(far_left - left) + np.abs(far_right - right)
                jumps = np.abs(right - left) > beside + 1e-13 * field.magnitude(*after)
            if jumps.any():
                return np.round(after[:, np.argmax(jumps)], 9).tolist()
    return None
