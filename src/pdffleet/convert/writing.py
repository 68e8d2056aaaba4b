"""Writes the pages that have been read into one file, in two passes, with few of them in memory."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence

from pdffleet.convert.document.survey import Survey
from pdffleet.convert.outputs import DocumentOutput
from pdffleet.convert.steps import Steps
from pdffleet.model.content.page import Page
from pdffleet.options.parts import ConvertOptions

PagesRead = Callable[[], Generator[Page, None, None]]

MOST_PAGES_KEPT = 8  # in memory between the passes; a paragraph that continues across pages may hold as many


def write_document(
    output: DocumentOutput, numbers: Sequence[int], read: PagesRead, options: ConvertOptions, steps: Steps
) -> None:
    """Surveys the pages, then writes them. Each output has its own survey, since a page may fail for only one."""
    if not any(map(output.is_open, numbers)):
        return
    pages = _pages_and_gaps(output, numbers, read, steps)
    kept = list(pages) if len(numbers) <= MOST_PAGES_KEPT else []
    output.expect(numbers)
    survey = Survey(map(output.preview, kept or pages))
    output.set_outline(survey.outline())
    drop_running = "body" in output.format.needs or (options.drop_running and "reflow" in output.format.needs)
    for page in survey.revised(kept or _pages_and_gaps(output, numbers, read, steps), drop_running):
        if not page.is_gap:
            with steps.step(page.number, [output]):
                output.add(page)
        output.mark_if_failed(page.number)


def _pages_and_gaps(output: DocumentOutput, numbers: Sequence[int], read: PagesRead, steps: Steps) -> Iterator[Page]:
    with contextlib.closing(read()) as pages:
        for number in numbers:
            if output.is_open(number):
                with steps.step(number, [output]):
                    page = next(page for page in pages if page.number == number and output.takes(page))
            yield page if output.is_open(number) else Page.gap(number)
