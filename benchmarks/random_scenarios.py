"""Check every true claim on random scenarios: none may be violated, and under 1% may be inconclusive.

    python benchmarks/random_scenarios.py [--scenarios 2000] [--seconds S]

Each scenario's results are appended to a log, so an interrupted run resumes; delete the log to start afresh. The
summary, with the largest ratio of each claim, goes to benchmarks/largest_ratios.json.
"""

import argparse
import json
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from hypothesis import HealthCheck, Phase, given, seed, settings

import verification
from verification.strategies import scenarios

HERE = Path(__file__).parent
LIMIT = 30  # CPU seconds; the check that is running then is stopped, and counts as inconclusive
# Shares in 100. Claims about generalization solve for many data sets when n is large, and the plane is dearer still.
MIX = [
    (scenarios(process="langevin", max_n=3), 40),
    (scenarios(process="sgld", max_n=5), 46),
    (scenarios(process="langevin"), 5),
    (scenarios(process="sgld"), 7),
    (scenarios(process="langevin", dimension=2, max_n=2), 1),
    (scenarios(process="sgld", dimension=2, max_n=2), 1),
]


def last_of(strategy: Any, number: int) -> verification.Scenario:
    """Hypothesis begins with the simplest example and then varies what it has seen, so each draw has its own run."""
    found = []

    @seed(number)
    @settings(max_examples=3, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(strategy)
    def collect(scenario: verification.Scenario) -> None:
        found.append(scenario)

    collect()
    return found[-1]


def drawn(records: list[dict[str, Any]]) -> Iterator[tuple[int, dict[str, Any]]]:
    """The scenarios that are not in the log yet, none twice."""
    turns = [strategy for strategy, share in MIX for _ in range(share)]
    numbers, seen = {record["number"] for record in records}, [record["scenario"] for record in records]
    for number in count():
        if number in numbers:
            continue
        document = last_of(turns[13 * number % len(turns)], number).to_dict()
        if document not in seen:
            seen.append(document)
            yield number, document


def _give_up(*_: object) -> None:
    raise TimeoutError("stopped at the time limit")


def examined(draw: tuple[int, dict[str, Any]]) -> dict[str, Any]:
    number, document = draw
    scenario = verification.Scenario.from_dict(document)
    start = time.process_time()
    signal.signal(signal.SIGPROF, _give_up)
    signal.setitimer(signal.ITIMER_PROF, LIMIT, LIMIT)
    checks = [c for c in verification.verify(scenario, all_claims=True).checks if c.verdict != "not_applicable"]
    signal.setitimer(signal.ITIMER_PROF, 0)
    return {
        "number": number,
        "scenario": document,
        "seconds": round(time.process_time() - start, 2),
        "checks": {check.claim: [check.verdict, check.ratio] for check in checks},
        "reasons": {check.claim: check.reason for check in checks if check.verdict in ("violated", "inconclusive")},
    }


def summary(records: list[dict[str, Any]]) -> dict[str, Any]:
    verdicts: Counter[str] = Counter()
    claims: dict[str, dict[str, Any]] = {}
    for record in records:
        for claim, (verdict, ratio) in record["checks"].items():
            verdicts[verdict] += 1
            entry = claims.setdefault(claim, {"applicable": 0, "largest_ratio": None})
            entry["applicable"] += 1
            if verdict != "inconclusive" and ratio is not None:
                entry["largest_ratio"] = max(round(ratio, 6), entry["largest_ratio"] or -1e300)
    return {"scenarios": len(records), "verdicts": dict(verdicts), "claims": dict(sorted(claims.items()))}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scenarios", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after about this long")
    parser.add_argument("--log", type=Path, default=HERE.parent / "results" / "random_scenarios.jsonl")
    parser.add_argument("--out", type=Path, default=HERE / "largest_ratios.json")
    options = parser.parse_args()
    options.log.parent.mkdir(parents=True, exist_ok=True)
    options.log.touch()
    records = [json.loads(line) for line in options.log.read_text().splitlines()]
    deadline = time.monotonic() + options.seconds
    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # one process a core
    draws = islice(drawn(records.copy()), max(0, options.scenarios - len(records)))
    with get_context("spawn").Pool() as pool:
        for record in pool.imap_unordered(examined, draws):
            records.append(record)
            with options.log.open("a") as log:
                print(json.dumps(record), file=log)
            for claim, reason in record["reasons"].items():
                print(f"scenario {record['number']}: {claim} is {record['checks'][claim][0]}: {reason}", flush=True)
            if time.monotonic() > deadline:
                break
    result = summary(records)
    options.out.write_text(json.dumps(result, indent=1) + "\n")
    verdicts = Counter(result["verdicts"])
    print(f"{len(records)} scenarios, {verdicts.total()} applicable checks: {dict(verdicts)}")
    return int(verdicts["violated"] > 0 or verdicts["inconclusive"] >= 0.01 * verdicts.total())


if __name__ == "__main__":
    sys.exit(main())
