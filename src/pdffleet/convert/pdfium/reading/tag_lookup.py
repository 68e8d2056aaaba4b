"""Looks up a page's tags with pikepdf, in a structure tree that stays open from one run of pages to the next.

The result matches what `tags.py` reads with PDFium. But for every page, PDFium visits all the children of each element
that contains the page, and in a long document one element often holds the paragraphs of all pages.
"""

import functools
from collections import defaultdict
from typing import Any, NamedTuple

import pikepdf

from pdffleet.convert.marks import Tag
from pdffleet.convert.pdfium.opening import qpdf
from pdffleet.convert.pdfium.reading.tags import DEEPEST, WORD_MATHML, alt_text, span

_SLOWER = 20  # looking up an element here costs this many times what PDFium takes to skip one
_WORTH_KEEPING = 50  # children: an element with fewer is parsed again for each page that it is on
_PAGES_SAMPLED = 3  # since one may be blank
_MOST_OBJECTS = 300_000  # qpdf keeps each that it has parsed, at up to a kilobyte

_Key = tuple[int, int]  # an object's number and generation


class _Element(NamedTuple):
    entries: dict[str, Any]
    child_count: int
    places: dict[_Key, int]  # the position of each child element among its children
    content: dict[_Key, dict[int, int]]  # for each page, its marked-content ids by position


def lookup_for(data: bytes, page_count: int) -> "TagLookup | None":
    """Returns a `TagLookup` for the file, or None if the file is damaged, needs a password or is too large."""
    try:
        pdf = qpdf.read(data, None)
        if int(pdf.trailer.Size) > _MOST_OBJECTS or len(pdf.pages) != page_count:
            return None
        return TagLookup(pdf)
    except qpdf.DAMAGE:
        return None


class TagLookup:
    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf  # kept, since its objects are valid only while it is alive
        self._pages = [page.obj for page in pdf.pages]
        self._root = pdf.Root.StructTreeRoot
        self._roles = {name: str(role) for name, role in self._root.get("/RoleMap", {}).items()}
        self._parents = pikepdf.NumberTree(pdf.make_indirect(self._root.ParentTree))
        self._elements: dict[_Key, _Element] = {}

    def tags_on(self, number: int) -> list[Tag]:
        """Returns the page's tags, or an empty list if their part of the tree is damaged."""
        self._elements = {key: each for key, each in self._elements.items() if each.child_count > _WORTH_KEEPING}
        page = self._pages[number - 1]
        try:
            children = self._children(self._root, page.objgen, self._elements_on(page), 0)
        except qpdf.DAMAGE:
            return []
        return [child for child in children if isinstance(child, Tag)]

    @functools.cached_property
    def is_quicker(self) -> bool:
        """Whether this lookup beats PDFium, estimated from the elements that PDFium would skip on the middle pages."""
        number = len(self._pages) // 2
        own = passed_over = 0
        for sample in range(number, number + _PAGES_SAMPLED):
            self.tags_on(sample)
            own += len(self._elements)
            passed_over += sum([len(element.places) for element in self._elements.values()])
        return passed_over > _SLOWER * own

    def _elements_on(self, page: Any) -> dict[_Key, list[Any]]:
        """Returns the elements that hold the page's content, and their ancestors, grouped by parent."""
        by_parent: defaultdict[_Key, list[Any]] = defaultdict(list)
        seen = {self._root.objgen}
        for element in self._parents[int(page.StructParents)]:
            while element is not None and element.objgen not in seen:
                seen.add(element.objgen)
                parent = self._element(element).entries.get("/P", self._root)
                by_parent[parent.objgen].append(element)
                element = parent
        return by_parent

    def _children(self, parent: Any, page: _Key, on_page: dict[_Key, list[Any]], depth: int) -> list[Tag | int]:
        entries, child_count, places, content = self._element(parent)
        children: dict[int, Tag | int] = dict(content.get(page, ()))
        for child in on_page.get(parent.objgen, ()) if depth < DEEPEST else ():
            if (place := places.get(child.objgen)) is not None:
                children[place] = self._tag(child, page, on_page, depth + 1)
        if self._kind(entries) == "TR":  # a cell with nothing in it would shift the columns
            return [children.get(place, Tag("TD", [])) for place in range(child_count)]
        return [children[place] for place in sorted(children)]

    def _tag(self, element: Any, page: _Key, on_page: dict[_Key, list[Any]], depth: int) -> Tag:
        entries = self._element(element).entries
        tag = Tag(self._kind(entries), self._children(element, page, on_page, depth))
        if tag.kind == "Figure":
            tag.alt = alt_text(str(entries.get("/Alt", "")))
        elif tag.kind == "Formula":
            tag.source = _source_of(entries)
        elif tag.kind in ("TD", "TH"):
            for attributes in _listed(entries.get("/A")):
                if isinstance(attributes, pikepdf.Dictionary):
                    spans: dict[str, Any] = dict(attributes.items())
                    tag.columns = span(spans.get("/ColSpan", tag.columns))
                    tag.rows = span(spans.get("/RowSpan", tag.rows))
        return tag

    def _kind(self, entries: dict[str, Any]) -> str:
        name = str(entries.get("/S", ""))
        return self._roles.get(name, name).removeprefix("/")

    def _element(self, element: Any) -> _Element:
        if (key := element.objgen) not in self._elements:
            self._elements[key] = _parsed(element)
        return self._elements[key]


def _source_of(entries: dict[str, Any]) -> str:
    """Returns a formula's MathML or LaTeX. PDF 2.0 attaches those as files, which PDFium does not give."""
    streams = [each.EF.F for each in _listed(entries.get("/AF")) if "/EF" in each and "/F" in each.EF]
    for kind in ("mathml", "tex"):
        for stream in streams:
            if kind in str(stream.get("/Subtype", "")) and (data := qpdf.unpacked(stream)):
                return data.decode("utf-8-sig", "replace")
    attributes = [each for each in _listed(entries.get("/A")) if isinstance(each, pikepdf.Dictionary)]
    stated = [*[each.get(f"/{WORD_MATHML}") for each in attributes], entries.get("/Alt"), entries.get("/ActualText")]
    return next((str(each) for each in stated if each is not None), "")


def _parsed(element: Any) -> _Element:
    entries = dict(element.items())
    children = _listed(entries.pop("/K", None))
    own_page = entries["/Pg"].objgen if "/Pg" in entries else (0, 0)
    places, content = {}, defaultdict[_Key, dict[int, int]](dict)
    for place, child in enumerate(children):
        if isinstance(child, int):
            content[own_page][place] = child
        elif child is not None and "/MCID" in child:
            content[child.Pg.objgen if "/Pg" in child else own_page][place] = child.MCID
        elif child is not None:
            places[child.objgen] = place
    return _Element(entries, len(children), places, content)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, pikepdf.Array) else [value]
