"""False statements that only the audit needs: those that no scenario can express, and some steps of proofs."""

from functools import partial

from verification._claim import Claim
from verification._claims._declare import paper

chain = partial(paper, process="sgld")
VARIANCE = {"v": "second_moment(moving_prior) / d"}
CASE_II = ["sigma0 > 0", "eta * lambda < 1/2", "lambda > 0", "lambda <= lambda0"]
CASE_III = ["sigma0 > 0", "eta * lambda < 1/2", "lambda > lambda0"]

CLAIMS = [
    paper(
        "thm4.printed",
        "Theorem 4, (9)",
        "PAC-Bayes for a loss that is sub-Gaussian only jointly under prior and data, with any constant",
        "err <= s * sqrt((max(KL, 1) + log(1 / delta) + log(log(M))) / n)",
        witness_only=True,
    ),
    chain(
        "eq51.printed",
        "(51)",
        "Lemma 4 with the constant 4√2, from arbitrary laws before the step",
        "drift_gap <= 4 * sqrt(2) * L^2 / (n - 1)^2",
        witness_only=True,
    ),
    chain(
        "thm8.stability.printed",
        "proof of Theorem 8",
        "The stability from which (53) is derived",
        "stability <= 2 * k0 / n + L * C * sqrt(beta * time_after(k0)) / n",
        ["batch_size == 1", "initial(eta) <= log(2) / (beta * L^2)"],
        where={"k0": "1"},
    ),
    Claim(
        "slides.sgld.printed",
        "abs(gen_error) <= sqrt(2) * (loss_max - loss_min) * incoherence_seeing_the_next_iterate",
        process="sgld",
        title="The incoherence bound with an estimate that sees the iterate it is to predict",
        source="Rodríguez Gálvez (slides), the SGLD bound read literally",
        status="false",
        witness_only=True,
    ),
    chain(
        "eq67.variance",
        "Section 5.2, Case II, corrected",
        "The variance of the moving prior stays below 4/(3λβ)",
        "v <= 4 / (3 * lambda * beta)",
        CASE_II,
        where=VARIANCE,
        sharp_ratio=1,
    ),
    chain(
        "eq67.variance.printed",
        "Section 5.2, Case II",
        "The variance of the moving prior stays below 1/(λβ)",
        "v <= 1 / (lambda * beta)",
        CASE_II,
        where=VARIANCE,
    ),
    chain(
        "eq68.variance",
        "Section 5.2, Case III, corrected",
        "The variance of the moving prior falls to 4/(3λβ) at rate 2λ",
        "v <= exp(-2 * lambda * t) * sigma0^2 + 4 / (3 * beta * lambda)",
        CASE_III,
        where=VARIANCE,
        sharp_ratio=1,
    ),
    chain(
        "eq68.variance.printed",
        "Section 5.2, Case III",
        "The variance of the moving prior is below a weighted mean of σ0² and 4/(3λβ)",
        "v <= exp(-2 * lambda * t) * sigma0^2 + 4 * (1 - exp(-2 * lambda * t)) / (3 * beta * lambda)",
        CASE_III,
        where=VARIANCE,
    ),
]
