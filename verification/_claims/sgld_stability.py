"""Stability of the discrete algorithm: Theorems 1 and 5 to 8, and Lemmas 1 and 2."""

from functools import partial
from math import pi, sqrt

from verification._claims._declare import paper

chain = partial(paper, process="sgld")
HELLINGER = {"H": "squared_hellinger(S, S')"}
FULL = ["every batch is the whole data set"]
SINGLE = ["batch_size == 1"]
SMALL = ["eta <= log(2) / (beta * L^2)"]
AFTER_LARGE_STEPS = {"k0": "last_step_above(log(2) / (beta * L^2))"}
THEOREM_6 = "L * C * sqrt(beta * t / (2 * n))"
THEOREM_8 = "2 * C * k0 / n + L * C * sqrt(beta * time_after(k0)) / n"

CLAIMS = [
    chain(
        "lemma2",
        "Lemma 2, (48)",
        "With small steps SGLD has the fast rate of the diffusion",
        "sqrt(squared_hellinger(S, S')) <= L * sqrt(beta * t) / (2 * n)",
        SMALL,
        sharp_ratio=0.569751,
    ),
    chain(
        "lemma2.sharp",
        "Lemma 2, (48), with the best constant",
        "The fast rate, attained by one step in two dimensions",
        "squared_hellinger(S, S') <= (sqrt(2) - 2^(1/4)) / (4 * log(2)) * beta * L^2 * t / n^2",
        SMALL,
        sharp_ratio=1,
    ),
    chain(
        "eq52",
        "(52) and (99)",
        "The recursion in the proof of Lemma 2",
        "H - previous(H) <= beta * L^2 * eta / n^2",
        SMALL,
        where=HELLINGER,
    ),
    chain(
        "eq52.sharp",
        "(52), with the best constant and any step size",
        "The most that one step adds to the squared Hellinger distance",
        "H - previous(H) <= exp(x / 4) * (exp(x / 4) - 1) / (4 * n^2)",
        where=HELLINGER | {"x": "beta * L^2 * eta"},
        sharp_ratio=1,
    ),
    chain(
        "thm5",
        "Theorem 5, (33), with the constant chosen",
        "Full-batch steps of any size are stable",
        "stability <= L * C * sqrt(beta * t) / (sqrt(2) * n)",
        FULL,
        sharp_ratio=sqrt(2 / pi),
    ),
    chain(
        "thm5.hellinger",
        "proof of Theorem 5",
        "The squared Hellinger distance under full-batch steps",
        "squared_hellinger(S, S') <= beta * L^2 * t / (8 * n^2)",
        FULL,
        sharp_ratio=0.5,
    ),
    chain(
        "eq40",
        "(39) and (40), corrected",
        "One step of any size, at the slow rate",
        "H - previous(H) <= beta * L^2 * eta / (8 * n)",
        SINGLE,
        where=HELLINGER,
        sharp_ratio=0.5,
    ),
    chain(
        "eq40.sharp",
        "(40), with the best constant",
        "The most that one step of any size adds, attained at n = 1",
        "H - previous(H) <= (1 - exp(-beta * L^2 * eta / 16)) / n",
        SINGLE,
        where=HELLINGER,
        sharp_ratio=1,
    ),
    chain(
        "eq40.printed",
        "(40)",
        "A step adds at most βL²/(8n), whatever its size",
        "H - previous(H) <= beta * L^2 / (8 * n)",
        SINGLE,
        where=HELLINGER,
    ),
    chain(
        "thm6",
        "Theorem 6, (41), corrected",
        "Stability at the slow rate, for steps of any size",
        f"stability <= {THEOREM_6}",
        SINGLE,
        sharp_ratio=sqrt(2 / pi),
    ),
    chain(
        "thm6.gen",
        "Theorem 6, (41), corrected",
        "The expected generalization error at the slow rate",
        f"abs(gen_error) <= {THEOREM_6}",
        SINGLE,
    ),
    chain(
        "thm6.printed",
        "Theorem 6, (41)",
        "The generalization error at the slow rate, for a loss of either sign",
        "gen_error <= L * C * sqrt(beta * t / (8 * n))",
        SINGLE,
    ),
    chain(
        "thm6.stability.printed",
        "proof of Theorem 6",
        "The stability from which (41) is derived",
        "stability <= L * C * sqrt(beta * t / (8 * n))",
        SINGLE,
    ),
    chain(
        "eq46",
        "(46)",
        "The L1 distance controls stability",
        "stability <= 2 * C * total_variation(S, S')",
        sharp_ratio=1,
    ),
    chain(
        "lemma1",
        "Lemma 1, (47)",
        "The L1 distance is at most twice the expected number of draws of the replaced example",
        "2 * total_variation(S, S') <= 2 * k * batch_size / n",
        sharp_ratio=1,
    ),
    chain(
        "lemma1.sharp",
        "Lemma 1, (47), with the best constant",
        "The L1 distance is at most twice the chance that the replaced example was drawn",
        "2 * total_variation(S, S') <= 2 * (1 - exp(k * log(1 - 1 / n)))",
        SINGLE,
        sharp_ratio=1,
    ),
    chain(
        "thm8",
        "Theorem 8, (53), corrected",
        "Large steps cost 2C/n each, and the small ones after them have the fast rate",
        f"stability <= {THEOREM_8}",
        SINGLE,
        where=AFTER_LARGE_STEPS,
        sharp_ratio=1,
    ),
    chain(
        "thm8.gen",
        "Theorem 8, (53), corrected",
        "The expected generalization error after large steps and then small ones",
        f"abs(gen_error) <= {THEOREM_8}",
        SINGLE,
        where=AFTER_LARGE_STEPS,
    ),
    chain(
        "thm8.printed",
        "Theorem 8, (53)",
        "The two-phase bound without C in its first term, and with only step k0 small",
        "gen_error <= 2 * k0 / n + L * C * sqrt(beta * time_after(k0)) / n",
        [*SINGLE, "initial(eta) <= log(2) / (beta * L^2)"],
        where={"k0": "1"},
    ),
    chain(
        "thm1",
        "Theorem 1, (4), with constants chosen",
        "The informal summary, for a Lipschitz objective",
        "stability <= 2 * C * k0 / n + 3.0564 * C * lipschitz * sqrt(beta * time_after(k0)) / n",
        [*SINGLE, "the step size never grows"],
        where={"k0": "first_step_within(1 / (beta * lipschitz^2))"},
    ),
]
