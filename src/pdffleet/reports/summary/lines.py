"""Renders rows as HTML, for reading without JavaScript. scripts/lines.js renders the same markup.

There may be millions of rows, so their text is escaped in bulk, and the renderer only ever sees the escaped copy.
"""

from typing import NamedTuple

from pdffleet.model.formats import FORMATS
from pdffleet.model.warnings import code_of
from pdffleet.reports.summary.entries import Entry
from pdffleet.reports.summary.links import name_of
from pdffleet.reports.summary.markup import Markup, escape, escape_all
from pdffleet.store.sinks.contract import is_remote

_START, _END = b'<ol id="lines">\n', b"</ol>"
EMPTY_LIST = Markup((_START + _END).decode())
_MOST_LISTED = 20  # of a line's outputs
_WITHOUT_CHARSET = (".txt", ".md", ".json", ".jsonl", ".csv")  # a plain web server would show these garbled
_BATCH = 50  # rows: a batch fits the CPU cache, and is freed before the garbage collector runs


def rows_of(entries: list[Entry], kept_names: list[str], advice: dict[str, str], up: str) -> bytes:
    """Returns the entries as HTML. `up` is the relative path from the page to the summary's folder."""
    renderer = _Renderer(escape_all(kept_names, list[str]), escape_all(advice, dict[str, str]), escape(up))
    batches = (escape_all(entries[start : start + _BATCH], list[Entry]) for start in range(0, len(entries), _BATCH))
    return b"".join([renderer.row(entry).encode() for batch in batches for entry in batch])


def put_into(page: bytes, rows: bytes) -> bytes:
    """Inserts the rows into the page's `EMPTY_LIST`. This comes last, so that earlier steps do not copy megabytes."""
    return page.replace(_START, _START + rows, 1)


def found_in(page: bytes) -> bytes:
    return page.partition(_START)[2].rpartition(_END)[0]


class _Renderer(NamedTuple):
    kept_names: list[str]
    advice: dict[str, str]
    up: str

    def row(self, entry: Entry) -> str:
        if entry.cause:
            status, preview = "error", ""
            outcome = f'<span class="why">{entry.message} <code>{entry.cause}</code></span>'
        else:
            status, preview = "ok warned" if entry.warnings else "ok", self._preview(entry)
            outcome = self._made(entry)
        url, line = entry.url, entry.line
        source = f"<bdi>{url}</bdi>" if entry.link is None else f'<a href="{entry.link or url}">{url}</a>'
        snippet = f'<p class="snippet" dir="auto">{entry.snippet}</p>' if entry.snippet else ""
        return (
            f'<li class="{status}" data-line="{line}"><span class="number">{line}</span><div>'
            f"<p><b>{entry.operation or 'Unknown'}</b>: {source}, {outcome}</p>{self._record(entry)}{snippet}"
            f"</div>{preview}</li>\n"
        )

    def _made(self, entry: Entry) -> str:
        links = entry.made[0].links
        more = f"and {len(links) - _MOST_LISTED:,} more, listed in results.jsonl" if len(links) > _MOST_LISTED else ""
        outputs = "".join(map(self._output, links[:_MOST_LISTED])) or "no tables"
        html = f'<span class="made">{outputs}{more}</span>'
        for case, pages in zip(entry.warnings, entry.warning_pages, strict=True):
            html += f' <code title="{self.advice[case]}">{code_of(case)}</code>'
            html += pages and f' <span class="quiet">{pages}</span>'
        return html

    def _output(self, link: str) -> str:
        name = escape(name_of(link))  # which has lost its percent escapes
        download = " download" if link.endswith(_WITHOUT_CHARSET) else ""
        return f'<a href="{"" if is_remote(link) else self.up}{link.partition("#")[0]}"{download}>{name}</a> '

    def _record(self, entry: Entry) -> str:
        fields = list(zip(self.kept_names, entry.kept, strict=True))
        if entry.title:
            fields.append(("PDF title", entry.title))
        if entry.page_count and entry.page_count > 1:
            fields.append(("PDF pages", f"{entry.page_count:,}"))
        spans = [f"<span><i>{name}</i> <bdi>{value}</bdi></span> " for name, value in fields if value]
        return f'<p class="record">{"".join(spans)}</p>' if fields else ""

    def _preview(self, entry: Entry) -> str:
        if not FORMATS[entry.operation].is_image or is_remote(image := entry.made[0].links[0]) or "#" in image:
            return ""
        return (
            f'<noscript><a class="preview" href="{self.up}{image}"><img src="{self.up}{image}" '
            f'alt="Image of line {entry.line}" loading="lazy" decoding="async" width="84" height="108"></a></noscript>'
        )
