"""Footnotes, their marks, and the entries of bibliographies."""

import json
import re

from support.documents.layout import blocks_of, grid, level, prose
from support.documents.pdfs import lines, mapped, pdf, text
from support.running import output_of

NOTE = "As the board was told in its last winter report."
LONG = " ".join(["as the harbour board was told in its last winter report and"] * 2)


def marked(words, mark, y=600, rest="."):
    script = f"/F 6 Tf 4 Ts ({mark}) Tj /F 10 Tf 0 Ts ({rest}) Tj"
    return f"BT /F 10 Tf 72 {y} Td ({words}) Tj {script} ET\n"


def noted(label, words=NOTE, y=100):
    return f"BT 72 {y} Td /F 5 Tf 3 Ts ({label}) Tj /F 8 Tf 0 Ts ({words}) Tj ET\n"


def page(*parts):
    return prose(6) + parts[0] + level(72, 200, 112) + "".join(parts[1:])


def test_a_note_is_tied_to_its_mark_and_not_to_a_power(convert):
    data = pdf(page(marked("It covers 12 m", "2") + marked("The wall was mended", "2", 570), noted("2")))
    markdown = output_of(convert(data, "ToMarkdown"))
    assert "12 m<sup>2</sup>." in markdown and "mended[^2]." in markdown and markdown.endswith(f"[^2]: {NOTE}\n")
    *_, cited, note = json.loads(output_of(convert(data, "ToJSON")))["pages"][0]["blocks"]
    assert (note["kind"], note["label"]) == ("footnote", "2")
    assert cited["links"] == [{"text": "2", "footnote": note["id"]}]


def test_labels_that_start_again_on_each_page_get_names_of_their_own(convert):
    pages = [page(marked(f"The {what} was mended", "1"), noted("1", f"About the {what}.")) for what in ("wall", "quay")]
    markdown = output_of(convert(pdf(*pages), "ToMarkdown"))
    for part in ("wall was mended[^1]", "[^1]: About the wall.", "quay was mended[^2-1]", "[^2-1]: About the quay."):
        assert part in markdown


def test_a_note_without_a_mark_still_shows(convert):
    markdown = output_of(convert(pdf(page(text("It was mended.", 72, 600, 10), noted("7"))), "ToMarkdown"))
    assert markdown.endswith(f"<sup>7</sup> {NOTE}\n")


def test_notes_stand_under_a_separator_of_two_fifths_of_a_wide_text():
    data = pdf(prose(6) + level(72, 277, 112) + lines([f"1{NOTE}", f"2{NOTE}"], y=100, size=8))
    assert [(note.label, note.text) for note in blocks_of(data)[1:]] == [("1", NOTE), ("2", NOTE)]


def test_a_label_is_whole_where_the_font_gives_only_some_of_its_figures_as_raised():
    notes = lines([f"{label}{NOTE}" for label in ("13", "1@", "1#")], y=100, size=8, font="U")
    data = mapped(prose(6) + level(72, 200, 112) + notes, {"@": "⁴", "#": "⁵"})
    assert [(note.label, note.text) for note in blocks_of(data)[1:]] == [("13", NOTE), ("14", NOTE), ("15", NOTE)]


def test_a_note_that_goes_on_overleaf_is_one(convert):
    first = page(marked("The wall was mended", "1"), noted("1", LONG.capitalize()), text(LONG, 72, 90, 8))
    second = page(text("It stands.", 72, 600, 10), text("at its spring meeting.", 72, 100, 8))
    markdown = output_of(convert(pdf(first, second), "ToMarkdown", drop_running=True))
    assert f"[^1]: {LONG.capitalize()} {LONG} at its spring meeting.\n" in markdown


def test_each_entry_of_a_bibliography_is_a_reference(convert):
    entries = [
        f"[{number}] A. Author. Tides, walls and quays of the northern harbours, 199{number}." for number in "123"
    ]
    data = pdf(prose(5) + text("References", 72, 610, 14, "B") + lines(entries, y=590))
    blocks = json.loads(output_of(convert(data, "ToJSON")))["pages"][0]["blocks"]
    assert [block["text"] for block in blocks if block["kind"] == "reference"] == entries


def test_a_hanging_indent_parts_entries_whose_lines_are_all_full():
    full = "Author, A. (1990). Tides, walls and quays of the northern harbours"
    rows = [(full, 72), ("and bays.", 90), (full + ".", 72), *[(full, 72), ("and bays.", 90)] * 2]
    blocks = blocks_of(pdf("".join(text(words, x, 700 - 12 * at, 10) for at, (words, x) in enumerate(rows))))
    assert [block.text for block in blocks] == [f"{full} and bays.", f"{full}.", *[f"{full} and bays."] * 2]


def test_a_digit_of_a_version_is_no_mark_for_a_reference():
    entry = text("[1] A. Lee, Tides and walls of the northern harbours (1990).", 72, 100, 8)
    blocks = blocks_of(pdf(page(text("It is new in TIDES4.1, as we saw.", 72, 600, 10), entry)))
    assert not any(run.link for block in blocks for line in block.lines for run in line)


def test_each_table_has_the_notes_under_it(convert):
    def noted_table(x, crop):
        rows = grid([["Crop", "In", "Out"], ["Beet", "4", "5"], ["Kale", "6", "7"]], (x, x + 90, x + 150), 160)
        last = marked(crop, "a", 115, "").replace("72 115", f"{x} 115") + grid(
            [["", "8", "9"]], (x, x + 90, x + 150), 115
        )
        rules = "".join(level(x, x + 180, y) for y in (172, 155, 110))
        return (
            prose(42, x, width=1)
            + rows
            + last
            + rules
            + noted("a", f"About the {crop}.", 98).replace("72 98", f"{x} 98")
        )

    markdown = output_of(convert(pdf(noted_table(72, "Leek") + noted_table(330, "Chard")), "ToMarkdown"))
    for crop in ("Leek", "Chard"):
        name = re.search(rf"{crop}(\[\^.+?\])", markdown)[1]
        assert f"{name}: About the {crop}." in markdown
