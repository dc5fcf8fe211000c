"""PAC-Bayes for the discrete algorithm: the moving prior, Lemma 3 and Theorem 10."""

from collections.abc import Sequence
from typing import Any

from verification._claim import Claim
from verification._claims._declare import paper

DIVERGENCE = {"K": "kl(S, moving_prior)", "G": "previous(batch_grad_norm2(S))", "b": "prior_scale"}
PRINTED = DIVERGENCE | {"K": "kl(S, printed_prior)", "b": "beta * sigma0^2 + t"}
ENERGY = {"B": "gradient_energy"}
VARIANCE = {"v": "second_moment(moving_prior) / d"}
RECURSION = "K <= exp(-tau / (2 * b)) * previous(K) + beta * (1 - eta * lambda / 2) * {gain} * G"
CASES = {
    "eq66": ("(66), Case I", ["lambda == 0"]),
    "eq67": ("(67), Case II", ["lambda > 0", "lambda <= lambda0"]),
    "eq68": ("(68), Case III", ["lambda > lambda0"]),
}
RADIUS = "failure(abs(err), s * sqrt((B + 8 * log(2 / delta) / 3) / n)) <= delta"


def _chain(name: str, place: str, title: str, statement: str, assume: Sequence[str] = (), **options: Any) -> Claim:
    standing = ["sigma0 > 0", "eta * lambda < 1/2"]
    return paper(name, place, title, statement, [*standing, *assume], process="sgld", **options)


CLAIMS = [
    _chain(
        "eq60",
        "(60), corrected",
        "The variance of the moving prior",
        "v == (1 - eta * lambda)^2 * previous(v) + 2 * eta / beta",
        where=VARIANCE,
        sharp_ratio=1,
    ),
    _chain(
        "eq60.printed",
        "(60)",
        "Without weight decay the prior's variance grows by η/β a step",
        "v == previous(v) + eta / beta",
        ["lambda == 0"],
        where=VARIANCE,
    ),
    _chain(
        "lemma3",
        "Lemma 3, (61), with the prior corrected",
        "One step of the divergence from the moving prior",
        RECURSION.format(gain="tau / 2"),
        where=DIVERGENCE,
        sharp_ratio=1,
    ),
    _chain(
        "lemma3.sharp",
        "Lemma 3, (61), with a better constant",
        "One step of the divergence from the moving prior, with 1/3 in place of 1/2",
        RECURSION.format(gain="tau / 3"),
        where=DIVERGENCE,
        sharp_ratio=1,
    ),
    _chain(
        "lemma3.printed",
        "Lemma 3, (61)",
        "One step of the divergence from the prior of (60) as printed",
        RECURSION.format(gain="tau / 2"),
        ["lambda == 0"],
        where=PRINTED,
    ),
    _chain(
        "eq64.printed",
        "(64)",
        "One step of the divergence from the moving prior, with a second factor τ",
        RECURSION.format(gain="tau^2 / 2"),
        where=DIVERGENCE,
    ),
    *[
        _chain(name + suffix, place + remark, title, f"kl(S, moving_prior) <= {bound}", assume, where=ENERGY)
        for name, (place, assume) in CASES.items()
        for suffix, remark, title, bound in [
            ("", "", "The divergence from the moving prior is at most the discounted gradient energy", "B"),
            (
                ".sharp",
                ", with the best constant proved",
                "The divergence from the moving prior is at most 3/8 of the gradient energy",
                "3 * B / 8",
            ),
        ]
    ],
    _chain(
        "eq66.printed",
        "(66)",
        "Case I with the prior of (60) as printed",
        "kl(S, printed_prior) <= B",
        ["lambda == 0"],
        where=ENERGY,
    ),
    _chain(
        "thm10",
        "Theorem 10, (69), corrected",
        "With probability 1 − δ the generalization error of SGLD is within the PAC-Bayes radius",
        RADIUS,
        where=ENERGY,
    ),
    # The objective is Lipschitz with any larger constant too, and ln ln needs one of at least e.
    _chain(
        "thm10.printed",
        "Theorem 10, (69)",
        "The PAC-Bayes radius of SGLD with constant 1",
        "failure(err, s * sqrt((B + log(k / delta) + log(log(k * max(lipschitz, exp(1))))) / n)) <= delta",
        ["loss_max - loss_min <= 2 * s"],
        where=ENERGY,
    ),
    _chain(
        "thm2",
        "Theorem 2, (5), with constants chosen and the confidence term restored",
        "The informal summary: Theorem 10 in Case II",
        RADIUS,
        CASES["eq67"][1],
        where=ENERGY,
    ),
]
