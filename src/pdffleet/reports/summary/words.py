"""The searchable text of each row, folded to ignore case and accents.

Folding happens here, since a browser would take seconds over a million lines. scripts/search.js folds a query in the
same way.
"""

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from pdffleet.reports.summary.entries import Entry
from pdffleet.reports.summary.texts.documents import SEARCHED

_ESCAPES = re.compile(r"(%[0-9a-fA-F]{2})+")
# Combining accents, and Hebrew and Arabic vowel signs.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670\u00ad]")
_PLAIN_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ", "’": "'"}
_SPECIAL_LETTERS = re.compile(f"[{''.join(_PLAIN_LETTERS)}]")


def of(entries: Sequence[Entry]) -> dict[str, object]:
    fields = ((one.url, one.file_name, one.title, one.snippet, *one.kept) for one in entries)
    texts = [folded("\n".join(filter(None, values))) for values in fields]
    return {"lines": [entry.line for entry in entries], "texts": texts, "keys": list(map(_text_key, entries))}


def _text_key(entry: Entry) -> int:
    """Returns the key of the line's own text, or else minus that of another line's text of the same PDF, or 0."""
    for made in () if entry.cause else entry.made:
        if made.operation in SEARCHED:
            return made.text_key if made.operation == entry.operation else -made.text_key
    return 0


def folded(text: str) -> str:
    if "%" in text:
        text = _ESCAPES.sub(_unescaped, text)
    if text.isascii():
        return text.lower()
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).lower())
    return text if text.isascii() else _SPECIAL_LETTERS.sub(lambda letter: _PLAIN_LETTERS[letter[0]], text)


def _unescaped(escapes: re.Match[str]) -> str:
    octets = unquote_to_bytes(escapes[0])
    try:
        return octets.decode()
    except UnicodeDecodeError:
        return octets.decode("latin-1")  # as older servers escape it
