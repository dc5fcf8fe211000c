"""The inequalities that the paper's proofs rest on."""

from verification._claims._declare import paper

CLAIMS = [
    *[
        paper(
            name,
            "(7)",
            f"A step that two laws share does not increase their {title}",
            f"{kind}(S, shifted) <= previous({kind}(S, shifted))",
            ["sigma0 > 0"],
            process="sgld",
            sharp_ratio=1,
        )
        for name, kind, title in [
            ("eq7", "squared_hellinger", "Hellinger distance"),
            ("eq7.kl", "kl", "KL divergence"),
            ("eq7.l1", "total_variation", "total variation"),
        ]
    ],
    paper(
        "thm3",
        "Theorem 3",
        "Uniform stability bounds the expected generalization error",
        "abs(gen_error) <= uniform_stability",
        sharp_ratio=1,
    ),
    paper(
        "eq17",
        "(17), corrected",
        "The Hellinger distance controls stability",
        "stability <= 2 * sqrt(2) * C * sqrt(squared_hellinger(S, S'))",
        sharp_ratio=1,
    ),
    paper(
        "eq17.printed",
        "(17)",
        "Stability is at most 2C√H, for a loss of either sign",
        "stability <= 2 * C * sqrt(squared_hellinger(S, S'))",
    ),
    paper(
        "eq24",
        "(24)",
        "The logarithmic Sobolev inequality of the prior",
        "kl(S, prior) <= sigma0^2 * fisher(S, prior)",
        ["sigma0 > 0"],
        sharp_ratio=0.5,
    ),
    paper(
        "eq24.sharp",
        "(24), with the best constant",
        "Gross's inequality",
        "kl(S, prior) <= sigma0^2 * fisher(S, prior) / 2",
        ["sigma0 > 0"],
        sharp_ratio=1,
    ),
]
