"""The warnings that a converted line can have, and the advice that is shown for each."""

from collections.abc import Iterable
from typing import Literal

WarningCode = Literal[
    "no_text", "downscaled", "missing_font", "ocr", "failed_pages", "placeholder", "garbled_text", "hidden_text",
    "outdated", "signed", "portfolio", "repaired",
]  # fmt: skip
# A row shows only the code. What follows the colon picks the advice.
WarningCase = Literal[
    WarningCode, "no_text:blank", "no_text:unreadable", "no_text:in_part", "no_text:picture",
    "garbled_text:unreadable", "garbled_text:ocr", "garbled_text:layer", "hidden_text:unjudged", "hidden_text:kept",
]  # fmt: skip

WARNING_ADVICE: dict[WarningCase, str] = {
    "no_text": "A page has no text, or has most of it in a picture or in outlines. Read it with --ocr auto.",
    "no_text:blank": "A page is blank.",
    "no_text:unreadable": "A page has no text, and OCR found none. It may be a picture, handwriting or too faint.",
    "no_text:in_part": "OCR could not read part of a page, which may be faint, warped or turned another way.",
    "no_text:picture": "A page has a table or some text as a picture, beside its own text. Read it with --ocr auto.",
    "garbled_text": (
        "A page's text is not what it shows, because a font does not say what its letters are. Read it with --ocr auto."
    ),
    "garbled_text:layer": "A scan has a text layer that is full of misread words. Read it again with --ocr auto.",
    "garbled_text:unreadable": "A page's text is not what it shows, and OCR could not read the page either.",
    "garbled_text:ocr": (
        "OCR was unsure of much of a page. If it is in another language, name that with --ocr-language, such as "
        "deu or eng+rus. Otherwise it is handwritten, a blank side that print shows through, or too poor a scan."
    ),
    "hidden_text": (
        "A page holds text that it does not show, such as under a box or in its background's colour. That text is "
        "left out of the output, but is still in the PDF."
    ),
    "hidden_text:unjudged": (
        "A page may hold hidden or struck text, and was too slow to render, so all of its text is kept. "
        "Raise --convert-timeout, then run `pdffleet retry OUTPUT --only hidden_text`."
    ),
    "hidden_text:kept": (
        "A page of the source holds text that it does not show, such as under a box or in its background's colour. "
        "A search of the searchable PDF may find that text, as a search of the source does."
    ),
    "downscaled": "A page would have exceeded the limit on pixels, so its image was scaled down.",
    "missing_font": (
        "A font is neither in the PDF nor on the machine, so letters are missing. Install one for their script "
        "(fonts-noto-cjk or fonts-noto-core on Debian), then run `pdffleet retry OUTPUT --only missing_font`."
    ),
    "ocr": "The text was read from the page's image, and may hold mistakes.",
    "failed_pages": (
        "Some pages are damaged or too slow, and are left out; the field failed_pages lists them. "
        "A longer --convert-timeout or more --convert-memory tries them again."
    ),
    "placeholder": (
        "The output is not the whole document. It is the placeholder page of a dynamic XFA form, or only one PDF or "
        "the cover of a portfolio. Open the file in Adobe Reader, and print the form to PDF or save the portfolio's "
        "files."
    ),
    "signed": (
        "The PDF is signed, and adding text would break its signature, so it comes back as it is. "
        "For the text of its scans, use ToText with --ocr auto."
    ),
    "portfolio": (
        "The PDF is a portfolio, which comes back as it is. To make its files searchable, save them and list each one."
    ),
    "repaired": "The source is damaged, and the searchable PDF was written from a repaired copy. Keep the source too.",
    "outdated": (
        "The source has changed and can no longer be converted, so the output is of an earlier version. "
        "`pdffleet retry OUTPUT --only outdated` tries it again."
    ),
}


def code_of(case: str) -> str:
    return case.partition(":")[0]


def codes_of(cases: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(code_of, cases)))
