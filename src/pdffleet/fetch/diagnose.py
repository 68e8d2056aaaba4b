"""Turns HTTP statuses and curl errors into failures, each with an error code and a message that gives the remedy."""

import re
import time
from collections.abc import Mapping
from http import HTTPStatus

import pycurl

from pdffleet.errors import Failure, HostSign

HTTP2_STREAM_ERROR = 92  # pycurl has no name for it

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_ADVICE = {
    401: "it needs a login, which --header can carry",
    403: "the site refuses this download; try --user-agent or --header if it opens in a browser",
    404: "the file has moved or is gone",
    407: "the proxy needs a login, which --proxy can carry",
    410: "the file is gone",
    429: "retry later with a lower --rate or --per-host",
}
_BAD_CERTIFICATE = (pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE)
_BAD_HANDSHAKE = (pycurl.E_SSL_CONNECT_ERROR, pycurl.E_SSL_CIPHER, pycurl.E_SSL_CERTPROBLEM)
_NO_SUCH_FTP_FILE = (pycurl.E_REMOTE_FILE_NOT_FOUND, pycurl.E_REMOTE_ACCESS_DENIED, pycurl.E_FTP_COULDNT_RETR_FILE)


def too_large(limit: int) -> Failure:
    return Failure("too_large", f"The file is larger than the limit of {limit:,} bytes; raise --max-size.")


def unreadable(error: OSError) -> Failure:
    return Failure("not_found", f"The file cannot be read ({error.strerror}); check its disk.", retryable=True)


def truncated(received: int, expected: int | None) -> Failure:
    count = f"{received} of {expected} bytes" if expected else f"{received} bytes, before the end of the file"
    return Failure("truncated", f"The server closed the connection after {count}; retry later.", retryable=True)


def timed_out(seconds: float, received: int) -> Failure:
    message = f"The download took over {seconds:g} s ({received} bytes received); retry with a longer --timeout."
    return Failure("timeout", message, retryable=True)


def unsafe_renegotiation(host: str) -> Failure:
    message = f"{host} lacks secure TLS renegotiation, so no login, key or cookie is sent to it"
    return Failure("tls", f"{message}; pass --insecure to send them all the same.")


def of_status(status: int, headers: Mapping[str, bytes]) -> Failure:
    retryable = status in (408, 429) or status >= 500
    advice = _ADVICE.get(status, "retry later" if retryable else "check the link in a browser")
    label = f"HTTP {status} {_PHRASES.get(status, '')}".rstrip()
    wait = _retry_after(headers) if retryable else None
    if wait:
        label += f" and asked for a wait of {wait:.0f} s"
    sign: HostSign = "throttled" if status == 429 or wait is not None else "failing" if retryable else "answered"
    return Failure("http_error", f"The server answered {label}; {advice}.", retryable, sign, wait)


def of_curl(code: int, detail: str, host: str, received: int, expected: int | None) -> Failure:
    detail = detail.rstrip(". ")
    if code in _BAD_CERTIFICATE:
        message = f"The certificate of {host} was refused ({detail}); trust it with --ca-bundle, or pass --insecure."
        return Failure("tls", message)
    if code in _BAD_HANDSHAKE:
        cut_off = bool(re.search("reset|eof|syscall|failed to receive handshake", detail, re.IGNORECASE))
        return Failure(
            "tls", f"No secure connection to {host} could be made ({detail}).", cut_off, "silent" if cut_off else None
        )
    if code == pycurl.E_PARTIAL_FILE or (received and code in (pycurl.E_RECV_ERROR, HTTP2_STREAM_ERROR)):
        return truncated(received, expected)
    if code in _NO_SUCH_FTP_FILE:
        return Failure("not_found", f"The FTP server has no such file, or refuses to send it ({detail}).")
    if code == pycurl.E_LOGIN_DENIED:
        return Failure("connection", f"{host} refused the login; put the user name and password in the link.")
    if code == pycurl.E_URL_MALFORMAT:
        return Failure("bad_line", f"The link cannot be requested ({detail}).")
    if code in (pycurl.E_COULDNT_CONNECT, pycurl.E_COULDNT_RESOLVE_PROXY):
        what = "The proxy" if "proxy" in detail.lower() else host
        return Failure("connection", f"{what} does not take connections; it may be down.", True, "unreachable")
    return Failure("connection", f"The connection to {host} broke ({detail}); retry later.", True, "silent")


def http_date(value: bytes | None) -> float | None:
    if not value:
        return None
    from email.utils import mktime_tz, parsedate_tz  # slow to load

    try:
        parts = parsedate_tz(value.decode("latin-1"))
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None


def _retry_after(headers: Mapping[str, bytes]) -> float | None:
    value = headers.get("retry-after", b"")
    if re.fullmatch(rb"\d{1,12}(\.\d+)?", value):
        return float(value)
    moment = http_date(value)
    # A date is read against the server's own clock, which may differ from ours.
    return None if moment is None else max(0.0, moment - (http_date(headers.get("date")) or time.time()))
