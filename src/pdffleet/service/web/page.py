"""The page for people who do not program, and its sign-in."""

import asyncio
from http import HTTPStatus
from urllib.parse import parse_qs

from litestar import Response, get, post
from litestar.datastructures import Cookie

from pdffleet.service.people import SESSION_SECONDS
from pdffleet.service.web.context import Request, query_of, service_of
from pdffleet.service.web.gate import cookie_name

_LONGEST_FORM = 4096


@get("/")
async def home(request: Request) -> Response[str]:
    """A link with a token signs its reader in, unless another site has led there, which could choose whose it is."""
    token = dict(query_of(request)).get("token")
    if token and request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
        return await _signed_in(request, token)
    return _page(request) if request.user else _sign_in_page(is_refused=False)


@post("/sign-in", request_max_body_size=_LONGEST_FORM)
async def sign_in(request: Request) -> Response[str]:
    form = parse_qs((await request.body()).decode(errors="replace"))
    return await _signed_in(request, form.get("token", [""])[0])


@post("/sign-out")
async def sign_out(request: Request) -> Response[str]:
    service = service_of(request)
    service.people.sign_out(request.cookies.get(cookie_name(service), ""))
    return _to_the_page(request, session="", seconds=0)


async def _signed_in(request: Request, token: str) -> Response[str]:
    if session := await asyncio.to_thread(service_of(request).people.sign_in, token):
        return _to_the_page(request, session, SESSION_SECONDS)
    return _sign_in_page(is_refused=True)


def _to_the_page(request: Request, session: str, seconds: int) -> Response[str]:
    is_secure = request.scope["scheme"] == "https" or request.headers.get("x-forwarded-proto") == "https"
    name = cookie_name(service_of(request))
    cookie = Cookie(name, value=session, max_age=seconds, httponly=True, secure=is_secure, samesite="lax")
    return Response("", status_code=HTTPStatus.SEE_OTHER, headers={"Location": "./"}, cookies=[cookie])


def _page(request: Request) -> Response[str]:
    return Response("signed in", media_type="text/html")


def _sign_in_page(is_refused: bool) -> Response[str]:
    return Response(
        "sign in", media_type="text/html", status_code=HTTPStatus.UNAUTHORIZED, headers={"WWW-Authenticate": "Bearer"}
    )


ROUTES = (home, sign_in, sign_out)
