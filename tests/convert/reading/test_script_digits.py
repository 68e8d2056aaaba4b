"""Digits that a font draws raised or lowered are read as superscripts and subscripts. Typst sets them by default."""

import pytest
import typst

import pdffleet


def markdown_of(source):
    return pdffleet.convert_pdf(typst.compile(source.encode()), "ToMarkdown").text.strip()


@pytest.mark.parametrize("figures", ["lining", "old-style"])
def test_exponents_and_indexes_differ_from_the_digits_on_the_line(figures):
    source = "In 1975 it held 10#super[3] or 10#super[−12] m#super[2] of H#sub[2]O, and 34 or 790 of salt."
    read = markdown_of(f'#set text(number-type: "{figures}")\n{source}')
    assert read == "In 1975 it held 10³ or 10⁻¹² m² of H₂O, and 34 or 790 of salt."


def test_a_mark_is_linked_to_its_footnote_after_bold_text_and_after_a_number():
    read = markdown_of("It is a *sum of waves*.#footnote[Wind is left out.] There are 79#footnote[Or 80.] of them.")
    assert read.split("\n\n") == [
        "It is a **sum of waves**.[^1] There are 79[^2] of them.",
        "[^1]: Wind is left out.",
        "[^2]: Or 80.",
    ]
