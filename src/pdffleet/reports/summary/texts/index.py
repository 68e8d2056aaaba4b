"""A segment's inverted index of word positions. scripts/index.js reads it, and splits a query in the same way."""

import collections
import functools
import itertools
import re
import sys
import unicodedata
from array import array
from base64 import b64encode
from collections.abc import Iterator

from isal import isal_zlib

from pdffleet.reports.summary.words import folded

_FILE_POSITIONS = 30_000  # a file is closed at this size, so that a search loads little besides its own words
_POSITIONS_A_WORD = 3  # what a word's spelling counts towards that size
_ASCII = bytes(ord(letter.lower()) if letter.isalnum() else ord(" ") for letter in map(chr, range(128)))
_FOLD_ASCII = _ASCII + bytes(range(128, 256))
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][\x80-\xff ]*")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han are written without spaces, so each character counts as a word.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3005-\u312f\u3400-\u9fff\U00020000-\U0003ffff]")
_RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"  # mostly the marks of footnotes, which would break a phrase


class _Spellings(dict[int, str]):
    """A cache of each character's normalised form in the index."""

    def __missing__(self, code: int) -> str:
        self[code] = " " if chr(code) in _RAISED_DIGITS + "™" else "".join(map(_spelled, folded(chr(code))))
        return self[code]


def _spelled(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] not in "LMN":
        return "" if category == "Cf" else " "
    return f" {character} " if _UNSPACED.match(character) else character


_SPELLINGS = _Spellings()


def words_in(text: bytes) -> list[bytes]:
    """Returns the words without case, accents and punctuation. Most text is ASCII, which is fastest as bytes."""
    text = text.translate(_FOLD_ASCII)
    if not text.isascii():
        text = _BEYOND_ASCII.sub(lambda run: run[0].decode(errors="replace").translate(_SPELLINGS).encode(), text)
    return text.split()


def packed(content: bytes) -> str:
    return b64encode(isal_zlib.compress(content, 1)).decode()


class Index:
    def __init__(self) -> None:
        self.size = 0  # the position of the next word
        self._positions = collections.defaultdict[bytes, "array[int]"](functools.partial(array, "I"))

    def add(self, text: bytes) -> None:
        words = words_in(text)
        lists = map(self._positions.__getitem__, words)
        collections.deque(map(array.append, lists, itertools.count(self.size)), maxlen=0)  # a loop that runs in C
        self.size += len(words)

    def end_document(self) -> None:
        """Leaves a gap, so that no phrase runs on into the next document."""
        self.size += 1

    def files(self) -> Iterator[tuple[str, str, str]]:
        """Yields the index files, sorted by word: each file's first word, packed words and packed numbers."""
        words: list[bytes] = []
        size = 0
        for word in sorted(self._positions):
            length = len(self._positions[word]) + _POSITIONS_A_WORD
            if words and size + length > _FILE_POSITIONS:
                yield self._file(words)
                words, size = [], 0
            words.append(word)
            size += length
        if words:
            yield self._file(words)

    def _file(self, words: list[bytes]) -> tuple[str, str, str]:
        """Returns one index file. Its numbers are each word's count, followed by each word's positions."""
        lists = [self._positions[word] for word in words]
        numbers = array("I", map(len, lists))
        numbers.frombytes(b"".join(lists))
        return words[0].decode("latin-1"), packed(b" ".join(words)), packed(_compressible(numbers))


def _compressible(numbers: "array[int]") -> bytes:
    """XORs each number with the one before, which clears its high bytes, and then puts like bytes together."""
    if sys.byteorder == "big":
        numbers.byteswap()
    whole = int.from_bytes(numbers, "little")
    changes = (whole ^ whole << 32).to_bytes(4 * len(numbers) + 4, "little")
    return b"".join([changes[plane:-4:4] for plane in range(4)])
