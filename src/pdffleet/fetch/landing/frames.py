"""Distinguishes the frames that may hold a page's document from trackers, videos and menus."""

import re

from pdffleet.fetch.landing import addresses
from pdffleet.fetch.landing.markup import Frame, Markup, is_typed_pdf, media_type

_LARGEST_TRACKER = 10  # pixels, in width or in height
_MOST_TEXT_IN_A_VIEWER = 500  # characters: a title, and a line for browsers without frames

_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_SIZE_IN_STYLE = re.compile(r"(?<![\w-])(?:width|height)\s*:([^;]*)", re.I)
_PIXELS = re.compile(r"(\d{1,5})(?:px)?")
_DOCUMENT_TYPES = ("", "text/html", "application/octet-stream")
_MEDIA_PATH = re.compile(r"\.(gif|jpe?g|png|svg|webp|swf|mp[34]|mov|webm|ogg|wav)$|/(embed|videos?|player)(/|$)", re.I)
_WIDGET_HOST = re.compile(
    r"(^|\.)(youtube(-nocookie)?|vimeo|dailymotion|soundcloud|spotify|facebook|twitter|disqus|doubleclick"
    r"|googletagmanager|googlesyndication|recaptcha|hcaptcha)\.(com|net)$|^(www|maps|calendar)\.google\.com$"
)


def candidates(markup: Markup, page: str, base: str) -> list[str]:
    """Returns the addresses of the frames that may hold the document. PDF frames win over most others."""
    home = addresses.host_and_path(page)[0]
    pdfs, others = [], []
    for frame in markup.frames:
        if not (url := addresses.resolve(base, frame.address, markup.encoding)):
            continue
        file = addresses.in_viewer(url)
        if file or is_typed_pdf(frame.attributes) or _looks_like_a_pdf(url):
            pdfs.append((file or url, _is_hidden(frame)))
        elif not (_is_hidden(frame) or frame.in_noscript or _is_widget(frame, url)):
            others.append(url)
    at_home = [url for url in others if addresses.host_and_path(url)[0] == home]
    # Some pages start a download in a hidden frame. On a page with other content, it is a closed dialog instead.
    is_viewer = markup.text_length <= _MOST_TEXT_IN_A_VIEWER
    shown = [url for url, hidden in pdfs if not hidden]
    if wanted := shown or [url for url, _ in pdfs if is_viewer and not others]:
        return wanted + [url for url in at_home if not addresses.host_and_path(url)[1].endswith((".html", ".htm"))]
    return others if is_viewer else at_home


def _looks_like_a_pdf(url: str) -> bool:
    return bool(re.search(r"(?i)[./=]pdf($|[/?&;])|^https?://drive\.usercontent\.google\.com/", url))


def _is_hidden(frame: Frame) -> bool:
    style = frame.attributes.get("style", "")
    sizes = [frame.attributes.get("width", ""), frame.attributes.get("height", ""), *_SIZE_IN_STYLE.findall(style)]
    is_tiny = any((pixels := _PIXELS.fullmatch(size.strip())) and int(pixels[1]) <= _LARGEST_TRACKER for size in sizes)
    return is_tiny or "hidden" in frame.attributes or bool(_HIDING_STYLE.search(style))


def _is_widget(frame: Frame, url: str) -> bool:
    host, path = addresses.host_and_path(url)
    plays = "autoplay" in frame.attributes.get("allow", "") or media_type(frame.attributes) not in _DOCUMENT_TYPES
    return plays or bool(_WIDGET_HOST.search(host) or _MEDIA_PATH.search(path))
