"""An English word list: American and British words, with their inflections and well-known names.

The list is from SCOWL, by Kevin Atkinson and others. Its licence lies beside it, and tools/build_word_list.py makes it.
"""

import bisect
import functools
from pathlib import Path

from isal import igzip_lib

COMMON, EVERYDAY, FAMILIAR = 20, 35, 50  # `rarity` limits, covering 11,000, 41,000 and 73,000 words

_LIST = Path(__file__).with_name("word_list") / "english.txt.gz"
_BLOCK = 4096  # bytes of the list for each entry of its index
_LONGEST_LINE = 64  # bytes


def is_word(text: str) -> bool:
    """Returns whether `text` is an English word, in any case. The list has no apostrophes, hyphens or abbreviations."""
    return rarity(text) is not None


@functools.lru_cache(4096)
def rarity(text: str) -> int | None:
    """Returns the word's SCOWL size (10 for the commonest, 35 for everyday words, at most 70), or None if unlisted."""
    if not text.isalpha():
        return None
    lines, index = _load()
    key = f"\n{text.lower()} ".encode()
    start = max(bisect.bisect(index, key) - 1, 0) * _BLOCK
    found = lines.find(key, start, start + _BLOCK + 2 * _LONGEST_LINE)
    return None if found < 0 else int(lines[found + len(key) : found + len(key) + 2])


@functools.cache
def _load() -> tuple[bytes, list[bytes]]:
    """Returns the sorted lines and each block's first word. A set would take ten times the time and memory."""
    lines = b"\n" + igzip_lib.decompress(_LIST.read_bytes(), flag=igzip_lib.DECOMP_GZIP)
    starts = [lines.find(b"\n", offset) for offset in range(0, len(lines) - _LONGEST_LINE, _BLOCK)]
    return lines, [lines[start : lines.find(b" ", start) + 1] for start in starts]
