"""Statements about what happens inside one step, and Theorem 7's chain that changes its data."""

from functools import partial

from verification._claims._declare import paper

chain = partial(paper, process="sgld")
SINGLE = ["batch_size == 1"]
SMALL = [*SINGLE, "eta <= log(2) / (beta * L^2)"]

CLAIMS = [
    chain(
        "eq38.printed",
        "(38)",
        "Inside a step that draws the replaced example, the squared Hellinger distance grows at most at rate βL²/8",
        "replaced_step_rate <= beta * L^2 / 8",
        SINGLE,
    ),
    chain(
        "thm7",
        "Theorem 7, (44), with the switch halfway",
        "Stability splits into the L1 distance at the switch and the Hellinger distance that accrues after it",
        "stability <= 2 * C * at_switch(total_variation(S, S')) + 2 * sqrt(2) * C * sqrt(switched_hellinger)",
        sharp_ratio=1,
    ),
    chain(
        "lemma4",
        "Lemma 4, (51) and (100), corrected",
        "Inside a step, the drifts of two neighbours differ by O(1/n) in the mean",
        "drift_gap <= 6 * sqrt(2) * L^2 / n^2",
        SMALL,
    ),
    chain(
        "lemma4.printed",
        "Lemma 4, (100)",
        "The drift gap inside a step, with L in place of L²",
        "drift_gap <= 4 * sqrt(2) * L / (n - 1)^2",
        SMALL,
    ),
    chain(
        "thm9",
        "Theorem 9, (54) and (57)",
        "An Ornstein–Uhlenbeck flow, run for the time τ, ends in the law of the SGLD step",
        "flow_overlap == 1",
        ["eta * lambda < 1"],
        sharp_ratio=1,
    ),
]
