"""Text that is not what the page shows is mended or flagged, and good text in any script is left alone."""

import random
import string

import pytest
from fontTools import agl
from PIL import Image, ImageFilter

from pdffleet.convert.legibility.plausibility import is_garbled
from pdffleet.model.content.plain_text import text_of_blocks
from support.documents import pdfs
from support.documents.layout import page_of
from support.documents.pdfs import HARBOUR, image_of, lines, pdf, scanned, text
from support.running import output_of

STAMP = text("Downloaded from the county archive on 3 May", 200, 20, 8)
LANGUAGES = [
    "Chrząszcz brzmi w trzcinie w Szczebrzeszynie, a przewodniczący względnie szybko rozstrzygnął wszystkie "
    "wątpliwości dotyczące przyszłorocznych wydatków przedsiębiorstwa.",
    "Čtvrtletní zpráva přístavního výboru shrnuje výsledky průzkumu zdrhovadel, zmrzlých vrstev a čtvrtých "
    "prstenců, které zmizely během zimních měsíců.",
    "Cyfarfu pwyllgor yr harbwr ar fore gwlyb i adolygu'r cynllun carthu, a chytunwyd y dylid clirio'r sianel "
    "ogleddol cyn stormydd hydref oherwydd pryderon ynghylch diogelwch.",
    "Ủy ban cảng đã họp vào một buổi sáng ẩm ướt để xem xét kế hoạch nạo vét luồng phía bắc trước những trận bão.",
    "Liman komitesi yağışlı bir sabah toplanarak kuzeydeki kanalın sonbahar fırtınalarından önce temizlenmesi "
    "gerektiği konusunda anlaştı.",
    "Портовый комитет собрался дождливым утром, чтобы обсудить план работ и очистить северный канал до осени.",
    "किसान सुबह खेत में काम करते हैं और शिक्षक विद्यालय में हिन्दी पढ़ाते हैं, जबकि बच्चे नदी किनारे खेलते रहते हैं।",
    "NYSE NASDAQ XLK QQQ MSFT NVDA BRK.B JPM KHC PFG CVX TXN GLW FFXIV XKCD HTTP SMTP",
    " ".join("".join(random.Random(n).choices("ACGT", k=10)) for n in range(60)),
    "PHYLIP interleaved format " + " ".join("".join(random.Random(n).choices("CCGGTAK", k=20 + n)) for n in range(12)),
    " ".join("".join(random.Random(n).choices("ACDEFGHIKLMNPQRSTVWY", k=10)) for n in range(60)),
    'if (!ptr && count++ > MAX) { return &table[index % size]; } printf("%d\\n", *value); while (running) step();',
]


def read(data):
    page = page_of(data)
    return text_of_blocks(page.blocks, "\n"), page.warnings


@pytest.mark.parametrize("angle", [0, 2, 90])
def test_a_scan_with_a_typed_stamp_has_no_text(angle):
    image = image_of(pdf(lines(HARBOUR))).rotate(angle, Image.Resampling.BICUBIC, fillcolor=255)
    assert read(scanned(image, STAMP)) == ("Downloaded from the county archive on 3 May", ["no_text"])


def test_a_scan_with_a_text_layer_has_text():
    layer = "3 Tr " + lines(HARBOUR[:2])
    assert page_of(scanned(image_of(pdf(lines(HARBOUR[:2]))), layer)).warnings == []


def test_a_photograph_with_a_title_has_text():
    grain = Image.frombytes("L", (425, 550), random.Random(1).randbytes(425 * 550))
    for photograph in (grain, grain.filter(ImageFilter.GaussianBlur(1))):
        assert page_of(scanned(photograph, text("Autumn at the harbour", size=30))).warnings == []


def test_a_page_of_text_with_a_screenshot_has_text():
    screenshot = image_of(pdf(lines(HARBOUR[:3], y=300)))
    assert page_of(scanned(screenshot, lines(HARBOUR))).warnings == []


@pytest.mark.parametrize(
    "data",
    [pdf(""), pdf("1 g 0 0 612 792 re f"), scanned(Image.new("L", (850, 1100), 235))],
    ids=["empty", "white", "scan"],
)
def test_a_blank_page_is_known_for_one(data):
    assert page_of(data).warnings == ["no_text:blank"]


@pytest.mark.parametrize("y", [740, 660, 400, 60])
@pytest.mark.parametrize("angle", [0, 90])
def test_a_scan_of_one_line_is_not_blank_wherever_the_line_stands(y, angle):
    image = image_of(pdf(lines(HARBOUR[:1], y=y))).rotate(angle, expand=True)
    assert page_of(scanned(image)).warnings == ["no_text"]


def test_a_page_that_is_too_slow_to_be_judged_keeps_its_text(convert):
    row = convert(pdfs.slow("0 0 m 300 900 400 -200 612 792 c S "), convert_timeout=4)
    assert (output_of(row), row["warnings"]) == ("Slow\n", [])


SHUFFLES = {
    "glyph numbers": {letter: chr(ord(letter) - 29) for letter in string.ascii_letters + " ,."},
    "in order of use": {
        letter: chr(33 + at) for at, letter in enumerate(dict.fromkeys("".join(HARBOUR))) if letter != " "
    },
    "shifted": {letter: chr(97 + (at + 3) % 26) for at, letter in enumerate(string.ascii_lowercase)},
    "private": {letter: chr(0xE000 + ord(letter)) for letter in string.ascii_letters},
    "another code page": {letter: chr(0xE0 + at % 22) for at, letter in enumerate(string.ascii_lowercase)},
    "replacement": dict.fromkeys("aeiost", "\ufffd"),
}


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_a_font_that_says_other_letters_is_garbled(shuffle):
    for good in ("", lines(HARBOUR * 3, y=500)):
        assert page_of(pdfs.mapped(lines(HARBOUR, font="U") + good, SHUFFLES[shuffle])).warnings == ["garbled_text"]


@pytest.mark.parametrize("first_glyph", [3, 1000, 20_000])
def test_even_a_title_is_garbled_in_a_font_with_no_map(first_glyph):
    glyphs = "".join(f"{ord(letter) - 32 + first_glyph:04x}" for letter in "Annual Harbour Report")
    font = "/Subtype /CIDFontType2 /BaseFont /Body /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) >> /DW 500"
    fonts = (
        f"/U << /Type /Font /Subtype /Type0 /BaseFont /Body /Encoding /Identity-H /DescendantFonts [<< {font} >>] >>"
    )
    data = pdf(f"BT /U 20 Tf 72 740 Td <{glyphs}> Tj ET " + lines(HARBOUR), fonts=fonts)
    assert page_of(data).warnings == ["garbled_text"]


@pytest.mark.parametrize(("mapped", "warnings"), [(8, []), (7, ["garbled_text"])])
def test_one_glyph_with_no_character_among_ideographs_is_noticed(mapped, warnings):
    pairs = [f"<{0x5000 + at:04x}> <{ord(letter):04x}>" for at, letter in enumerate("港口委员会的报告")][-mapped:]
    table = "begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange "
    table += f"{mapped} beginbfchar {' '.join(pairs)} endbfchar endcmap"
    font = "/Subtype /CIDFontType2 /BaseFont /Body /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) >>"
    entries = f"/Subtype /Type0 /BaseFont /Body /Encoding /Identity-H /ToUnicode 3 0 R /DescendantFonts [<< {font} >>]"
    content = f"BT /U 20 Tf 72 740 Td <{''.join(f'{0x5000 + at:04x}' for at in (1, 2, 0, 3, 4, 5, 6, 7))}> Tj ET"
    data = pdf(content, fonts=f"/U << /Type /Font {entries} >>", objects=[pdfs.stream(table)])
    assert page_of(data).warnings == warnings


@pytest.mark.parametrize("sample", LANGUAGES, ids=lambda sample: ascii(sample[:8]))
def test_no_language_is_garbled(sample):
    assert not is_garbled(sample.split(), is_unmapped=False)


def test_shuffled_cyrillic_is_garbled():
    as_koi8 = (LANGUAGES[5] + " Члены комитета попросили провести повторное обследование старой стены.").encode(
        "koi8-r"
    )
    assert is_garbled(as_koi8.decode("cp1251").split(), is_unmapped=False)


def test_shapes_that_became_accented_letters_are_garbled():
    assert is_garbled("Ĥधानमंğी ने ͪवɮयालय मɅ ǑहÛदȣ काय[Đम का उɮघाटन ͩकया और ब´चɉ से Ĥæन पूछे".split(), is_unmapped=False)


def test_old_style_figures_are_figures():
    expert = {digit: chr(0xF700 + ord(digit)) for digit in string.digits}
    assert read(pdfs.mapped(text("Built in 1874 for 250 ships.", font="U"), expert)) == (
        "Built in 1874 for 250 ships.",
        [],
    )


def test_lost_figures_are_flagged():
    content = lines([*HARBOUR, "It cost 12,500 in 2019, and 7.25 a berth."], font="U")
    assert page_of(pdfs.mapped(content, dict.fromkeys(string.digits, "\0"))).warnings == ["garbled_text"]


@pytest.mark.parametrize("is_mapped", [False, True], ids=["from pdfTeX", "through Ghostscript"])
def test_the_bitmap_fonts_of_tex_keep_their_ligatures_and_dashes(is_mapped):
    names = " ".join(f"/a{code}" for code in range(128))
    glyphs = " ".join(f"/a{code} 3 0 R" for code in range(128))
    font = "/U << /Type /Font /Subtype /Type3 /FontBBox [0 0 500 700] /FontMatrix [.001 0 0 .001 0 0] /FirstChar 0 "
    font += (
        f"/LastChar 127 /Widths [{'500 ' * 128}] /Encoding << /Differences [0 {names}] >> /CharProcs << {glyphs} >> >>"
    )
    words = " -500 ".join(f"({word})" for word in r"The \034rst o\036ce had \020plans\021 for 1990\0251995.".split())
    glyph = pdfs.stream("500 0 0 0 450 700 d1 0 0 450 700 re f")
    ornaments = {code: sign for code in range(128) if (sign := agl.toUnicode(f"a{code}", isZapfDingbats=True))}
    pairs = "".join(f"<{code:02x}> <{ord(sign):04x}>\n" for code, sign in ornaments.items())
    table = f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange {len(ornaments)} beginbfchar\n{pairs}"
    font = font.replace("/FirstChar", "/ToUnicode 4 0 R /FirstChar") if is_mapped else font
    objects = [glyph, pdfs.stream(table + "endbfchar endcmap")]
    data = pdf(f"BT /U 10 Tf 72 700 Td [{words}] TJ ET", fonts=font, objects=objects)
    assert read(data) == ("The first office had “plans” for 1990–1995.", [])


def test_hindi_with_its_vowels_where_they_are_drawn_is_garbled():
    words = "िकसान सुबह खेत में काम करते हैं और िशक्षक िवद्यालय में िहन्दी पढ़ाते हैं जबिक बच्चे नदी िकनारे खेलते रहते".split()
    assert is_garbled(words, is_unmapped=False)


@pytest.mark.parametrize(
    "printed, lost, whole",
    [
        (
            "The o#ce sta# con#rmed the #ood #gures of the #re.",
            "\0",
            "The office staff confirmed the flood figures of the fire.",
        ),
        ("The informa#on on a spare #re is in sec#on two.", "\0", "The information on a spare tire is in section two."),
        ("The #rst con#rmed case.", "\uf001", "The first confirmed case."),
        ("No informa#on.", "Ɵ", "No information."),
    ],
)
def test_lost_ligatures_are_restored(printed, lost, whole):
    assert read(pdfs.mapped(text(printed, font="U"), {"#": lost})) == (whole, [])


def test_lost_ligatures_that_are_no_english_are_flagged():
    data = pdfs.mapped(text("Die Au#age der P#anzen ist h\xe4u#g knapp.", font="U"), {"#": "\0"})
    assert read(data) == ("Die Auage der Panzen ist häug knapp.", ["garbled_text"])


def test_a_lost_bullet_or_sign_garbles_nothing():
    data = pdfs.mapped(lines(["#The first item", "# The second", "where #x is small"], font="U"), {"#": "\0"})
    words, warnings = read(data)
    assert (words.split(), warnings) == ("The first item • The second where x is small".split(), [])
