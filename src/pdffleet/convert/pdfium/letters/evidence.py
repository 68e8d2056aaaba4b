"""Decides whether to believe a PDF's character map or its font file, where they differ. Either may be wrong."""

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

# Fonts often put other letters at the codes of accented ones, so the font file is trusted only for these.
PLAIN = re.compile("[0-9A-Za-zΑ-ωА-яא-תء-غف-ي]")
_WITHOUT_DOTS = str.maketrans("تثنيىجخذزشضظغقة", "بببببححدرسصطعفه")  # a font may draw the dots separately
MISMAPPED = re.compile("[\0-\u02ff♣♢♡♠]")  # what a faulty map gives for the signs of formulas
CONTROL = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f]")  # a map that gives a control character is only repeating the code
LONGEST_LIGATURE = 4  # characters
_EMPTY_TOPS = 0, 1, 1000  # that PDFium gives a glyph with no ink


class FontGlyph(NamedTuple):
    """A distinct glyph of a font, regardless of where it appears on the page."""

    reported: str  # the text that PDFium gives for it
    shape: Shape
    is_unmapped: bool


def differs(reported: str, meanings: Iterable[str]) -> bool:
    """Returns whether the font gives meanings for a glyph, and none of them matches the text that PDFium reports."""
    known = {_bare(meaning) for meaning in meanings if meaning not in ("", UNNAMED)}
    return bool(known) and known.isdisjoint([_bare(reported), _bare(reported)[::-1]])


def texts_of(places: dict[FontGlyph, list[int]], program: Program, page: str) -> dict[FontGlyph, str]:
    """Returns the corrected text for each glyph of one font whose text from PDFium is wrong."""
    meanings = {drawn: program.meanings(drawn.shape) for drawn in places}
    scripts = Counter(script_of(_bare(each)[0]) for own in meanings.values() for each in own.values() if each.isalpha())
    script = max(scripts, key=scripts.__getitem__, default="")
    lacking: dict[FontGlyph, str] = {}
    disputed: dict[FontGlyph, str] = {}
    for drawn, own in meanings.items():
        is_doubted = any(own.values()) if drawn.is_unmapped else differs(drawn.reported, own.values())
        if not is_doubted or CLUSTERED.search("".join(own.values())):  # such letters are drawn out of order
            continue
        text = _only(drawn, own.values(), script)
        if (
            drawn.is_unmapped
            or drawn.reported == "\0"
            or PRIVATE.match(drawn.reported)
            or CONTROL.match(drawn.reported)
        ):
            text = next(filter(None, map(own.get, program.glyphs_for(drawn.reported[0]))), text)
            is_kept = text == UNNAMED and (PRIVATE.match(drawn.reported) or program.is_named_after(drawn.reported, own))
            if not is_kept and (program.is_embedded or (text.isalnum() and drawn.reported != "\0")):
                lacking[drawn] = text
        elif drawn.reported.isalpha() and (text == LOST or (text.isalpha() and _bare(drawn.reported) in _bare(text))):
            lacking[drawn] = text  # a ligature whose text was truncated
        elif (
            program.is_embedded and len(drawn.reported) > LONGEST_LIGATURE and _bare(text) in set(_bare(drawn.reported))
        ):
            lacking[drawn] = text  # the map gave this glyph a whole word's text, and the others none
        else:
            disputed[drawn] = text
    agreed = [drawn for drawn, own in meanings.items() if any(own.values()) and drawn not in lacking | disputed]
    swapped = {drawn: text for drawn, text in disputed.items() if _is_swap(drawn.reported, text)}
    are_digits = all(drawn.reported.isdigit() and not text.isalpha() for drawn, text in disputed.items())
    # An invented font table has Latin letters, so a table with other letters is believed.
    is_foreign = 2 * sum(text.isalpha() and not text.isascii() for text in swapped.values()) > len(disputed)
    if program.is_embedded and disputed and (is_foreign or _reads_better(places, lacking, lacking | disputed, page)):
        lacking |= disputed
    elif are_digits or sum(drawn.reported.isalnum() for drawn in agreed) > len(disputed):
        lacking |= swapped
    wrong = {letter for drawn in swapped if drawn in lacking for letter in drawn.reported}
    unproven = [
        drawn for drawn, own in meanings.items() if wrong.intersection(drawn.reported) and not any(own.values())
    ]
    lacking |= {drawn: drawn.reported + DOUBTED for drawn in unproven}
    return lacking | _unexplained(places, lacking, agreed) if program.is_embedded else lacking


def texts_in_tex(glyphs: Collection[FontGlyph], program: Program, encoding: dict[str, str]) -> dict[FontGlyph, str]:
    """Returns the corrected text for each glyph of a TeX maths font whose text from PDFium is wrong.

    Glyph names outrank a map that gives a Latin character: some versions of Ghostscript write Ã for sigma.
    """
    texts = {}
    for drawn in glyphs:
        meanings = set(program.meanings(drawn.shape).values()) - {"", UNNAMED}
        coded = encoding.get(drawn.reported)
        if drawn.reported == "\0" and len(meanings) > 1:  # PDFium gives this for the codes 0 and 2 alike
            texts[drawn] = LOST
        elif coded and drawn.is_unmapped and (not meanings or coded in meanings):
            texts[drawn] = coded
        elif MISMAPPED.fullmatch(drawn.reported) and not drawn.is_unmapped and differs(drawn.reported, meanings):
            # Mirror images, such as ≤ and ≥, have one shape. Their codes or the wrong characters' order decide.
            alike = sorted([other.reported for other in glyphs if other.shape == drawn.shape])
            ranked = [sorted(meanings)[alike.index(drawn.reported)]] if len(alike) == len(meanings) else []
            texts[drawn] = coded if coded in meanings else [*ranked, _only(drawn, meanings, "GREEK")][0]
    return texts


def _unexplained(
    glyphs: Collection[FontGlyph], known: dict[FontGlyph, str], agreed: list[FontGlyph]
) -> dict[FontGlyph, str]:
    """Marks the remaining unmapped glyphs of a mostly known font as lost, or their numbers would pass for letters."""
    rest = [drawn for drawn in glyphs if drawn.is_unmapped and drawn not in known and drawn not in agreed]
    if 2 * len(rest) >= len(glyphs):
        return {}
    rest = [drawn for drawn in rest if not ligatures.MAY_LACK_ONE.match(drawn.reported)]
    lost = UNNAMED if 2 * sum(known.get(drawn, drawn.reported).isalnum() for drawn in glyphs) > len(glyphs) else LOST
    blanks = [drawn for drawn in rest if drawn.shape[:2] == (0, 0) and drawn.shape[3] in _EMPTY_TOPS]
    return dict.fromkeys(rest, lost) | {drawn: " " if drawn.shape[2] else GONE for drawn in blanks}


def _only(drawn: FontGlyph, meanings: Iterable[str], script: str) -> str:
    """Returns the one meaning that fits, or a placeholder. Glyphs with the same box may be different letters."""
    texts = {_bare(each): each for each in sorted(meanings, reverse=True) if each}
    if len(texts) > 1 and all(len(bare) > 1 for bare in texts):  # fi and fl, which the word list may tell apart
        fitting = [each for bare, each in texts.items() if drawn.reported in bare and not drawn.is_unmapped]
        return fitting[0] if len(fitting) == 1 else LOST
    if [unicodedata.category(bare[0]) for bare in sorted(texts)] == ["Ps", "Pe"] and drawn.is_unmapped:
        return sorted(texts)[ord(drawn.reported[0]) % 2]  # in TeX's fonts, an opening bracket has an even number
    if len(texts) > 1:
        texts = {bare: each for bare, each in texts.items() if script_of(bare[0]) in (script, "DIGIT")}
    return texts.popitem()[1] if len(texts) == 1 else UNNAMED


def _is_swap(reported: str, text: str) -> bool:
    """Returns whether the map and the font give two different plain letters or digits for a glyph."""
    text = unicodedata.normalize("NFKC", text)
    if (
        len(reported) not in (1, len(text))
        or not (PLAIN.match(text) or text == UNNAMED)
        or _bare(text) in _bare(reported)
    ):
        return False
    if reported.isdigit() and text.isdigit():
        return unicodedata.digit(reported[0]) != unicodedata.digit(text[0])
    if text == UNNAMED:
        return bool(PLAIN.match(reported))
    return reported.isascii() or (bool(PLAIN.match(reported)) and script_of(reported[0]) == script_of(text[0]))


def _reads_better(
    places: dict[FontGlyph, list[int]], one: dict[FontGlyph, str], other: dict[FontGlyph, str], page: str
) -> bool:
    """Returns whether the font's words are nonsense with the corrections `one`, but real language with `other`."""

    def words(texts: dict[FontGlyph, str]) -> list[str]:
        letters = {at: texts.get(drawn, drawn.reported) for drawn, own in places.items() for at in own}
        extent = range(min(letters), max(letters) + 1)
        text = "".join([letters.get(at, "" if page[at].isalpha() else " ") for at in extent])
        return unicodedata.normalize("NFKC", text).split()

    before, after = words(one), words(other)
    known = [sum(len(word) > 3 and english.is_word(word) for word in each) for each in (before, after)]
    is_repaired = plausibility.is_garbled(before, False) and 2 * sum(map(str.isalpha, after)) > len(after)
    return (known[1] > 2 * known[0] + 1 or is_repaired) and not plausibility.is_garbled(after, False)


@functools.lru_cache(4096)
def _bare(text: str) -> str:
    """Returns the text without what a map may legitimately omit or add: case, accents, dots and letter forms."""
    letters = [each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)]
    return "".join(letters or text).casefold().translate(_WITHOUT_DOTS)
