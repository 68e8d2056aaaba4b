"""Whether to believe a PDF's map or its font's file, where they differ. Either may be wrong."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pdffleet.convert import english
from pdffleet.convert.characters import CLUSTERED, DOUBTED, LOST, PRIVATE, UNNAMED, script_of
from pdffleet.convert.legibility import ligatures, plausibility
from pdffleet.convert.pdfium.letters.programs import Program
from pdffleet.convert.pdfium.text.accents import GONE
from pdffleet.convert.pdfium.text.glyphs import Shape

# Fonts often put other letters in the places of accented ones, so only these are taken at the font's word.
PLAIN = re.compile("[0-9A-Za-zΑ-ωА-яא-תء-غف-ي]")
_WITHOUT_DOTS = str.maketrans("تثنيىجخذزشضظغقة", "بببببححدرسصطعفه")  # which a font may draw apart
MISMAPPED = re.compile("[\0-\u02ff♣♢♡♠]")  # what a faulty map gives for the signs of formulas
CONTROL = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f]")  # a map that gives one of these only repeats the code
LONGEST_LIGATURE = 4  # characters
_EMPTY_TOPS = 0, 1, 1000  # that PDFium gives a glyph with no ink


class Drawn(NamedTuple):
    """A glyph of a font, wherever it stands."""

    said: str  # by PDFium
    shape: Shape
    is_unmapped: bool


def differs(said: str, meanings: Iterable[str]) -> bool:
    """Tells whether the font knows what a glyph may mean, and none of that is what the PDF says."""
    known = {_bare(meaning) for meaning in meanings if meaning not in ("", UNNAMED)}
    return bool(known) and known.isdisjoint([_bare(said), _bare(said)[::-1]])


def texts_of(places: dict[Drawn, list[int]], program: Program, page: str) -> dict[Drawn, str]:
    """Returns the right text of those glyphs of one font for which PDFium's is wrong."""
    meanings = {drawn: program.meanings(drawn.shape) for drawn in places}
    scripts = Counter(script_of(_bare(each)[0]) for own in meanings.values() for each in own.values() if each.isalpha())
    script = max(scripts, key=scripts.__getitem__, default="")
    lacking: dict[Drawn, str] = {}
    disputed: dict[Drawn, str] = {}
    for drawn, own in meanings.items():
        is_doubted = any(own.values()) if drawn.is_unmapped else differs(drawn.said, own.values())
        if not is_doubted or CLUSTERED.search("".join(own.values())):  # such letters are drawn out of order
            continue
        text = _only(drawn, own.values(), script)
        if drawn.is_unmapped or drawn.said == "\0" or PRIVATE.match(drawn.said) or CONTROL.match(drawn.said):
            text = next(filter(None, map(own.get, program.glyphs_for(drawn.said[0]))), text)
            is_kept = text == UNNAMED and (PRIVATE.match(drawn.said) or program.is_named_after(drawn.said, own))
            if not is_kept and (program.is_embedded or (text.isalnum() and drawn.said != "\0")):
                lacking[drawn] = text
        elif drawn.said.isalpha() and (text == LOST or (text.isalpha() and _bare(drawn.said) in _bare(text))):
            lacking[drawn] = text  # a ligature that was cut short
        elif program.is_embedded and len(drawn.said) > LONGEST_LIGATURE and _bare(text) in set(_bare(drawn.said)):
            lacking[drawn] = text  # it was given the text of a whole word, and the other glyphs none
        else:
            disputed[drawn] = text
    agreed = [drawn for drawn, own in meanings.items() if any(own.values()) and drawn not in lacking | disputed]
    swapped = {drawn: text for drawn, text in disputed.items() if _is_swap(drawn.said, text)}
    are_digits = all(drawn.said.isdigit() and not text.isalpha() for drawn, text in disputed.items())
    # A table that is made up has Latin letters, so one with other letters is believed.
    is_foreign = 2 * sum(text.isalpha() and not text.isascii() for text in swapped.values()) > len(disputed)
    if program.is_embedded and disputed and (is_foreign or _reads_better(places, lacking, lacking | disputed, page)):
        lacking |= disputed
    elif are_digits or sum(drawn.said.isalnum() for drawn in agreed) > len(disputed):
        lacking |= swapped
    wrong = {letter for drawn in swapped if drawn in lacking for letter in drawn.said}  # perhaps in other forms too
    unproven = [drawn for drawn, own in meanings.items() if wrong.intersection(drawn.said) and not any(own.values())]
    lacking |= {drawn: drawn.said + DOUBTED for drawn in unproven}
    return lacking | _unexplained(places, lacking, agreed) if program.is_embedded else lacking


def texts_in_tex(glyphs: Collection[Drawn], program: Program, encoding: dict[str, str]) -> dict[Drawn, str]:
    """Returns the right text of those glyphs of one of TeX's fonts for formulas for which PDFium's is wrong.

    Their names count for more than a map that gives a Latin character: some versions of Ghostscript write Ã for sigma.
    """
    texts = {}
    for drawn in glyphs:
        meanings = set(program.meanings(drawn.shape).values()) - {"", UNNAMED}
        coded = encoding.get(drawn.said)
        if drawn.said == "\0" and len(meanings) > 1:  # PDFium gives this for the codes 0 and 2 alike
            texts[drawn] = LOST
        elif coded and drawn.is_unmapped and (not meanings or coded in meanings):
            texts[drawn] = coded
        elif MISMAPPED.fullmatch(drawn.said) and not drawn.is_unmapped and differs(drawn.said, meanings):
            # Mirror images, such as ≤ and ≥, have one shape. Their codes or the order of the wrong characters tell.
            alike = sorted([other.said for other in glyphs if other.shape == drawn.shape])
            ranked = [sorted(meanings)[alike.index(drawn.said)]] if len(alike) == len(meanings) else []
            texts[drawn] = coded if coded in meanings else [*ranked, _only(drawn, meanings, "GREEK")][0]
    return texts


def _unexplained(glyphs: Collection[Drawn], known: dict[Drawn, str], agreed: list[Drawn]) -> dict[Drawn, str]:
    """Among glyphs that are mostly known, the number of another would pass for a letter."""
    rest = [drawn for drawn in glyphs if drawn.is_unmapped and drawn not in known and drawn not in agreed]
    if 2 * len(rest) >= len(glyphs):
        return {}
    rest = [drawn for drawn in rest if not ligatures.MAY_LACK_ONE.match(drawn.said)]
    lost = UNNAMED if 2 * sum(known.get(drawn, drawn.said).isalnum() for drawn in glyphs) > len(glyphs) else LOST
    blanks = [drawn for drawn in rest if drawn.shape[:2] == (0, 0) and drawn.shape[3] in _EMPTY_TOPS]
    return dict.fromkeys(rest, lost) | {drawn: " " if drawn.shape[2] else GONE for drawn in blanks}


def _only(drawn: Drawn, meanings: Iterable[str], script: str) -> str:
    """Glyphs with the same box may be look-alikes from several scripts, or different letters."""
    texts = {_bare(each): each for each in sorted(meanings, reverse=True) if each}
    if len(texts) > 1 and all(len(bare) > 1 for bare in texts):  # fi and fl, which the word list may tell apart
        fitting = [each for bare, each in texts.items() if drawn.said in bare and not drawn.is_unmapped]
        return fitting[0] if len(fitting) == 1 else LOST
    if [unicodedata.category(bare[0]) for bare in sorted(texts)] == ["Ps", "Pe"] and drawn.is_unmapped:
        return sorted(texts)[ord(drawn.said[0]) % 2]  # in TeX's fonts, an opening bracket has an even number
    if len(texts) > 1:
        texts = {bare: each for bare, each in texts.items() if script_of(bare[0]) in (script, "DIGIT")}
    return texts.popitem()[1] if len(texts) == 1 else UNNAMED


def _is_swap(said: str, text: str) -> bool:
    text = unicodedata.normalize("NFKC", text)
    if len(said) not in (1, len(text)) or not (PLAIN.match(text) or text == UNNAMED) or _bare(text) in _bare(said):
        return False
    if said.isdigit() and text.isdigit():
        return unicodedata.digit(said[0]) != unicodedata.digit(text[0])
    if text == UNNAMED:
        return bool(PLAIN.match(said))
    return said.isascii() or (bool(PLAIN.match(said)) and script_of(said[0]) == script_of(text[0]))


def _reads_better(places: dict[Drawn, list[int]], one: dict[Drawn, str], other: dict[Drawn, str], page: str) -> bool:
    """Tells whether the font's words are nonsense with the one set of corrections, and language with the other."""

    def words(texts: dict[Drawn, str]) -> list[str]:
        letters = {at: texts.get(drawn, drawn.said) for drawn, own in places.items() for at in own}
        extent = range(min(letters), max(letters) + 1)
        text = "".join([letters.get(at, "" if page[at].isalpha() else " ") for at in extent])
        return unicodedata.normalize("NFKC", text).split()

    before, after = words(one), words(other)
    known = [sum(len(word) > 3 and english.is_word(word) for word in each) for each in (before, after)]
    is_mended = plausibility.is_garbled(before, False) and 2 * sum(map(str.isalpha, after)) > len(after)
    return (known[1] > 2 * known[0] + 1 or is_mended) and not plausibility.is_garbled(after, False)


@functools.lru_cache(4096)
def _bare(text: str) -> str:
    """Without what a map may rightly leave out or add: case, accents, dots and the forms of letters."""
    letters = [each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)]
    return "".join(letters or text).casefold().translate(_WITHOUT_DOTS)
