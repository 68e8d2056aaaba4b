"""The templates, frame and footer of all summary pages. The content security policy pins the inline script by hash."""

import base64
import functools
import hashlib
import time
from pathlib import Path
from urllib.parse import quote

import pdffleet
from pdffleet.model.warnings import WARNING_ADVICE
from pdffleet.reports.summary.links import Links
from pdffleet.reports.summary.markup import NOTHING, Markup, fill
from pdffleet.store.job_folder import JobFolder, as_argument

_HERE = Path(__file__).parent
# Each script may use those before it.
_SCRIPTS = (
    "data", "search", "index", "address", "thumbnails", "markdown", "formats", "hits", "lines", "reading", "viewer",
    "place", "page",
)  # fmt: skip
_EXPIRY = """\
<p><strong>The outputs are in S3. Their signed links expire on {}</strong>, or with the credentials that signed them \
if that is sooner. Run the job's command again for new ones.</p>
"""


def page(links: Links, head: Markup, body: Markup) -> bytes:
    html = fill(
        template("base.html"),
        version=pdffleet.__version__,
        own="'self' file:",
        origins=" ".join(sorted(links.origins)),
        script_hash=base64.b64encode(hashlib.sha256(script().encode()).digest()).decode(),
        style=template("style.css"),
        head=head,
        body=body,
    )
    return html.removesuffix("\n").encode(errors="replace")


def footer(folder: JobFolder, links: Links, up: str, has_ended: bool) -> Markup:
    expiry = fill(_EXPIRY, links.expiry.strftime("%Y-%m-%d %H:%M UTC")) if links.expiry else NOTHING
    address = up + quote(folder.relative("results.jsonl"))
    results = fill(' Every line shown is also in <a href="{}">results.jsonl</a>.', address) if has_ended else NOTHING
    return fill("{}<p>Made by pdffleet {}.{}</p>", expiry, pdffleet.__version__, results)


def now() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z")


def advice_for(folder: JobFolder) -> dict[str, str]:
    """Returns the advice for each warning case, with this job's OUTPUT filled in."""
    output = as_argument(folder.summary.name)  # for a command that is run in the summary's folder
    return {case: advice.replace("OUTPUT", output) for case, advice in WARNING_ADVICE.items()}


@functools.cache
def template(name: str) -> Markup:
    return Markup((_HERE / "templates" / name).read_text(encoding="utf-8"))


@functools.cache
def script() -> Markup:
    return Markup("\n".join((_HERE / "scripts" / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS))
