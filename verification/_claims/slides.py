"""The information-theoretic bounds of the slides, for SGLD, and the earlier one of Pensia, Jog and Loh."""

from typing import Any

from verification._claim import Claim

SLIDES = "Rodríguez-Gálvez, Bassi, Thobaben and Skoglund (slides, 2021)"
PENSIA = "Pensia, Jog and Loh (ISIT 2018), restated"
RANGE = {"R": "loss_max - loss_min"}
SUBSETS = {"": ("1", "one example"), ".half": ("n / 2", "half the examples"), ".all": ("n", "all the examples")}


def _slide(name: str, place: str, title: str, statement: str, **options: Any) -> Claim:
    options = {"source": f"{SLIDES}, {place}", "where": RANGE if "R *" in statement else {}} | options
    return Claim(f"slides.{name}", statement, process="sgld", status="true", title=title, **options)


def _pensia(name: str, title: str, statement: str, *assume: str) -> Claim:
    options: dict[str, Any] = {"process": "sgld", "status": "true", "source": PENSIA, "restated": True}
    return Claim(f"pensia_jog_loh.{name}", statement, assume=assume, title=title, **options)


CLAIMS = [
    _slide(
        "lemma",
        "the main lemma",
        "Change of measure, with X the data set, Y the weights and Q the moving prior",
        "abs(gen_error) <= s * sqrt(2 * average(kl(S, moving_prior)) / n)",
        sharp_ratio=1,
    ),
    _slide(
        "xu_raginsky",
        "after Xu and Raginsky",
        "Generalization by the information on the data set",
        "abs(gen_error) <= s * sqrt(2 * mutual_information / n)",
        sharp_ratio=1,
    ),
    _slide(
        "bu",
        "after Bu, Zou and Veeravalli",
        "Generalization by the information on one example",
        "abs(gen_error) <= s * sqrt(2 * sample_information)",
        sharp_ratio=1,
    ),
    *(
        _slide(
            f"subset{suffix}",
            "after Negrea et al.",
            f"Generalization by the information on {words}, given the rest",
            f"abs(gen_error) <= sqrt(2) * s * root_subset_information({size})",
            sharp_ratio=1,
        )
        for suffix, (size, words) in SUBSETS.items()
    ),
    _slide(
        "cmi",
        "after Steinke and Zakynthinou",
        "Generalization by the information on the bits that choose the data set from a supersample",
        "abs(gen_error) <= R * sqrt(2 * conditional_information / n)",
    ),
    _slide(
        "icmi",
        "the individual conditional bound",
        "Generalization by the information on one bit, given its pair",
        "abs(gen_error) <= R * sqrt(2 * pair_information)",
    ),
    *(
        _slide(
            f"subset_cmi{suffix}",
            "after Haghifam et al.",
            f"Generalization by the information on the bits of {words}, given the rest",
            f"abs(gen_error) <= sqrt(2) * R * root_subset_conditional_information({size})",
            sharp_ratio=1,
        )
        for suffix, (size, words) in SUBSETS.items()
    ),
    _slide(
        "pointwise",
        "limitation of the lemma",
        "The bound for one bit, with every expectation outside the root",
        "abs(gen_error) <= sqrt(2) * R * root_pointwise_kl",
        sharp_ratio=1,
    ),
    _slide(
        "order",
        "after Bu, Zou and Veeravalli",
        "The bound for one example is at most that for the data set",
        "n * sample_information <= mutual_information",
        sharp_ratio=1,
    ),
    _slide(
        "cmi.finite",
        "the randomized-subsample setting",
        "The conditional information is at most one bit an example",
        "conditional_information <= n * log(2)",
        sharp_ratio=1,
    ),
    _slide(
        "identity",
        "the randomized-subsample setting",
        "The gap between the two halves of the supersample averages to the generalization error",
        "supersample_gap == gen_error",
    ),
    _slide(
        "sgld",
        "the SGLD bound",
        "Generalization by the two-sample incoherence, with the bit estimated from the past",
        "abs(gen_error) <= sqrt(2) * R * incoherence",
    ),
    _slide(
        "sgld.half",
        "the SGLD bound",
        "The same with the estimate 1/2",
        "abs(gen_error) <= sqrt(2) * R * incoherence_half",
    ),
    _pensia(
        "information",
        "Each noisy step is a Gaussian channel of limited power",
        "mutual_information <= d / 2 * integral(log1p(beta * eta * lipschitz^2 / (2 * d)) / eta)",
        "beta is constant",
    ),
    _pensia(
        "gen",
        "The generalization error that this information allows",
        "abs(gen_error) <= s * lipschitz * sqrt(beta * t / (2 * n))",
        "beta is constant",
    ),
]
