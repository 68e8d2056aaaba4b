"""Renders the totals and tables of the summary's first page as HTML."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from pdffleet.model.warnings import code_of
from pdffleet.reports.refresh import REPORT, RefreshReport
from pdffleet.reports.summary.counts import Counts, Example
from pdffleet.reports.summary.markup import NOTHING, Markup, fill, joined
from pdffleet.reports.summary.render import advice_for
from pdffleet.reports.tally import Cause, ForecastText, Tally
from pdffleet.store.job_folder import JobFolder, as_argument


class FinalState(NamedTuple):
    totals: Tally
    pages: str  # as in --pages
    texts_cut_short: int


_FIGURES = """\
<dl class="totals">
<div><dt>Lines</dt><dd>{lines}</dd></div>
<div class="good"><dt>Converted</dt><dd><a href="#status=ok">{ok:,}</a></dd></div>
<div class="{tone}"><dt>Failed</dt><dd><a href="#status=error">{failed:,}</a></dd></div>
{unlisted}</dl>
<div class="bar" role="img" aria-label="{ok} converted and {failed} failed">\
<span style="width: {ok_share}"></span><span style="width: {failed_share}"></span></div>
"""
_SAMPLE = """\
<p><strong>This is a sample of {:,} of the job's sources.</strong> The lines that are waiting are not listed, \
here or in results.jsonl. The same command without <kbd>--sample</kbd> does them.</p>
"""
_CUT_SHORT = """\
<p>The text of {count:,} {pdfs} is not whole, as this job has <kbd>--pages {pages}</kbd>. \
To read every page, run it with <kbd>--pages all</kbd>.</p>
"""
_LOSSES = """\
<p>A source that is gone, or can no longer be converted, keeps its earlier outputs and counts as converted. \
The first of these:</p>
<ul id="losses">
{}</ul>
"""
_LOSS = '<li><a href="{view}">Line {line}</a>, {change}: <bdi>{url}</bdi> <code>{error}</code></li>\n'
_FORECAST = """\
<h2>{title}</h2>
<table>
<tbody>
{rows}</tbody>
</table>
<p class="quiet">{notes}</p>
"""
_TABLE = """\
<h2>{}</h2>
<table>
<thead><tr><th class="count">Lines</th>{}</tr></thead>
<tbody>
{}</tbody>
</table>
"""
_CAUSE = """\
<tr><td class="count"><a href="{view}" aria-label="{lines:,} with {label}">{lines:,}</a></td>\
<td><a href="{view}"><code>{label}</code></a> <span class="quiet">{example}</span></td>
<td class="hosts">{hosts}</td></tr>
"""
_HOST = '<div><a href="{}">{} <span class="quiet">({:,})</span></a></div>'
_RETRY = '<p class="quiet">{:,} of these may pass on another try: <kbd>pdffleet retry {}</kbd></p>\n'
_WARNING = """\
<tr><td class="count"><a href="{view}" aria-label="{lines:,} with {code}">{lines:,}</a></td>\
<td><a href="{view}"><code class="warning">{code}</code></a> <span class="quiet">{advice}</span></td></tr>
"""


def of(folder: JobFolder, total: int, counts: Counts, ending: FinalState | None) -> Markup:
    parts = [_figures(total, counts, has_ended=bool(ending))]
    if ending:
        parts += _final_notes(folder, ending)
    if counts.causes:
        parts += _causes(folder, counts, ending.totals if ending else Tally())
    if counts.warnings:
        parts.append(_warnings(folder, counts))
    return joined(parts)


def _figures(total: int, counts: Counts, has_ended: bool) -> Markup:
    unlisted, label = total - counts.ok - counts.failed, "Waiting" if has_ended else "Not listed yet"
    return fill(
        _FIGURES,
        lines=f"{total:,}" if unlisted else fill('<a href="#status=">{:,}</a>', total),
        ok=counts.ok,
        failed=counts.failed,
        tone="poor" if counts.failed else "",
        unlisted=fill("<div><dt>{}</dt><dd>{:,}</dd></div>\n", label, unlisted) if unlisted > 0 else NOTHING,
        ok_share=f"{100 * counts.ok / (total or 1):.2f}%",
        failed_share=f"{100 * counts.failed / (total or 1):.2f}%",
    )


def _final_notes(folder: JobFolder, ending: FinalState) -> Iterator[Markup]:
    totals = ending.totals
    if totals.waiting:
        yield fill(_SAMPLE, totals.sample)
    if count := ending.texts_cut_short:
        yield fill(_CUT_SHORT, count=count, pdfs="PDFs" if count > 1 else "PDF", pages=ending.pages)
    if totals.refreshed:
        yield from _refresh(folder, totals.refreshed)
    if totals.forecast:
        yield _forecast(totals.forecast)


def _refresh(folder: JobFolder, findings: RefreshReport) -> Iterator[Markup]:
    yield fill("<h2>The last refresh</h2>\n")
    yield fill("<p>{} {} lists all but the unchanged.</p>\n", findings.totals_sentence(), folder.relative(REPORT))
    losses = [fill(_LOSS, view=_view(search=f"line {each.line}"), **each._asdict()) for each in findings.first_losses]
    if losses:
        yield fill(_LOSSES, joined(losses))


def _forecast(forecast: ForecastText) -> Markup:
    rows = [fill("<tr><td>{}</td><td>{}</td></tr>\n", name, figure) for name, figure in forecast.figures]
    return fill(_FORECAST, title=forecast.title, rows=joined(rows), notes=" ".join(forecast.notes))


def _causes(folder: JobFolder, counts: Counts, totals: Tally) -> Iterator[Markup]:
    tallied = {cause.label: cause for cause in totals.causes}
    rows = []
    for label, lines in counts.causes.items():
        example, hosts = _example(counts.examples[label], lines), joined(_hosts(label, tallied.get(label)))
        rows.append(fill(_CAUSE, view=_view(cause=label), lines=lines, label=label, example=example, hosts=hosts))
    yield fill(_TABLE, "Errors by cause and host", Markup("<th>Cause</th><th>Hosts</th>"), joined(rows))
    if totals.retryable:
        yield fill(_RETRY, totals.retryable, as_argument(folder.summary.name))


def _example(example: Example, lines: int) -> str:
    if example.same >= lines:
        return example.message
    opening = "All are like" if example.alike == lines else "For example,"
    return f"{opening} line {example.line}: {example.message.removeprefix(f'Line {example.line}: ')}"


def _hosts(label: str, cause: Cause | None) -> Iterator[Markup]:
    """Yields links to the hosts of a cause. Hosts are counted only after the job ends; until then, one link to all."""
    by_host = _view(cause=label, view="hosts")
    if not cause:
        yield fill('<a href="{}">By host</a>', by_host)
        return
    for host, count in cause.hosts:
        yield fill(_HOST, _view(cause=label, host=host), host, count)
    if cause.host_count > len(cause.hosts):
        yield fill('<a href="{}">All {:,} hosts</a>', by_host, cause.host_count)


def _warnings(folder: JobFolder, counts: Counts) -> Markup:
    advice = advice_for(folder)
    rows = [
        fill(_WARNING, view=_view(warning=case), lines=lines, code=code_of(case), advice=advice[case])
        for case, lines in counts.warnings.items()
    ]
    return fill(_TABLE, "Warnings", Markup("<th>Warning</th>"), joined(rows))


def _view(**filters: str) -> str:
    """Returns the URL fragment that shows the lines that match these filters."""
    return "#" + urlencode(filters)
