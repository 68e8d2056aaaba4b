"""Checks a sample of each font's glyphs against the font file, and corrects the text where the PDF's map is wrong."""

import bisect
import itertools
import operator
import re
import string
from collections import defaultdict
from collections.abc import Iterable

from pdffleet.convert.characters import PRIVATE, UNNAMED
from pdffleet.convert.marks import INVISIBLE, Span
from pdffleet.convert.maths.fonts import maths_font
from pdffleet.convert.pdfium.letters import evidence, shapes
from pdffleet.convert.pdfium.letters.programs import Program, program_of
from pdffleet.convert.pdfium.letters.tex_encodings import encoding_of
from pdffleet.convert.pdfium.text.accents import GONE
from pdffleet.convert.pdfium.text.actual_text import is_replaced
from pdffleet.convert.pdfium.text.faces import Face
from pdffleet.convert.pdfium.text.glyphs import Glyphs, Shape

_CHECKED = re.compile(f"{evidence.PLAIN.pattern[:-1]}\0{PRIVATE.pattern[1:]}")
_SPELLED_OUT = re.compile("f[filt]+|t[ti]+|Th|لا|ال")  # these letters may legitimately have a ligature's ink
# If a font's text never has one of these ligatures, a map may have truncated it to a letter that the pattern finds.
_LIGATURES = {"ff": re.compile("f"), "fi": re.compile("[fi]"), "ti": re.compile("t"), "Th": re.compile("T|h(?<= h)")}
_NO_LETTER = re.compile(f"[\0{PRIVATE.pattern[1:]}")
_DIGIT, _STOP = re.compile("[0-9]"), re.compile("[,./]")
_CHECKED_IN_TEX = re.compile(f"{evidence.MISMAPPED.pattern[:-1]}{PRIVATE.pattern[1:]}")
_PART_TOP = 100  # thousandths of an em: the parts of a tall sign hang below their origins
_PART_GAP = 0.1  # points: those parts touch, unlike the same sign on two lines


def corrections(glyphs: Glyphs, spans: list[Span], has_maps: bool) -> dict[int, str]:
    """Returns the corrected text, by glyph index, for the glyphs whose text is missing or wrong.

    In a PDF without character maps, the text comes from glyph names, and only unnamed glyphs are in doubt.
    """
    fonts: defaultdict[int, list[Span]] = defaultdict(list)
    for span in spans:
        fonts[span.font].append(span)
    controls = [glyphs.setting(found.start()) for found in evidence.CONTROL.finditer(glyphs.text)] if has_maps else []
    with_controls = {setting.format.font for setting in controls if setting}
    doubted: dict[int, Program] = {}
    for font, face in {each.font: each.face for each in glyphs.formats if each.colour != INVISIBLE}.items():
        # A symbol font's name is more reliable than its file. Large signs may have the codes of spaces.
        own, is_of_tex = fonts.get(font, []), _is_of_tex(face)
        is_suspect = face.has_large_signs or font in with_controls or (is_of_tex and _has_stray_code(glyphs, own))
        is_checked = own and (is_of_tex or not face.signs) and (has_maps or _has_unnamed(glyphs, own))
        if (is_suspect or is_checked) and (program := program_of(font)):
            if is_suspect or _is_doubted(glyphs, own, program, is_of_tex):
                doubted[font] = program
    if not doubted:
        return {}
    places = defaultdict(list)
    fonts_of = {address: own.format.font for address, own in glyphs.settings.items() if own.format.font in doubted}
    owners = {each.address for each in glyphs.objects.texts if each.address in fonts_of and not is_replaced(each)}
    drawers = glyphs.owners(range(len(glyphs.text)))
    for index in itertools.compress(itertools.count(), map(owners.__contains__, drawers)):
        # A glyph that PDFium reports as a space has not been checked for visibility.
        may_be_hidden = glyphs.hidden and (index in glyphs.hidden or glyphs.text[index] == " ")
        if not may_be_hidden and not (glyphs.text[index].isspace() and glyphs.is_generated(index)):
            places[fonts_of[drawers[index]]].append(index)
    return {at: text for font, own in places.items() for at, text in _corrected(glyphs, own, doubted[font]).items()}


def _is_of_tex(face: Face) -> bool:
    font = maths_font(face.name)
    return face.has_large_signs or bool(font and (font.alphabet != "normal" or encoding_of(face.name)))


def _has_stray_code(glyphs: Glyphs, spans: list[Span]) -> bool:
    """Returns whether any comma, full stop or slash is unmapped. In TeX's italics, ◁ and ▷ have such codes."""
    stops = [found.start() for span in spans for found in _STOP.finditer(glyphs.text, span.start, span.end)]
    return bool(glyphs.count_unmapped(stops))


def _has_unnamed(glyphs: Glyphs, spans: list[Span]) -> bool:
    text = "".join([glyphs.text[span.start : span.end] for span in spans])
    if not (text.isascii() and text.isprintable()) and _NO_LETTER.search(text):
        return True
    return bool(glyphs.count_unmapped(_indexes_at(spans, map(text.rfind, set(text) - {" "}))))


def _indexes_at(spans: list[Span], offsets: Iterable[int]) -> list[int]:
    """Returns the glyph index for each offset into the spans' joined text."""
    ends = list(itertools.accumulate([span.end - span.start for span in spans]))
    return [spans[at := bisect.bisect(ends, offset)].end + offset - ends[at] for offset in offsets]


def _is_doubted(glyphs: Glyphs, spans: list[Span], program: Program, is_of_tex: bool) -> bool:
    """Returns whether a sample of the font's glyphs suggests that their text is wrong.

    The sample has each digit and lower-case letter once, and every use of a character that may stand for several
    glyphs. In a TeX maths font, it has the signs too.
    """
    parts = [glyphs.text[span.start : span.end] for span in spans]
    text, lengths = "".join(parts), [len(span.text) for span in spans]
    if max(map(operator.sub, lengths, map(len, parts))) > evidence.LONGEST_LIGATURE:
        return True  # one glyph has the text of a whole word
    characters, is_mono = set(text) - {" "}, spans[0].style.mono
    patterns = [pattern for ligature, pattern in _LIGATURES.items() if ligature not in text and not is_mono]
    patterns += [] if characters.issuperset(string.digits) else [_DIGIT]  # two digits may be mapped to one
    lasts = dict(zip(characters, _indexes_at(spans, map(text.rfind, characters)), strict=True))
    if glyphs.count_unmapped(lasts.values()):
        return True
    checked = characters.difference(string.ascii_uppercase) if "e" in characters else characters
    sample = [lasts[each] for each in (_CHECKED_IN_TEX if is_of_tex else _CHECKED).findall("".join(checked))]
    sample += _indexes_at(spans, [found.start() for pattern in patterns for found in pattern.finditer(text)])
    inks = dict(zip(glyphs.inks(sample), sample, strict=True))
    new = {ink: at for ink, at in inks.items() if ink not in program.sound and not _is_spelled_out(glyphs.text, at)}
    if new and not program.knows_letters:  # its letters can only be compared with each other
        new |= {ink: at for ink, at in inks.items() if ink in program.sound}
    if not new:
        return False
    drawn = zip([ink[0] for ink in new], glyphs.shapes(list(new.values())), strict=True)
    odd = [(reported, shape) for reported, shape in drawn if program.shape_of(reported) != shape[:3]]
    if any(evidence.differs(reported, program.meanings(shape, deeply=False).values()) for reported, shape in odd):
        return True
    if shapes.misshapen(odd) or (not is_mono and any(itertools.starmap(shapes.is_wide, odd))):
        return True
    program.sound.update(new)
    return False


def _is_spelled_out(text: str, index: int) -> bool:
    near = _SPELLED_OUT.finditer(text, index - 2, index + 2)
    return text[index] in "filtThلا" and any(found.start() <= index < found.end() for found in near)


def _corrected(glyphs: Glyphs, indexes: list[int], program: Program) -> dict[int, str]:
    """Returns one font's corrections by index. Characters with the same shape and position count as one glyph."""
    together: defaultdict[tuple[Shape, float, float], list[int]] = defaultdict(list)
    place, last = ((0, 0, 0, 0), 0.0, 0.0), 0
    for index, (shape, x, y) in zip(indexes, glyphs.shapes_and_origins(indexes), strict=True):
        is_next_part = shape[3] < _PART_TOP and shape[1] < -_PART_TOP and place[:2] == (shape, x)
        is_next_part = is_next_part and glyphs.ink(last)[1] < glyphs.ink(index)[3] + _PART_GAP
        place, last = place if is_next_part else (shape, x, y), index
        together[place].append(index)
    alike: defaultdict[tuple[str, Shape], list[int]] = defaultdict(list)
    for (shape, _, _), own in together.items():
        alike["".join(map(glyphs.text.__getitem__, own)) if own[1:] else glyphs.text[own[0]], shape].append(own[0])
    places = {}
    for (reported, shape), own in alike.items():  # in right-to-left text, PDFium forgets that a glyph is unmapped
        is_number = not reported.isascii() and ord(reported[0]) in program.meanings(shape, deeply=False)
        places[evidence.FontGlyph(reported, shape, is_number or bool(glyphs.count_unmapped(own[:1])))] = own
    face = setting.format.face if (setting := glyphs.setting(indexes[0])) else None
    texts = evidence.texts_of(places, program, glyphs.text)
    if face and _is_of_tex(face):
        texts |= evidence.texts_in_tex(places, program, encoding_of(face.name))
    texts |= shapes.texts_of({drawn: own for drawn, own in places.items() if drawn not in texts}, program, glyphs.text)
    signs = (face and face.signs) or {}  # known by the font's name
    texts = {drawn: text for drawn, text in texts.items() if text != UNNAMED or ord(drawn.reported[0]) not in signs}
    found = {first: text for drawn, text in texts.items() for first in places[drawn]}
    return found | {at: GONE for own in together.values() if own[0] in found for at in own[1:]}
