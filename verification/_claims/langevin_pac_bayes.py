"""Propositions 2 and 3: the divergence from the prior, and the PAC-Bayes bounds that follow from it."""

from verification._claim import Claim
from verification._claims._declare import paper

PRIOR = ["sigma0 > 0"]
MATCHED = [*PRIOR, "lambda == 1 / (beta * sigma0^2)"]
ENERGY = {"B": "gradient_energy"}


def _proposition(number: int, divergence: str, probability: str, assume: list[str]) -> list[Claim]:
    name, place = f"prop{number}", f"Proposition {number}"
    return [
        paper(
            f"{name}.kl",
            f"{place}, {divergence}",
            "The divergence from the prior is at most the discounted gradient energy",
            "kl(S, prior) <= B",
            assume,
            where=ENERGY,
            sharp_ratio=2 / 3,
        ),
        paper(
            f"{name}.kl.sharp",
            f"{place}, {divergence}, with the best constant",
            "The divergence from the prior is at most two thirds of the gradient energy",
            "kl(S, prior) <= 2 * B / 3",
            assume,
            where=ENERGY,
            sharp_ratio=1,
        ),
        paper(
            name,
            f"{place}, {probability}, corrected",
            "With probability 1 − δ the generalization error is within the PAC-Bayes radius",
            "failure(abs(err), s * sqrt((16 * B / 9 + 8 * log(2 / delta) / 3) / n)) <= delta",
            assume,
            where=ENERGY,
        ),
        # With M = e the term ln ln M vanishes, and the statement is silent on data sets whose divergence exceeds e.
        paper(
            f"{name}.printed",
            f"{place}, {probability}",
            "The PAC-Bayes radius with constant 1, for M = e",
            "failure(err * step(exp(1) - kl(S, prior)), s * sqrt((B + log(1 / delta)) / n)) <= delta",
            [*assume, "loss_max - loss_min <= 2 * s"],
            where=ENERGY,
        ),
    ]


CLAIMS = [
    *_proposition(2, "(26)", "(22)", PRIOR),
    *_proposition(3, "(27)", "(28)", MATCHED),
    paper(
        "eq25",
        "(25) and (27)",
        "The differential form of the bound on the divergence from the prior",
        "rate(kl(S, prior)) + lambda0 * kl(S, prior) / 2 <= rate(B) + lambda0 * B / 2",
        PRIOR,
        where=ENERGY,
    ),
    paper(
        "eq29",
        "(29), with constants chosen",
        "Proposition 3 for a Lipschitz objective",
        "failure(abs(err), 4 * s * lipschitz * sqrt(beta * (1 - exp(-lambda * t / 2)) / (lambda * n)) / 3"
        " + s * sqrt(8 * log(2 / delta) / (3 * n))) <= delta",
        MATCHED,
    ),
    paper(
        "thm4",
        "Theorem 4, corrected",
        "PAC-Bayes for a loss that is sub-Gaussian at every w",
        "failure(abs(err), s * sqrt(8 * (kl(S, prior) + log(2 / delta)) / (3 * n))) <= delta",
        PRIOR,
    ),
]
