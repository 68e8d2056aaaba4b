"""Scripts other than Latin, printed by a real browser or written by hand, come back as the text that went in."""

import base64
import io
import json
import unicodedata
from pathlib import Path

import pytest
from PIL import Image

from support.documents.layout import blocks_of, cells, said
from support.documents.pages import embedded, parse, texts
from support.documents.pdfs import pdf, stream
from support.running import output_of

PROSE = {
    "Devanagari": "किसान सुबह खेत में काम करते हैं, और शिक्षक 25 विद्यालयों में PDF से हिन्दी पढ़ाते हैं।",
    "Tamil": "விவசாயிகள் காலையில் வயலில் வேலை செய்கிறார்கள், கொழும்பு துறைமுகக் குழு அறிக்கையை வெளியிட்டது.",
    "Bengali": "কৃষকেরা সকালে মাঠে কাজ করেন এবং শিক্ষক ২৫ বিদ্যালয়ে কোনো সমস্যা ছাড়াই বাংলা পড়ান।",
    "Telugu": "రైతులు ఉదయం పొలంలో పని చేస్తారు మరియు రాష్ట్ర ప్రభుత్వం కొత్త కార్యక్రమాలను ప్రకటించింది.",
    "Thai": "ปี 2567 ชาวสวนที่อยู่ใกล้แม่น้ำต้องตื่นแต่เช้าเพื่อรดน้ำต้นไม้และเก็บผลไม้ไปขายที่ตลาดน้ำซึ่งอยู่ไม่ไกลจากหมู่บ้าน",
    "Lao": "ຊາວສວນທີ່ຢູ່ໃກ້ແມ່ນ້ຳຕ້ອງຕື່ນແຕ່ເຊົ້າເພື່ອຫົດນ້ຳຕົ້ນໄມ້ແລະເກັບໝາກໄມ້ໄປຂາຍຢູ່ຕະຫຼາດ",
    "Khmer": "កសិករធ្វើការនៅវាលស្រែពេលព្រឹកហើយគ្រូបង្រៀនភាសាខ្មែរនៅសាលារៀនក្នុងភូមិជិតទន្លេមេគង្គ។",
    "CJK SC": "港口委员会在雨天的早晨开会，决定在秋天之前疏浚北部水道、调查（第二次）旧堤坝并写PDF报告。",
}
RIGHT_TO_LEFT = [
    ("Sans Arabic", "وصل الطلاب خلال 25 دقيقة", "عام 2031."),
    ("Naskh Arabic", "النسبة 25% فقط", "بتاريخ 12/05/2024"),
    ("Naskh Arabic", "في 2024-05-12 صباحا", "السعر ١٢٣٫٥ ريال"),
    ("Kufi Arabic", "نسبة ٢٥٪ من (الطلاب)", "الفصل (3)"),
    ("Sans Arabic", "برنامج Word (new) جيد", "مَرْحَبًا بِكُمْ"),
    ("Naskh Arabic", "قال «لا» ثم ذهب", "الساعة 10:30، غدا"),
    ("Naskh Arabic", "کودکان می\u200cروند", "تاریخ ۱۴۰۳/۰۵/۱۲"),
    ("Sans Hebrew", "עלייה של 25% (בערך)", "ב-12.05.2024"),
    ("Serif Hebrew", "מחיר $25 בלבד", "עמודים 10-15"),
    ("Sans Hebrew", "שָׁלוֹם עוֹלָם", "2031."),
]
JAPANESE = [
    "港の委員会は雨の朝に集まり、北の水路を秋までに掘ることを決めました。古い堤防の調査も行う予定です。",
    "「コーヒーはちょっと」と、彼は言った。（本当か？）それから皆で港へ向かい、船を待った。",
    "報告書はPDF形式で2031年に公開され、誰でも読めます。",
]
VERTICAL = "writing-mode: vertical-rl; font-family: 'Noto Serif CJK JP'; height: 330px;"


@pytest.fixture(scope="module", autouse=True)
def noto_fonts(need):
    for font in ("NotoSansThai-Regular.ttf", "NotoSerifCJK-Regular.ttc"):
        need(next(Path("/usr/share/fonts").rglob(font), None), "the Noto fonts")


@pytest.fixture(scope="module", params=[True, False], ids=["tagged", "untagged"])
def printed(request, browser):
    tab = browser.new_page()

    def run(markup, style=""):
        tab.set_content(f'<body style="{style}">{markup}')
        return tab.pdf(tagged=request.param, margin=dict.fromkeys(("top", "right", "bottom", "left"), "1cm"))

    yield run
    tab.close()


def paragraphs(parts):
    return "".join(f"<p>{part}</p>" for part in parts)


def normal(parts):
    return [unicodedata.normalize("NFC", part) for part in parts]


@pytest.mark.parametrize("script", PROSE)
@pytest.mark.parametrize(
    ("family", "style"), [("Sans", "width: 380px"), ("Serif", "font-size: 13px; width: 300px; text-align: justify")]
)
def test_a_wrapped_paragraph_has_its_own_letters_and_spaces(printed, script, family, style):
    data = printed(paragraphs([PROSE[script]]), f"font-family: 'Noto {family} {script}'; {style}")
    assert said(data) == normal([PROSE[script]])


@pytest.mark.parametrize(
    "sentence", ["كانت القيمة < 0.05 في كل الحالات والعدد ≥ 30 دائما", "הערך > 0.05 בכל המקרים וגם p < 0.01 תמיד"]
)
def test_a_comparison_in_right_to_left_text_keeps_its_sense(printed, sentence):
    assert said(printed(f"<p dir=rtl>{sentence.replace('<', '&lt;')}</p>")) == [sentence]


def test_narrow_cells_with_comparisons_are_no_fraction(printed):
    rows = "<tr><th>Set<th>p<th>n<tr><td>One<td>&lt; 0.05<td>≥ 30<tr><td>Two<td>&lt; 0.01<td>12"
    [table] = blocks_of(printed(f"<table border=1>{rows}</table>"))
    assert cells(table) == ["Set|p|n", "One|< 0.05|≥ 30", "Two|< 0.01|12"]


def test_clusters_stay_whole_in_lists_and_tables(printed):
    rows = "<tr><td>किसान<td>15<tr><td>ผู้ใหญ่<td>25<tr><td>வயலில்<td>35"
    markup = (
        f"<ol><li>शिक्षक<li>विद्यालय</ol><table border cellpadding=5 style='border-collapse: collapse'>{rows}</table>"
    )
    listing, table = blocks_of(printed(markup, "padding-top: 100px"))
    assert [item.blocks[0].text for item in listing.items] == ["शिक्षक", "विद्यालय"]
    assert cells(table) == ["किसान|15", "ผู้ใหญ่|25", "வயலில்|35"]


@pytest.mark.parametrize(("font", "first", "second"), RIGHT_TO_LEFT)
def test_short_right_to_left_lines_keep_their_numbers_and_brackets(printed, font, first, second):
    data = printed(paragraphs([first, second]), f"direction: rtl; font-family: 'Noto {font}'")
    assert said(data) == normal([first, second])


@pytest.mark.parametrize("style", ["", "letter-spacing: .1em; text-align: justify", "font-size: 13px; line-height: 2"])
def test_columns_are_read_from_the_right_and_joined(printed, style):
    data = printed("<h1>港の記録</h1>" + paragraphs(JAPANESE), VERTICAL + style)
    assert said(data) == ["港の記録", *JAPANESE]
    assert blocks_of(data)[0].level


def test_upright_digits_and_letters_stay_in_their_column(printed):
    year = "<span style='text-combine-upright: all'>12</span>"
    name = "<span style='text-orientation: upright'>NHK</span>"
    data = printed(f"<p>令和{year}年の会議には{name}の記者も来て、港の話を聞きました。", VERTICAL)
    assert said(data) == ["令和12年の会議にはNHKの記者も来て、港の話を聞きました。"]


@pytest.mark.parametrize("style", [VERTICAL, "font-family: 'Noto Serif CJK JP'; width: 330px;"])
def test_ruby_does_not_cut_the_sentence(printed, style):
    annotated = JAPANESE[0].replace("委員会", "<ruby>委員会<rt>いいんかい</rt></ruby>")
    annotated = annotated.replace("堤防", "<ruby>堤防<rt>ていぼう</rt></ruby>")
    assert said(printed(paragraphs([annotated, JAPANESE[1]]), style + "line-height: 2")) == JAPANESE[:2]


def test_a_paragraph_runs_on_in_the_next_tier(printed):
    prose = JAPANESE[0] * 7
    tiers = "height: 700px; width: 250px; columns: 2; column-gap: 40px; column-fill: auto"
    assert said(printed(f'<div style="{VERTICAL}{tiers}"><p>{prose}</div>')) == [prose]


def test_a_level_title_opens_a_vertical_page_and_its_picture_stays_upright(printed, convert):
    photo = io.BytesIO()
    Image.effect_noise((200, 100), 60).save(photo, "PNG")
    picture = f"<img src='data:image/png;base64,{base64.b64encode(photo.getvalue()).decode()}'>"
    data = printed(f'<h1>港の記録</h1><div style="{VERTICAL}">{paragraphs(JAPANESE)}{picture}</div>')
    page = parse(output_of(convert(data, "ToHTML")))
    assert texts(page, "h1") == ["港の記録"]
    assert texts(page, "p") == JAPANESE
    shown = Image.open(io.BytesIO(embedded(page.find(".//img"))))
    assert shown.width / shown.height == pytest.approx(2, abs=0.1)
    assert next(block for block in blocks_of(data) if block.kind == "picture").width == pytest.approx(150, abs=1)


def identity_v(columns, size=12):
    """As a typesetting program writes it: a font whose own writing mode is vertical."""
    codes = {letter: f"{1200 + at:04x}" for at, letter in enumerate(sorted(set("".join(columns))))}
    pairs = "".join(f"<{code}> <{ord(letter):04x}>\n" for letter, code in codes.items())
    table = "begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange "
    table += f"{len(codes)} beginbfchar\n{pairs}endbfchar endcmap"
    glyphs = "/Subtype /CIDFontType0 /BaseFont /Mincho /DW 1000 "
    glyphs += "/CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 0 >>"
    font = f"/Subtype /Type0 /BaseFont /Mincho /Encoding /Identity-V /ToUnicode 3 0 R /DescendantFonts [<< {glyphs} >>]"
    content = "".join(
        f"BT /V {size} Tf {500 - 1.7 * size * at} 700 Td <{''.join(map(codes.get, column))}> Tj ET\n"
        for at, column in enumerate(columns)
    )
    return pdf(content, fonts=f"/V << /Type /Font {font} >>", objects=[stream(table)])


def test_a_vertical_font_gives_paragraphs_with_boxes_round_their_columns(convert):
    columns = [prose[start : start + 24] for prose in JAPANESE[:2] for start in range(0, len(prose), 24)]
    data = identity_v([column.replace("「", "\ufe41").replace("」", "\ufe42") for column in columns])
    assert said(data) == JAPANESE[:2]
    box = blocks_of(data)[0].box
    assert (box.left, box.top, box.right, box.bottom) == pytest.approx((453, 92, 506, 380), abs=3)
    assert JAPANESE[0] in json.dumps(json.loads(output_of(convert(data, "ToJSON"))), ensure_ascii=False)


def test_a_column_of_one_ideograph_ends_its_paragraph():
    assert said(identity_v([JAPANESE[0][:24], JAPANESE[0][24:48], "。"])) == [JAPANESE[0][:48] + "。"]


def test_single_ideographs_down_a_level_table_are_not_a_column(printed):
    rows = "".join(f"<tr><td>{sex}<td>{age}<td>港口委员会" for sex, age in zip("男女男女", range(31, 35), strict=True))
    markup = f"<table border cellpadding=2 style='border-collapse: collapse'>{rows}</table>"
    (table,) = blocks_of(printed(markup, "font-family: 'Noto Sans CJK SC'"))
    assert cells(table) == ["男|31|港口委员会", "女|32|港口委员会", "男|33|港口委员会", "女|34|港口委员会"]


@pytest.mark.parametrize(
    ("prose", "style"),
    [
        (PROSE["Devanagari"], ""),
        (PROSE["Thai"], "width: 380px"),
        (RIGHT_TO_LEFT[0][1], "direction: rtl"),
        (JAPANESE[0], VERTICAL),
    ],
)
def test_the_fixed_layout_can_be_searched(printed, convert, browser, prose, style):
    markup = output_of(convert(printed(paragraphs([prose]), style), "ToHTML", html_layout="fixed"))
    with browser.new_page() as tab:
        tab.set_content(markup)
        assert tab.evaluate("words => window.find(words)", normal([prose])[0])
