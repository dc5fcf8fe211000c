"""Writes the pages that list the catalogue and the vocabulary: `make docs`. A test keeps them current."""

import inspect
import json
import re
from pathlib import Path

import verification
from verification._quantities import CONDITIONS, VOCABULARY
from verification._quantities._laws import LAWS

DOCS = Path(__file__).parent
SURVEY = json.loads((DOCS.parent / "benchmarks" / "largest_ratios.json").read_text(encoding="utf-8"))


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def claim_row(claim: verification.Claim) -> list[str]:
    parts = [f"{claim.title}.", f"`{claim.statement}`"]
    if claim.where:
        parts.append("where " + ", ".join(f"`{name} = {text}`" for name, text in claim.where.items()))
    if assumed := [text for text in claim.assume if text != "beta is constant"]:
        parts.append("if " + ", ".join(text if text in CONDITIONS else f"`{text}`" for text in assumed))
    row = [f"`{claim.name}`", claim.source, "witness only" if claim.witness_only else claim.process, "<br>".join(parts)]
    if claim.status != "true":
        return row
    seen = SURVEY["claims"].get(claim.name, {})
    largest = "" if seen.get("largest_ratio") is None else f"{seen['largest_ratio']:.4g} ({seen['applicable']})"
    return [*row, f"{claim.sharp_ratio:.4g}" if claim.sharp_ratio else "", largest]


def claims(status: str, *extra: str) -> str:
    rows = [claim_row(claim) for claim in verification.catalogue().values() if claim.status == status]
    return table(["id", "source", "process", "statement", *extra], rows)


def words() -> str:
    rows = []
    for name, word in sorted(VOCABULARY.items(), key=lambda item: item[0].lower()):
        call = f"{name}({', '.join(word.arguments)})" if word.arguments else name
        meaning = " ".join((inspect.getdoc(word.function) or "").split("\n\n")[0].split())
        rows.append([f"`{call}`", meaning + (" Chains only." if word.process == "sgld" else "")])
    return table(["word", "meaning"], rows)


def survey() -> str:
    verdicts = ", ".join(
        f"{SURVEY['verdicts'].get(name, 0):,} {name}" for name in ("holds", "tight", "inconclusive", "violated")
    )
    return f"On {SURVEY['scenarios']:,} random scenarios the true claims that applied came out as {verdicts}."


def pages() -> dict[Path, str]:
    """Each page with the text between its markers made anew."""
    import verification._examination  # noqa: F401  (it gathers the whole vocabulary)

    blocks = {
        "true claims": claims("true", "sharp ratio", "largest seen (scenarios)"),
        "false claims": claims("false"),
        "survey": survey(),
        "words": words(),
        "laws": table(["law", "meaning"], [[f"`{name}`", law.meaning] for name, law in LAWS.items()]),
        "conditions": "\n".join(f"- `{text}`" for text in CONDITIONS),
    }
    marked = re.compile(r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
    return {
        path: marked.sub(lambda match: f"{match[1]}{blocks[match[2]]}\n{match[3]}", path.read_text(encoding="utf-8"))
        for path in (DOCS / "claims.md", DOCS / "statements.md")
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
