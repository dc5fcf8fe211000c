"""Later bounds on the same quantities. All are restated in our notation, and were not read in their own papers."""

from collections.abc import Sequence
from typing import Any

from verification._claim import Claim

LI = "Li, Luo and Qiao (ICLR 2020)"
BOK = "Bok, Su and Altschuler (ICML 2024)"
FULL = "every batch is the whole data set"
GRADIENTS = {"R": "loss_max - loss_min", "G": "average(integral(example_grad_norm2(S)))"}
BOUNDED = ["lambda > 0", "sigma0^2 == 1 / (lambda * beta)"]
MIXING = {"rho": "lambda * exp(-8 * beta * objective_bound)"}
CONTRACTING = [FULL, "the step size is constant", "m > 0", "eta < 2 / M"]
PRIVACY = {
    "c": "max(abs(1 - eta * m), abs(1 - eta * M))",
    "mu": "L * sqrt(beta * eta / 2 * (1 + c) * (1 - c^k) / ((1 - c) * (1 + c^k))) / n",
}


def _restated(name: str, source: str, title: str, statement: str, assume: Sequence[str], **options: Any) -> Claim:
    options.setdefault("process", "sgld")
    assume, source = ["beta is constant", *assume], f"{source}, restated"
    return Claim(name, statement, assume=assume, title=title, source=source, status="true", restated=True, **options)


CLAIMS = [
    _restated(
        "li_luo_qiao.full_batch",
        f"{LI}, Theorem 9",
        "Generalization by the gradient norms along the way",
        "gen_error <= R * sqrt(2 * beta * G) / n",
        [FULL, "lambda == 0"],
        where=GRADIENTS,
    ),
    _restated(
        "li_luo_qiao.minibatch",
        f"{LI}, Theorem 11",
        "Generalization by the gradient norms, for minibatches and small steps",
        "gen_error <= 4.06 * R * sqrt(beta * G) / n",
        ["no batch repeats an example", "batch_size <= n / 2", "lambda == 0", "eta <= 1 / (100 * beta * lipschitz^2)"],
        where=GRADIENTS,
    ),
    _restated(
        "li_luo_qiao.kl",
        f"{LI}, proof of Theorem 15",
        "For a bounded objective the divergence between neighbours stops growing",
        "kl(S, S') <= 2 * beta * lipschitz^2 * (1 - exp(-rho * t)) / (rho * n^2)",
        BOUNDED,
        process="langevin",
        where=MIXING,
    ),
    _restated(
        "li_luo_qiao.langevin",
        f"{LI}, Theorem 15",
        "For a bounded objective the generalization error stops growing",
        "gen_error <= 2 * R * lipschitz * sqrt(beta * (1 - exp(-rho * t)) / rho) / n",
        BOUNDED,
        process="langevin",
        where=MIXING | {"R": GRADIENTS["R"]},
    ),
    _restated(
        "bok_su_altschuler.kl",
        BOK,
        "Strongly convex full-batch steps are μ-Gaussian private",
        "kl(S, S') <= mu^2 / 2",
        CONTRACTING,
        where=PRIVACY,
        sharp_ratio=1,
    ),
    _restated(
        "bok_su_altschuler.renyi",
        BOK,
        "The Rényi divergence of order 4 under μ-Gaussian privacy",
        "renyi(S, S', 4) <= 2 * mu^2",
        CONTRACTING,
        where=PRIVACY,
        sharp_ratio=1,
    ),
    _restated(
        "bok_su_altschuler.gen",
        f"{BOK}, with Theorem 3 of Mou et al.",
        "The generalization error that μ-Gaussian privacy implies",
        "abs(gen_error) <= (loss_max - loss_min) * erf(mu / sqrt(8))",
        CONTRACTING,
        where=PRIVACY,
    ),
    _restated(
        "chourasia_ye_shokri",
        "Chourasia, Ye and Shokri (NeurIPS 2021)",
        "The Rényi divergence between neighbours converges, here at order 4",
        "renyi(S, S', 4) <= 4 * beta * L^2 * (1 - exp(-m * t / 2)) / (m * n^2)",
        [FULL, "the step size is constant", "m > 0", "eta < 1 / M", "sigma0^2 == 2 / (m * beta)"],
    ),
    _restated(
        "vempala_wibisono",
        "Vempala and Wibisono (NeurIPS 2019)",
        "Full-batch steps approach the Gibbs law, up to a bias of order η",
        "kl(S, gibbs(S)) <= exp(-m * t) * initial(kl(S, gibbs(S))) + 8 * eta * d * M^2 / m",
        [FULL, "the step size is constant", "sigma0 > 0", "m > 0", "eta <= m / (4 * M^2)"],
    ),
]
