"""What the audit found: the printed statement, its counterexample, the correction, and why that is true."""

from collections.abc import Callable
from dataclasses import dataclass

from verification._audit import _witnesses as witness
from verification._audit._witnesses import Sides
from verification._claim import Claim


@dataclass(frozen=True)
class Finding:
    """`instance` names a scenario file, unless there is a `witness`, which `description` then puts in words."""

    printed: str | Claim
    correction: str
    instance: str
    fix: str
    proof: str
    witness: Callable[[], tuple[Sides, Sides]] | None = None
    description: str = ""
    corrected_verdict: str = "holds"
    closed_form: bool = True  # whether the counterexample can be checked by hand

    @property
    def evidence(self) -> str:
        refutation = "proved, by a closed form" if self.closed_form else "observed, by quadrature with an error bar"
        return f"The violation is {refutation}. The correction is proved in outline: {self.proof}"


_PAC_BAYES = (
    "for each w the gap D between population and empirical loss is s/√n-sub-Gaussian, so E exp(3nD²/(8s²)) ≤ 2. "
    "Markov's inequality and the Donsker–Varadhan formula give (3/8) n err²/s² ≤ KL + ln(2/δ)."
)
_RADIUS = (
    "The O(·) of Theorem 4 became the constant 1. Use its explicit form, with s valid for every w; no M is needed."
)
_AFFINITY = (
    "affinities multiply from step to step, and the two kernels differ with probability 1/n, by Gaussians whose "
    "centres are at most ηL apart. So a step adds at most (1 − exp(−βL²η/16))/n."
)
_SLOW_RATE = "The bound needs a loss in [0, C]. For |loss| ≤ C, double it."
_SLOW_PROOF = "each step adds at most βL²η/(16n) to H, and stability is at most 2√2·C·√H."
_DRIFT_GAP = (
    "|ĝ| ≤ Lu/(nπ), with u the law given that the replaced example is drawn. Expand the square, and use the "
    "Cauchy–Schwarz inequality with ∫u⁴/π³ ≤ 8 and ∫u²/π ≤ √2; the terms sum to 2√8 + 2√2."
)
_TWO_PHASES = "Theorem 7 with Lemma 1 up to k0, and the corrected (17) with the sharp form of Lemma 2 afterwards."
_EVERY_STEP = (
    "Require every step after k0 to be small, not step k0 alone. For step sizes that never grow, nothing changes."
)
_PRIOR = "Without weight decay the prior's variance must grow by 2t/β, not t/β, to solve (59)."
_LEMMA_3 = (
    "along (54), Young's inequality and the logarithmic Sobolev inequality of the moving prior bound the rate of "
    "the divergence, and (65) bounds the gradient term."
)
_LEMMA_2 = (
    "the two kernels differ in one component of weight 1/n, so a step adds at most (e^(x/2) − e^(x/4))/(4n²), x = βL²η."
)


def _control(name: str, title: str, constant: str, assume: list[str]) -> Claim:
    statement = f"sqrt(squared_hellinger(S, S')) <= {constant} * sqrt(beta * t) / (2 * n)"
    return Claim(name, statement, process="sgld", assume=assume, source=f"Negative control: Lemma 2 {title}")


FINDINGS = [
    Finding(
        "thm4.printed",
        "thm4",
        "rare-set",
        "Step (73) factorises over examples that share w. Assume the loss sub-Gaussian for every w, not only jointly. "
        "The ratio grows without bound, so no constant in the O(·) helps.",
        _PAC_BAYES,
        witness.rare_set,
        "The posterior is the prior given a set of mass exp(−K). The loss is √K·z on that set and 0 elsewhere, for a "
        "fair sign z, which meets (8) with s = 1. Take n = KL = M = K and δ = 2^−(K+1): "
        "the error √K has probability 2δ.",
    ),
    Finding(
        "eq17.printed",
        "eq17",
        "signed-loss",
        "∫(√π − √π′)² is 2H, not H, so the constant is 2√2. Proposition 1 survives, because (20) is loose by 2.",
        "by the Cauchy–Schwarz inequality, ∫|π − π′| ≤ 2√(2H).",
    ),
    Finding("prop2.printed", "prop2", "fair-coins", _RADIUS, f"{_PAC_BAYES} Insert KL ≤ 2B/3."),
    Finding("prop3.printed", "prop3", "fair-coins", _RADIUS, f"{_PAC_BAYES} Insert KL ≤ 2B/3."),
    Finding(
        "eq38.printed",
        "eq40",
        "overshoot",
        "The two drifts are conditional means under different laws, so the shared gradient does not cancel. "
        "The bound is true of the whole step, which is all that (39) needs.",
        _AFFINITY,
    ),
    Finding(
        "eq40.printed", "eq40", "long-step", "Restore the factor η, which is lost in the last equality.", _AFFINITY
    ),
    Finding("thm6.stability.printed", "thm6", "short-step", _SLOW_RATE, _SLOW_PROOF),
    Finding(
        "thm6.printed",
        "thm6.gen",
        "orthogonal-points",
        _SLOW_RATE,
        _SLOW_PROOF,
        witness.orthogonal_points,
        "One example is drawn from K equally likely points e_j/√2 with mean m. The objective is −z·w, β = L = C = 1, "
        "and there is one step of size η = 0.01 from 0. The loss is −sign(w·(z − m) − η(K − 2)/(4K)). "
        "It fails from K = 5 on.",
    ),
    Finding(
        "lemma4.printed",
        "lemma4",
        "steep-example",
        "The left side scales like L², so write L² as (51) does, with the constant 6√2 over n².",
        _DRIFT_GAP,
        closed_form=False,
    ),
    Finding(
        "eq51.printed",
        "lemma4",
        "separated-laws",
        "The proof uses nothing about the laws before the step, and for arbitrary laws the constant is 6√2. "
        "This refutes the argument; no violation is known for two chains from one start.",
        _DRIFT_GAP,
        witness.separated_laws,
        "β = L = 1 and η = ln 2. Before the step the laws are point masses at 0 and at 4 ln 2. Shared examples have "
        "no gradient, and the replaced example and its replacement move the two masses towards each other.",
        closed_form=False,
    ),
    Finding("thm8.printed", "thm8.gen", "large-loss", "The first term needs the factor C: 2C·k0/n.", _TWO_PHASES),
    Finding(
        "thm8.printed",
        "thm8.gen",
        "trap",
        _EVERY_STEP,
        _TWO_PHASES,
        witness.trap_error,
        "U′(y) is y below 5 and y − 100 above, so a unit step either resets y to 0 or traps it at 100. With β = 2 and "
        "n = 10⁴, a vanishing first step (k0 = 1) is followed by 10⁴ unit steps. Each of 10⁵ equally likely points j "
        "has a coordinate: f = Σ U(w_i) − 8w_j, and the loss is −sign(w_j − 5).",
    ),
    Finding("thm8.stability.printed", "thm8", "trap-on-a-line", _EVERY_STEP, _TWO_PHASES),
    Finding("eq60.printed", "eq60", "pure-noise", _PRIOR, "variances add.", corrected_verdict="tight"),
    Finding("lemma3.printed", "lemma3", "pure-noise", _PRIOR, _LEMMA_3),
    Finding("eq64.printed", "lemma3", "constant-gradient", "Drop the factor τ before the time integral.", _LEMMA_3),
    Finding("eq66.printed", "eq66", "pure-noise", _PRIOR, "sum Lemma 3 over the steps."),
    Finding(
        "eq67.variance.printed",
        "eq67.variance",
        "matched-decay",
        "The discrete prior settles above 1/(λβ). Use 4/(3λβ); the slack in (67) absorbs the change.",
        "the variance moves towards 2/(βλ(2 − ηλ)), which is below 4/(3λβ) while ηλ < 1/2.",
    ),
    Finding(
        "eq68.variance.printed",
        "eq68.variance",
        "strong-decay",
        "Drop the factor 1 − exp(−2λT) from the second term; (68) is not affected.",
        "the start fades by (1 − ηλ)² ≤ exp(−2ηλ) a step, and the noise never sums to more than 4/(3λβ).",
    ),
    Finding("thm10.printed", "thm10", "fair-coins", _RADIUS, f"{_PAC_BAYES} Insert KL ≤ 3B/8 for the moving prior."),
    Finding(
        "slides.sgld.printed",
        "slides.sgld",
        "peeking-estimate",
        "The estimate π_t may see the iterates up to W_(t−1) only. The transcript lists W^t among its inputs, "
        "which may be no more than a slip of notation.",
        "the pointwise bound, data processing, the chain rule, and the divergence between two Gaussians.",
        witness.peeking_estimate,
        "One fair sign z, the loss (1 − z tanh w)/2, and one step of size 4 with noise 0.4 from 0. "
        "As printed, π_1 is the posterior given W_1; corrected, it is 1/2.",
        closed_form=False,
    ),
    Finding(
        _control(
            "lemma2.pair_only", "with L of the replaced pair alone", "L_pair", ["eta <= log(2) / (beta * L_pair^2)"]
        ),
        "eq40",
        "outlying-pair",
        "The lemma is true as stated: its L must range over all pairs of examples. "
        "The slow rate (40) still applies here.",
        _AFFINITY,
        closed_form=False,
    ),
    Finding(
        _control("lemma2.any_step", "without the limit on the step size", "L", []),
        "eq52.sharp",
        "oversized-step",
        "The lemma is true as stated: it must limit the step size. The sharp bound on one step still applies here.",
        _LEMMA_2,
        closed_form=False,
    ),
]
