"""Fills the summary's templates. Everything in them is escaped, and the one script is pinned by its hash."""

import base64
import functools
import hashlib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup

import pdffleet
from pdffleet.job.folder import JobFolder
from pdffleet.job.summary.links import Links
from pdffleet.model import OPERATIONS, WARNING_ADVICE

GENERATOR = '<meta name="generator" content="pdffleet'
_TEMPLATES = Path(__file__).with_name("templates")


class PageInfo(NamedTuple):
    number: int
    name: str
    first_line: int
    last_line: int
    failed: int


def render(template: str, folder: JobFolder, links: Links, **values: object) -> bytes:
    page = _environment().get_template(template).render(folder=folder, links=links, **values)
    return page.encode(errors="replace")


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    script = (_TEMPLATES / "filter.js").read_text(encoding="utf-8")
    environment.filters |= {"number": "{:,}".format, "path": quote}
    environment.globals |= {
        "version": pdffleet.__version__,
        "operations": OPERATIONS,
        "advice": WARNING_ADVICE,
        "style": Markup((_TEMPLATES / "style.css").read_text(encoding="utf-8")),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment
