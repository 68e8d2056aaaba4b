"""Writes the summary's first page, and state.js, from which that page updates itself while the job is unfinished."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple
from urllib.parse import quote

import pdffleet
from pdffleet.model.formats import FORMATS
from pdffleet.reports.summary import counts, files, lines, parts, render, totals
from pdffleet.reports.summary.markup import NOTHING, Markup, fill, joined
from pdffleet.reports.summary.totals import FinalState
from pdffleet.store.job_folder import JobFolder

_HEAD = """\
<title>{title}</title>
{reload}<noscript><style>#totals a[href^="#"] {{ color: inherit; text-decoration: none; pointer-events: none }}\
</style></noscript>
"""
_RELOAD = Markup('<noscript><meta http-equiv="refresh" content="30"></noscript>\n')
_PROGRESS = """\
<section class="notice {state}" aria-label="Progress">
<p><strong>This job is unfinished: it {job_state}.</strong> {explanation}</p>
{caveat}{earlier}<dl class="figures">
{figures}</dl>
</section>
"""
_ENDED_BEFORE = Markup(
    "<p>An earlier run of this job finished. results.jsonl is from that run, "
    "and a line below shows its earlier result until it is done again.</p>\n"
)
_MAY_BE_KILLED = Markup(
    "<noscript><p>If the time below is minutes old, the job has been killed since.</p></noscript>\n"
)
_STATE_PHRASES = {"running": "is running", "stopped": "was stopped", "exported": "was exported before its end"}
_FIGURE = '<div data-name="{0}"><dt>{0}</dt><dd>{1}</dd></div>\n'
_PAGE_LINK = '<a href="{}">{:,} to {:,} <span class="quiet">{:,} failed</span></a>\n'
# These keep any text from ending the <script> that holds it.
_JSON_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&'"}


class Progress(NamedTuple):
    """The state of an unfinished job, as the first page shows it."""

    state: Literal["running", "stopped", "exported"]
    explanation: str
    figures: list[tuple[str, str]]


def done_figure(done: int, failed: int, total: int) -> tuple[str, str]:
    return "Done", f"{done:,} of {total:,} lines, {failed:,} of them failed"


def write(writer: parts.Writer, total: int, job_state: FinalState | Progress, notice: Callable[[str], None]) -> None:
    folder, links = writer.folder, writer.links
    listed = [writer.parts[number] for number in sorted(writer.parts)]
    all_counts = counts.combined([part.counts for part in listed])
    ending, progress = (job_state, None) if isinstance(job_state, FinalState) else (None, job_state)
    sections = {
        "progress": _progress(folder, progress) if progress else NOTHING,
        "totals": totals.of(folder, total, all_counts, ending),
        "footer": render.footer(folder, links, up="", has_ended=bool(ending)),
    }
    outcome = f"{all_counts.ok:,} of {total:,} converted{', as a sample' if ending and ending.totals.waiting else ''}"
    advice = render.advice_for(folder)
    state = {
        "title": f"{folder.summary.stem}: {f'unfinished ({progress.state})' if progress else outcome} · pdffleet",
        "state": progress.state if progress else "ended",
        "updated": round(time.time() * 1000),
        "folder": links.to_output(folder.relative("summary/")),
        "origins": sorted(links.origins),
        "parts": [
            {"number": part.number, "lastPlace": part.last_place, "version": part.version, "label": part.label_column}
            for part in listed
        ],
        "segments": sorted(writer.text_store.segments),
        "pagesRead": ending.pages if ending and ending.texts_cut_short else None,
        "imagePage": writer.image_page,
        "version": pdffleet.__version__,
        "listed": all_counts.ok + all_counts.failed,
        "total": total,
        "keptNames": writer.kept_names,
        "causes": list(all_counts.causes),
        "warnings": {case: advice[case] for case in all_counts.warnings},
    }
    head = fill(_HEAD, title=state["title"], reload=_RELOAD if state["state"] == "running" else NOTHING)
    body = fill(
        render.template("overview.html"),
        name=folder.summary.stem,
        operations=joined(fill("<option>{}</option>", operation) for operation in FORMATS),
        only_part=lines.EMPTY_LIST if writer.only_part else NOTHING,
        pages=_page_links(folder, listed) if listed and writer.count > 1 else NOTHING,
        state=Markup(json.dumps(state, sort_keys=True).translate(_JSON_ESCAPES)),
        script=render.script(),
        **sections,
    )
    files.put_summary(folder, lines.put_into(render.page(links, head, body), writer.only_part), notice)
    files.put_data(folder, "state.js", state | {"sections": {name: str(html) for name, html in sections.items()}})


def _progress(folder: JobFolder, progress: Progress) -> Markup:
    figures = [*progress.figures, ("As of", render.now())]
    return fill(
        _PROGRESS,
        state=progress.state,
        job_state=_STATE_PHRASES[progress.state],
        caveat=_MAY_BE_KILLED if progress.state == "running" else NOTHING,
        explanation=progress.explanation,
        earlier=_ENDED_BEFORE if folder.results.exists() and progress.state != "exported" else NOTHING,
        figures=joined(fill(_FIGURE, name, figure) for name, figure in figures),
    )


def _page_links(folder: JobFolder, listed: Sequence[parts.Part]) -> Markup:
    start = quote(folder.relative("summary/"))
    links = [
        fill(_PAGE_LINK, start + part.page, part.first_line, part.last_line, part.counts.failed) for part in listed
    ]
    return fill('<nav class="pages" aria-label="Pages">\n{}</nav>\n', joined(links))
