"""SFC64 streams, advanced for a block of paths at once, and the variates made from them.

A block's generators are four rows (a, b, c, counter) of `lanes` words, as in `numpy.random.SFC64`. A path has two
streams: one for its noise, and one for its choices of data.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._elementary import log_of_normal, sin_and_cos_near_zero
from ._intrinsics import bits_of, float_of, inlined

WORDS = 4
_ONE = np.uint64(0x3FF0000000000000)


def seed_streams(seed: np.random.SeedSequence, paths: int, group: int = 1) -> NDArray[np.uint64]:
    """[path, word], from the seed and the path's index alone. Each run of `group` paths makes the same choices."""
    words = np.random.PCG64DXSM(seed).random_raw((paths, 2 * WORDS))
    if group > 1:
        words[:, WORDS:] = words[np.arange(paths) // group * group, WORDS:]
    return words


@inlined
def next_word(streams: Any, lanes: int, i: int) -> np.uint64:
    a, b, c, counter = streams[i], streams[lanes + i], streams[2 * lanes + i], streams[3 * lanes + i]
    word = a + b + counter
    streams[i] = b ^ (b >> np.uint64(11))
    streams[lanes + i] = c + (c << np.uint64(3))
    streams[2 * lanes + i] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
    streams[3 * lanes + i] = counter + np.uint64(1)
    return word


@inlined
def uniform(word: np.uint64) -> float:
    """In [0, 1), from the top 52 bits."""
    return float_of((word >> np.uint64(12)) | _ONE) - 1


@inlined
def fill_normals(streams: Any, lanes: int, first: Any, second: Any) -> None:
    """Box-Muller. The angle is drawn in one quadrant, and two spare bits reflect it into the others."""
    for i in range(lanes):
        first[i] = uniform(next_word(streams, lanes, i))
        second[i] = float_of(next_word(streams, lanes, i))
    # Short loops overlap their long chains of dependent operations better than one long loop does.
    for i in range(lanes):
        first[i] = math.sqrt(-2 * log_of_normal(1 - first[i]))
    for i in range(lanes):
        word = bits_of(second[i])
        sine, cosine = sin_and_cos_near_zero((uniform(np.uint64(word)) - 0.5) * (math.pi / 2))
        radius = float_of(bits_of(first[i]) ^ (word << 63))
        first[i] = radius * (sine if word & 2 else cosine)
        second[i] = radius * (cosine if word & 2 else sine)


@inlined
def fill_distinct(streams: Any, lanes: int, population: float, count: int, picks: Any, seen: Any) -> None:
    """For each lane, `count` different integers below `population` in random order, as picks[member, lane].

    `seen` is a hash table whose length is a power of two above `count`, so the cost is free of the population.
    """
    mask = len(seen) - 1
    for i in range(lanes):
        seen[:] = -1
        member = 0
        while member < count:
            pick = int(uniform(next_word(streams, lanes, i)) * population)
            slot = pick & mask
            while seen[slot] >= 0 and seen[slot] != pick:
                slot = (slot + 1) & mask
            if seen[slot] < 0:
                seen[slot] = pick
                picks[member * lanes + i] = pick
                member += 1
