"""Proposition 1 and Lemma 5: two diffusions whose drifts are close stay close."""

from math import pi, sqrt

from verification._claims._declare import paper

STABILITY_BOUND = "L * C * sqrt(beta * t) / (sqrt(2) * n)"

CLAIMS = [
    paper(
        "prop1.hellinger",
        "Proposition 1, (20)",
        "The squared Hellinger distance between neighbours grows at most linearly",
        "squared_hellinger(S, S') <= beta * L^2 * t / (8 * n^2)",
        sharp_ratio=0.5,
    ),
    paper(
        "prop1.hellinger.sharp",
        "Proposition 1, (20), with the best constant",
        "Neighbours are no farther apart than two Gaussians under a constant drift gap",
        "squared_hellinger(S, S') <= 1 - exp(-beta * L^2 * t / (16 * n^2))",
        sharp_ratio=1,
    ),
    paper(
        "prop1.rate",
        "Proposition 1, (20)",
        "The rate at which the squared Hellinger distance grows",
        "rate(squared_hellinger(S, S')) <= beta * L^2 / (8 * n^2)",
        sharp_ratio=0.5,
    ),
    paper(
        "prop1",
        "Proposition 1, (21)",
        "Langevin dynamics is uniformly stable",
        f"stability <= {STABILITY_BOUND}",
        sharp_ratio=sqrt(2 / pi),
    ),
    paper(
        "prop1.sharp",
        "Proposition 1, (21), with the best constant",
        "Stability is at most that of two Gaussians",
        "stability <= 2 * C * erf(L * sqrt(beta * t) / (4 * n))",
        sharp_ratio=1,
    ),
    paper(
        "prop1.kl",
        "the setting of Proposition 1; not printed there",
        "The KL divergence between neighbours, by Girsanov's theorem",
        "kl(S, S') <= beta * L^2 * t / (4 * n^2)",
        sharp_ratio=1,
    ),
    paper(
        "prop1.gen",
        "Proposition 1, (18)",
        "The expected generalization error of Langevin dynamics",
        f"abs(gen_error) <= {STABILITY_BOUND}",
    ),
    paper(
        "lemma5",
        "Lemma 5, (113)",
        "∫u⁴/v³ stays below 8 up to time ln 2/(βL²)",
        "exp(3 * renyi(single, single', 4)) <= 8",
        until="log(2) / (beta * L^2)",
        sharp_ratio=1,
    ),
    paper(
        "lemma5.rate",
        "Lemma 5, (114)",
        "ln ∫u⁴/v³ grows at most linearly",
        "3 * renyi(single, single', 4) <= 3 * beta * L^2 * t",
        sharp_ratio=1,
    ),
    paper(
        "eq114",
        "Lemma 5, (114)",
        "The rate at which ln ∫u⁴/v³ grows",
        "rate(3 * renyi(single, single', 4)) <= 3 * beta * L^2",
        sharp_ratio=1,
    ),
]
