"""Writing outputs so that an interruption never leaves half a file, and a name never chooses a path."""

import re
import secrets
from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file in one step: a reader sees the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def file_stems(names: list[tuple[str, ...]]) -> list[str]:
    """One harmless file name for each tuple of user-given names, distinct even where case is ignored."""
    stems: dict[str, None] = {}
    for parts in names:
        plain = "_".join(re.sub(r"[^a-z0-9]+", "-", part.lower()).strip("-")[:60] or "unnamed" for part in parts)
        stem, copy = plain, 1
        while stem in stems:
            copy += 1
            stem = f"{plain}_{copy}"
        stems[stem] = None
    return list(stems)
