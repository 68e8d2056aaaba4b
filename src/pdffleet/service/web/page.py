"""The service's web page and its sign-in.

Behind a proxy, the page also works under a path prefix that ends in a slash. This was tried with nginx 1.22 and Caddy
2.6.
"""

import asyncio
import base64
import functools
import hashlib
from datetime import timedelta
from http import HTTPStatus
from pathlib import Path

from litestar import Response, get, post
from litestar.datastructures import Cookie
from msgspec import structs

from pdffleet.reports.summary import render
from pdffleet.reports.summary.markup import Markup, fill, joined
from pdffleet.service.people import SESSION_SECONDS
from pdffleet.service.web.context import Request, pairs_in, query_of, service_of
from pdffleet.service.web.gate import cookie_name

_SCRIPTS = ("address.js", "requests.js", "new-job.js", "job.js", "page.js")
_POLICY = (
    "default-src 'none'; script-src {}; style-src {}; img-src data:; connect-src 'self'; frame-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# The label and the hint of each operation. The first is ticked by default.
_FORMATS = {
    "ToText": ("Text", "Plain words, to read or search"),
    "ToImage": ("Image", "A picture of the first page, or more"),
    "ToSearchablePDF": ("Searchable PDF", "Scans with their text added"),
    "ToHTML": ("Web page", "HTML with headings and pictures"),
    "ToMarkdown": ("Markdown", "Text with headings, lists and tables"),
    "ToTables": ("Tables", "Each table as a spreadsheet (CSV)"),
    "ToPDF": ("Original PDF", "A copy of the file as it is"),
    "ToJSON": ("JSON", "Text and its layout, for programs"),
    "ToChunks": ("Chunks", "Short passages, for search tools"),
}
_TICK = '<label><input type="checkbox" name="op" value="{}"{}><span>{} <small>{}</small></span></label>\n'
_FEEDBACK = Markup('<p class="working" role="status"></p>\n<p class="problem notice" role="alert"></p>\n')
_NOT_VALID = "This token is not valid. Check that it is whole, or ask for a new one."


@get("/")
async def home(request: Request) -> Response[str]:
    """Returns the page or the sign-in form. A link with a token signs the visitor in.

    If another site led to the link, the visitor must confirm, since that site could have chosen whose token it is.
    """
    token = dict(query_of(request)).get("token")
    if token and request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
        return await _signed_in(request, token)
    if request.user:
        return _page(request)
    if token and (person := service_of(request).people.of_token(token)):
        return _sign_in_page(f"This link signs you in as {person}. Go on only if that is you.", token)
    return _sign_in_page(_NOT_VALID if token else "")


@post("/sign-in")
async def sign_in(request: Request) -> Response[str]:
    form = dict(pairs_in(await request.body()))
    return await _signed_in(request, form.get("token", "").rpartition("?token=")[2])  # a pasted link works too


@post("/sign-out")
async def sign_out(request: Request) -> Response[str]:
    service = service_of(request)
    service.people.sign_out(request.cookies.get(cookie_name(service), ""))
    return _to_the_page(request, session="", seconds=0)


async def _signed_in(request: Request, token: str) -> Response[str]:
    if session := await asyncio.to_thread(service_of(request).people.sign_in, token):
        return _to_the_page(request, session, SESSION_SECONDS)
    return _sign_in_page(_NOT_VALID)


def _to_the_page(request: Request, session: str, seconds: int) -> Response[str]:
    is_secure = request.scope["scheme"] == "https" or request.headers.get("x-forwarded-proto") == "https"
    name = cookie_name(service_of(request))
    cookie = Cookie(name, value=session, max_age=seconds, httponly=True, secure=is_secure, samesite="lax")
    return Response("", status_code=HTTPStatus.SEE_OTHER, headers={"Location": "./"}, cookies=[cookie])


def _page(request: Request) -> Response[str]:
    service = service_of(request)
    ticks = (
        fill(_TICK, operation, "" if index else " checked", *words)
        for index, (operation, words) in enumerate(_FORMATS.items())
    )
    body = fill(
        _static("page.html"),
        person=request.user.person,
        formats=joined(ticks),
        options=fill(_static("options.html"), ocr_unless_chosen=f"As usual ({service.rules.options({}).convert.ocr})"),
        changes=fill(_static("options.html"), ocr_unless_chosen="As before"),
        feedback=_FEEDBACK,
        **structs.asdict(service.limits),
    )
    return _whole_page(body, _static(*_SCRIPTS), HTTPStatus.OK, {})


def _sign_in_page(notice: str, token: str = "") -> Response[str]:
    body = fill(_static("sign-in.html"), notice=notice, token=token, days=timedelta(seconds=SESSION_SECONDS).days)
    return _whole_page(body, _static("address.js"), HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"})


def _whole_page(body: Markup, script: Markup, status: HTTPStatus, headers: dict[str, str]) -> Response[str]:
    """Returns a page with its script and style inline, and a content security policy that allows no others."""
    style = joined([render.template("style.css"), _static("page.css")])
    hashes = (
        f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'" for text in (script, style)
    )
    html = str(fill(_static("base.html"), style=style, body=body, script=script))
    headers = headers | {"Content-Security-Policy": _POLICY.format(*hashes)}
    return Response(html, media_type="text/html", status_code=status, headers=headers)


@functools.cache
def _static(*names: str) -> Markup:
    return Markup("\n".join((Path(__file__).parent / "static" / name).read_text(encoding="utf-8") for name in names))


ROUTES = (home, sign_in, sign_out)
