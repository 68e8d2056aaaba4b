"""Parses a web page for the tags that may point to a PDF. No script is run.

The HTML parser in lxml's Windows wheel is older: it misses tags after </html>, and finds them inside a <textarea>.
"""

import codecs
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

import webencodings

from pdffleet.fetch import sniff

DEEPEST_NESTING = 2000  # elements; the parser searches all the open ones for each stray end tag
MOST_ADDRESSES = 1000  # in frames and other tags; resolving each costs time in proportion to the base's length

_CHUNK_SIZE = 16 * 1024  # bytes; also how far the parser may continue after a limit is reached
_CHARSET = rb"""charset\s{0,9}=[\s"']{0,9}([\w:.-]{1,40})"""
_DECLARED_CHARSET = re.compile(rb"<meta\b[^<>]{0,200}?" + _CHARSET + rb"""|<\?xml[^<>]{0,99}encoding=.([\w-]+)""", re.I)
_CITATION_NAMES = ("citation_pdf_url", "bepress_citation_pdf_url")
_RELATIONS_TO_ITSELF = {"alternate", "canonical", "enclosure", "item"}  # unlike "license", "help" or "next"
_FRAME_SOURCES = {"frame": "src", "iframe": "src", "embed": "src", "object": "data"}
_NOT_SHOWN = ("script", "style", "title", "noscript", "noframes", "iframe")


class TooComplex(Exception):
    """The page exceeds a parsing limit, which the message names."""


@dataclass
class Frame:
    address: str
    attributes: Mapping[str, str]
    in_noscript: bool


@dataclass
class Markup:
    """What a page's tags say about a PDF. Addresses are as written in the page, not yet resolved."""

    encoding: str  # its name in the WHATWG Encoding Standard
    base: str | None = None
    citations: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    refreshes: list[str] = field(default_factory=list)
    noscript_refreshes: list[str] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    text_length: int = 0
    asks_for_password: bool = False
    is_ojs_viewer: bool = False

    @property
    def address_count(self) -> int:
        return sum(map(len, [self.citations, self.links, self.refreshes, self.noscript_refreshes])) + len(self.frames)


def read(file: BinaryIO, content_type: bytes) -> Markup:
    from lxml import etree  # imported late: a job without landing pages does not need it

    encoding = _encoding(file.read(sniff.HEAD_SIZE), content_type)
    file.seek(0)
    texts, encoding = webencodings.iter_decode(iter(functools.partial(file.read, _CHUNK_SIZE), b""), encoding)
    markup = Markup(encoding.name if encoding else "utf-8")
    parser = etree.HTMLParser(target=_Collector(markup), encoding="utf-8", no_network=True)
    parser.feed(b"<!doctype html>")  # lxml treats an empty page as an error
    for text in texts:
        parser.feed(text.encode(errors="replace"))
    parser.close()
    return markup


def media_type(attributes: Mapping[str, str]) -> str:
    return attributes.get("type", "").partition(";")[0].strip().lower()


def is_typed_pdf(attributes: Mapping[str, str]) -> bool:
    return media_type(attributes) in ("application/pdf", "application/x-pdf")


def _encoding(head: bytes, content_type: bytes) -> str:
    """Returns the page's declared or likely encoding. A byte order mark overrides it later."""
    if (sent := re.search(_CHARSET, content_type, re.I)) and webencodings.lookup(sent[1].decode()):
        return sent[1].decode()
    if declared := _DECLARED_CHARSET.search(head):
        known = webencodings.lookup((declared[1] or declared[2]).decode())
        if known and not known.name.startswith("utf-16"):  # UTF-16 cannot be right: the tag was readable as ASCII
            return str(known.name)
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "windows-1252"
    return "utf-8"


class _Collector:
    """An lxml parser target that fills a `Markup` without building a tree."""

    def __init__(self, markup: Markup) -> None:
        self._markup = markup
        self._depth = 0
        self._open = dict.fromkeys((*_NOT_SHOWN, "template"), 0)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > DEEPEST_NESTING:
            raise TooComplex(f"its elements nest deeper than the limit of {DEEPEST_NESTING:,}")
        if attributes and not self._open["template"]:
            self._note(tag, attributes)
            if self._markup.address_count > MOST_ADDRESSES:
                raise TooComplex(f"it has more frames and addresses of files than the limit of {MOST_ADDRESSES:,}")
        if tag in self._open:
            self._open[tag] += 1

    def end(self, tag: str) -> None:
        self._depth -= 1
        if self._open.get(tag):
            self._open[tag] -= 1

    def data(self, text: str) -> None:
        if not any(self._open.values()):
            self._markup.text_length += len(text.strip())

    def close(self) -> None:
        pass

    def _note(self, tag: str, attributes: Mapping[str, str]) -> None:
        markup, in_noscript = self._markup, bool(self._open["noscript"])
        if tag == "meta":
            content = attributes.get("content", "")
            if (attributes.get("name") or attributes.get("property", "")).strip().lower() in _CITATION_NAMES:
                markup.citations.append(content)
            elif attributes.get("http-equiv", "").strip().lower() == "refresh":
                (markup.noscript_refreshes if in_noscript else markup.refreshes).append(content)
        elif tag == "link" and is_typed_pdf(attributes):
            relations = attributes.get("rel", "").lower().split()
            if not relations or _RELATIONS_TO_ITSELF.intersection(relations):
                markup.links.append(attributes.get("href", ""))
        elif tag == "base" and markup.base is None:
            markup.base = attributes.get("href")
        elif tag in _FRAME_SOURCES:
            source = attributes.get("data-src") or attributes.get(_FRAME_SOURCES[tag], "")  # data-src loads lazily
            markup.frames.append(Frame(source, attributes, in_noscript))
        elif tag == "input" and attributes.get("type", "").lower() == "password":
            markup.asks_for_password = True
        elif attributes.get("id") == "pdfCanvasContainer":
            markup.is_ojs_viewer = True
