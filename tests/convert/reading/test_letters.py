"""Letters and spaces come out as the page shows them, whatever its fonts' maps say, or else the page is flagged."""

import io
import math
import random
import string

import pikepdf
import pytest
from fontTools import agl
from fontTools.feaLib.builder import addOpenTypeFeaturesFromString
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from pdffleet.convert.legibility.plausibility import is_garbled
from pdffleet.convert.pdfium.letters.names import meaning_of
from pdffleet.model.content.plain_text import text_of_blocks
from support.documents import pdfs
from support.documents.layout import page_of
from support.documents.pdfs import lines, pdf, text

SENTENCE = "The office staff found a difference of 2,369 tons when the first vessel was examined"
LIGATURES = {"ffi": "f_f_i", "ff": "f_f", "fi": "f_i", "Th": "T_h"}
ARABIC = (
    "وعليه فإن الحكومة المصرية تضع صوب أعينها خلال المرحلة المقبلة تكليف السيد رئيس الجمهورية لها بالعمل على تحقيق "
    "عدد من الأهداف على رأسها وضع ملف بناء الإنسان على رأس قائمة الأولويات خاصة في مجالات الصحة والتعليم"
)
PERSIAN = (
    "کمیته بندر صبح یک روز بارانی تشکیل جلسه داد تا برنامه لایروبی را بررسی کند و اعضا پذیرفتند که کانال شمالی باید "
    "پیش از طوفان های پاییزی پاکسازی شود زیرا کشتی های بزرگ نمی توانند هنگام جزر وارد شوند"
)


def read(data):
    page = page_of(data)
    return text_of_blocks(page.blocks, "\n"), page.warnings


def glyphs_of(words):
    """The text of each glyph, with ligatures."""
    while words:
        yield (glyph := next((each for each in LIGATURES if words.startswith(each)), words[0]))
        words = words[len(glyph) :]


def font_file(texts, names, has_names, has_cmap, features, width=330):
    """Each glyph is a block of its own size, with a stem where its letter has one."""
    outlines, metrics = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": (500, 0)}
    for number, (each, name) in enumerate(zip(texts, names, strict=True)):
        pen, right = TTGlyphPen(None), width * len(each) + number
        bottom, top = -200 if each in "gpqy" else 0, 500 if each in "acegmnopqrsuvwxyz" else 700
        bottom, top = {"integraldisplay": (-1000, 0), "Aring": (-2000, 40)}.get(name, (bottom, top))
        if each != " ":
            pen.moveTo((20, bottom))
            for point in ((20, top), (right, top), (right, bottom)):
                pen.lineTo(point)
            pen.closePath()
        outlines[name], metrics[name] = pen.glyph(), (400 * len(each), 20)
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(outlines))
    builder.setupCharacterMap({ord(each): name for each, name in zip(texts, names, strict=True) if len(each) == 1})
    builder.setupGlyf(outlines)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupPost(keepGlyphNames=has_names)
    if features:
        addOpenTypeFeaturesFromString(builder.font, features)
    if not has_cmap:
        del builder.font["cmap"]
    builder.save(file := io.BytesIO())
    return file.getvalue()


def typeset(
    words,
    mapped=lambda each: each,
    names=LIGATURES,
    knows=("names",),
    features="",
    over="",
    width=330,
    matrix="1 0 0 1",
):
    """In an embedded font. `mapped` gives what its map says for a glyph's text, or None to leave that out."""
    drawn = list(glyphs_of(words))
    texts = sorted(set(drawn))
    own_names = [names.get(each) or agl.UV2AGL.get(ord(each), f"uni{ord(each):04X}") for each in texts]
    program = font_file(texts, own_names, "names" in knows, "cmap" in knows, features, width)
    said = {number: mapped(each) for number, each in enumerate(texts, 1)}
    pairs = [f"<{number:04x}> <{each.encode('utf-16-be').hex()}>" for number, each in said.items() if each]
    table = (
        f"1 begincodespacerange <0000> <ffff> endcodespacerange {len(pairs)} beginbfchar {' '.join(pairs)} endbfchar"
    )
    font = (
        "/U << /Type /Font /Subtype /Type0 /BaseFont /Body /Encoding /Identity-H /ToUnicode 3 0 R /DescendantFonts [<< "
        "/Subtype /CIDFontType2 /BaseFont /Body /CIDToGIDMap /Identity /FontDescriptor << /Flags 4 /FontFile2 4 0 R >> "
        f"/W [1 [{' '.join(str(400 * len(each)) for each in texts)}]] >>] >>"
    )
    codes = "".join(f"{texts.index(each) + 1:04x}" for each in drawn)
    objects = [pdfs.stream(table), pdfs.stream(program.hex() + ">", "/Filter /ASCIIHexDecode")]
    return pdf(f"BT /U 10 Tf {matrix} 72 700 Tm <{codes}> Tj ET {over}", fonts=font, objects=objects)


def swapping(one, other):
    return lambda each: each.translate(str.maketrans(one, other))


FAULTS = {
    "none": lambda each: each,
    "no map": lambda each: None,
    "some letters left out": lambda each: None if each in "e3" else each,
    "ligatures cut to their first letters": lambda each: each[0],
    "ligatures cut to their last letters": lambda each: each[-1],
    "two letters swapped": swapping("ae", "ea"),
    "two digits swapped": swapping("69", "96"),
    "two digits given as one": swapping("3", "2"),
    "all letters shifted": swapping(string.ascii_lowercase, string.ascii_lowercase[7:] + string.ascii_lowercase[:7]),
    "private characters": lambda each: chr(0xE000 + ord(each[-1])) if each in ("s", "2", "ff") else each,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_names_of_glyphs_mend_a_map(fault):
    assert read(typeset(SENTENCE, FAULTS[fault])) == (SENTENCE, [])


@pytest.mark.parametrize("fault", FAULTS)
def test_the_tables_of_a_font_mend_a_map(fault):
    words = SENTENCE + " by Tom in a hurry"
    features = "feature liga { sub f f i by f_f_i; sub f f by f_f; sub f i by f_i; sub T h by T_h; } liga;"
    assert read(typeset(words, FAULTS[fault], knows=["cmap"], features=features)) == (words, [])


def test_a_font_that_was_sound_in_one_file_is_checked_again_in_the_next():
    assert [read(typeset(SENTENCE, FAULTS[each]))[0] for each in ("none", "two digits swapped")] == [SENTENCE] * 2


def test_a_map_is_mended_in_an_encrypted_file():
    with pikepdf.open(io.BytesIO(typeset(SENTENCE, FAULTS["two digits swapped"]))) as opened:
        opened.save(locked := io.BytesIO(), encryption=pikepdf.Encryption(owner="harbour", user=""))
    assert read(locked.getvalue()) == (SENTENCE, [])


def test_mending_brings_back_no_hidden_letter():
    said, _ = read(typeset("paid to secret agents", FAULTS["no map"], over="103 695 26 16 re f"))
    assert said == "paid to [redacted] agents"


def test_digits_are_mended_in_a_font_that_is_not_embedded():
    data = pdfs.mapped(text("Paid 1,750 in May", font="U"), {"1": "7", "7": "1"})
    assert read(data) == ("Paid 1,750 in May", [])


def test_a_right_map_is_believed_where_the_names_are_made_up():
    names = dict(zip(sorted(set(glyphs_of(SENTENCE))), string.ascii_letters[::-1], strict=False))
    assert read(typeset(SENTENCE, names=names)) == (SENTENCE, [])


@pytest.mark.parametrize("fault", ["ligatures cut to their first letters", "ligatures cut to their last letters"])
def test_ligatures_with_no_names_are_told_by_their_width(fault):
    words = SENTENCE.removeprefix("The ")
    assert read(typeset(words, FAULTS[fault], knows=[])) == (words, [])


@pytest.mark.parametrize("fault", [swapping("et", "te"), FAULTS["some letters left out"], FAULTS["private characters"]])
def test_a_map_that_cannot_be_mended_is_flagged(fault):
    assert read(typeset(SENTENCE, fault, knows=[]))[1] == ["garbled_text"]


def test_a_glyph_that_has_the_text_of_its_whole_word_does_not_repeat_the_others():
    assert read(typeset("brown", {"b": "brown"}.get)) == ("brown", [])


def test_arabic_letters_are_mended():
    words = "تضع صوب أعينها خلال المرحلة"
    assert read(typeset(words[::-1], swapping("بعل", "ويع"), knows=["cmap"])) == (words, [])


@pytest.mark.parametrize("words", [ARABIC, PERSIAN])
def test_arabic_script_is_garbled_only_when_shuffled(words):
    letters = sorted(set(words) - {" "})
    assert not is_garbled(words.split(), False)
    shuffles = ["".join(random.Random(seed).sample(letters, len(letters))) for seed in range(50)]
    assert sum(is_garbled(swapping("".join(letters), each)(words).split(), False) for each in shuffles) >= 40


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("f_f_i", "ffi"), ("uni0041", "A"), ("a.sc", "a"), ("one.oldstyle", "1"), ("Asmall", "a"), ("nequal", "≠"),
        ("nelement", "∉"), ("parenleftBigg", "("), ("summationdisplay", "∑"), ("Rbbb", "ℝ"), ("Acal", "𝒜"),
        ("bracelefttp", "⎧"), ("g17", ""), ("uniE234", ""),
    ],
)  # fmt: skip
def test_what_a_glyph_name_means(name, meaning):
    assert meaning_of(name) == meaning


def test_the_signs_of_tex_are_known_by_their_names():
    data = typeset("x ≠ y and x ↦→ z", lambda each: None if each in "≠↦" else each, {"≠": "nequal", "↦": "mapsto"})
    assert read(data) == ("x ≠ y and x ↦ z", [])


def test_a_private_character_is_a_bullet_or_is_flagged():
    private = {"#": "\ue123"}
    assert read(pdfs.mapped(lines(["# Ropes", "# Sails"], font="U"), private)) == ("• Ropes\n• Sails", [])
    assert read(pdfs.mapped(text("#40 a day", font="U"), private))[1] == ["garbled_text"]
    assert read(pdfs.mapped(text("It costs # 40 a day", font="U"), private))[1] == ["garbled_text"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[(Long)-170(warm)-105(Summer)-105(days)] TJ", "Long warm Summer days"),
        ("[(wholesome)-100(warm)-100(summer)-100(meadows)] TJ", "wholesome warm summer meadows"),
        ("[(Long)-170(W)40(a)-30(ves)] TJ", "Long Waves"),
        ("(warm) Tj 24.4 0 Td ( ) Tj 1.4 0 Td (meadows) Tj", "warm meadows"),
    ],
)
def test_narrow_spaces_are_kept(content, expected):
    assert read(pdf(f"BT /F 10 Tf 72 700 Td {content} ET")) == (expected, [])


def korean(rows):
    """The rows are of one width, whether or not they end in a space."""
    font = (
        "/Subtype /CIDFontType2 /BaseFont /Body /CIDSystemInfo << /Registry (Adobe) /Ordering (Korea1) >> /W [1 [300]]"
    )
    entries = f"/Subtype /Type0 /BaseFont /Body /Encoding /UniKS-UCS2-H /DescendantFonts [<< {font} >>]"
    widths = [sum(3 if each == " " else 10 for each in row.strip()) for row in rows]
    scales = [100 * widths[0] / width for width in widths[:-1]] + [100]
    content = " ".join(
        f"{scale:.1f} Tz <{row.encode('utf-16-be').hex()}> Tj 0 -14 Td" for row, scale in zip(rows, scales, strict=True)
    )
    return read(pdf(f"BT /U 10 Tf 72 700 Td {content} ET", fonts=f"/U << /Type /Font {entries} >>"))[0]


def test_a_korean_line_that_ends_with_no_space_has_broken_a_word():
    rows = [
        "오늘 아침 기준으로 현재 국내의 확",
        "진자는 크게 늘어난 것으로 보이며 ",
        "정부는 새로운 대책을 서둘러 마련",
        "하였다.",
    ]
    assert korean(rows) == "".join(rows)


def test_korean_lines_that_wrap_only_at_spaces_keep_them():
    rows = [
        "오늘 아침 기준으로 현재 국내에서",
        "환자가 크게 늘어난 것으로 보이며",
        "정부는 새로운 대책을 서둘러 마련해",
        "발표했다.",
    ]
    assert korean(rows) == " ".join(rows)


def test_korean_words_are_joined_by_their_spelling_where_no_space_is_drawn():
    rows = [
        "오늘 아침 기준으로 현재 국내 환자",
        "는 크게 늘어난 것으로 보이고 있으며",
        "정부는 새로운 대책을 곧 마련하였",
        "습니다.",
    ]
    assert korean(rows) == f"{rows[0]}{rows[1]} {rows[2]}{rows[3]}"


def test_a_wide_letter_is_no_ligature_for_the_sake_of_one_word():
    assert read(typeset("see def fontsize", knows=[], width=440)) == ("see def fontsize", [])


@pytest.mark.parametrize("degrees", [10, 30, 45, 60])
def test_the_letters_of_a_turned_line_are_not_judged_by_their_boxes(degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    data = typeset("git gitted lotier", knows=[], matrix=f"{cos:.4f} {sin:.4f} {-sin:.4f} {cos:.4f}")
    assert read(data) == ("git gitted lotier", [])


@pytest.mark.parametrize(("knows", "fault"), [([], "none"), (["names"], "two digits swapped")])
def test_a_slant_does_not_hide_the_shapes_of_letters(knows, fault):
    words = "git let sot 69 tons"
    assert read(typeset(words, FAULTS[fault], knows=knows, matrix="1 0 .3 1")) == (words, [])


def named(content, names, metrics=""):
    """In a simple font with no map, whose glyphs have these names at the codes of these characters."""
    program = font_file(list(names), list(names.values()), True, False, "")
    widths = "500 " * 127 + "250"
    differences = " ".join(f"{ord(code)} /{name}" for code, name in names.items())
    font = (
        f"/U << /Type /Font /Subtype /Type1 /BaseFont /Signs /FirstChar 0 /Widths [{widths}] "
        f"/Encoding << /Differences [{differences}] >> "
        f"/FontDescriptor << /Flags 4 {metrics} /FontFile2 3 0 R >> >>"
    )
    objects = [pdfs.stream(program.hex() + ">", "/Filter /ASCIIHexDecode")]
    return pdf(f"BT /F 10 Tf 72 700 Td {content} ET", fonts=font, objects=objects)


@pytest.mark.parametrize(
    ("code", "name", "sign", "warnings"),
    [
        ("+", "plusmath", "+", []),
        ("*", "asteriskcentered", "*", []),
        ("9", "axisshort", "−", []),
        ("9", "harbourmark", "\ufffd", ["garbled_text"]),
    ],
)
def test_a_sign_with_an_unusual_name_does_not_vanish(code, name, sign, warnings):
    data = named(f"(It was ) Tj /U 10 Tf ({code}) Tj /F 10 Tf (40 degrees) Tj", {code: name})
    assert read(data) == (f"It was {sign}40 degrees", warnings)


def test_a_sign_with_no_name_does_not_vanish_before_a_figure():
    assert read(pdfs.mapped(text("It was #40 degrees", font="U"), {"#": "\1"})) == (
        "It was \ufffd40 degrees",
        ["garbled_text"],
    )


@pytest.mark.parametrize(("step", "count"), [(10, 1), (30, 2)])
def test_a_sign_under_its_like_is_a_piece_of_it_only_if_they_touch(step, count):
    data = named(f"/U 10 Tf (Z) Tj 0 -{step} Td (Z) Tj", {"Z": "integraldisplay"})
    assert read(data)[0].count("∫") == count


def test_a_letter_that_hangs_like_a_tall_bracket_is_none():
    data = named("(Sum ) Tj /U 10 Tf (Z) Tj /F 10 Tf ( of all) Tj", {"Z": "Aring"})
    said, warnings = read(data.replace(b"/Signs", b"/Acmex"))
    assert "\ufffd" in said and warnings == ["garbled_text"]
    said, warnings = read(data.replace(b"/BaseFont /Signs ", b"/BaseFont/Yhcmex "))
    assert "(" in said and warnings == []


def test_a_wide_accent_stays_on_its_own_line():
    content = "(x is wide) Tj /U 10 Tf 0 1 Td (b) Tj /F 10 Tf 0 -13 Td (accents reach) Tj"
    assert (
        read(named(content, {"b": "hatwide"}, "/Ascent 40 /Descent -1400 /FontBBox [0 -1400 900 800]"))[0].split()
        == "x̂ is wide accents reach".split()
    )


def test_code_is_known_by_its_english_words():
    code = [f"\\my@{name}@{{%" for name in "first second minus point sign digit comma number".split()] + ["\\@ne%"]
    assert not is_garbled(code, False) and is_garbled([swapping("eiton", "qxzjk")(each) for each in code], False)
    assert not is_garbled(["$\\begin{system}", "x=1+2t", "y=2-t", "\\end{system}$"], True)
    assert is_garbled([">Anaparagwg", "k+tw#", "t$n%&", "P#mpth,"], True)
