"""Lays out one page: by its tags if they cover most of it and are in reading order, and by geometry otherwise."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.layout.blocks import captions, lists
from pdffleet.convert.layout.blocks.entries import with_contents_listed
from pdffleet.convert.layout.blocks.headings.marking import mark_headings, mark_title
from pdffleet.convert.layout.blocks.paragraphs import Context
from pdffleet.convert.layout.displays.blocks import release_changed_formulas, with_unparsed_as_pictures
from pdffleet.convert.layout.drafts import Block, Paragraph, Picture, Table
from pdffleet.convert.layout.lines import rows_down_the_page, segments_of, spans_in
from pdffleet.convert.layout.notes.footnotes import take_footnotes
from pdffleet.convert.layout.notes.linking import with_footnotes
from pdffleet.convert.layout.order.insertion import with_strays
from pdffleet.convert.layout.order.running_text import blocks_of, plain_paragraphs
from pdffleet.convert.layout.order.tagged import TaggedPage, ids_of_text, reads_in_order
from pdffleet.convert.layout.order.vertical_pages import place_horizontal_text
from pdffleet.convert.layout.placement import Placement, publish
from pdffleet.convert.layout.regions import margins
from pdffleet.convert.layout.regions.floats import Floats, as_segment
from pdffleet.convert.layout.regions.rotated_tables import sideways_tables, without_headings
from pdffleet.convert.layout.regions.tables.cells import mark_styled_headers
from pdffleet.convert.layout.regions.tables.rules import Ruling
from pdffleet.convert.layout.spans import skew
from pdffleet.convert.layout.spans.bullets import with_bullet, with_ringed_numbers, with_typed_bullets
from pdffleet.convert.layout.spans.drop_caps import with_drop_caps_joined
from pdffleet.convert.layout.spans.icons import Icon, icons_among, icons_that_stay, without_icons
from pdffleet.convert.layout.spans.letter_spacing import with_spaced_letters_joined
from pdffleet.convert.layout.spans.overprints import without_shadows
from pdffleet.convert.layout.spans.signs import with_signs
from pdffleet.convert.layout.spans.tick_boxes import with_tick_boxes
from pdffleet.convert.layout.spans.typed_ticks import with_typed_ticks
from pdffleet.convert.layout.spans.underscores import with_underscores
from pdffleet.convert.layout.spans.watermarks import watermarks_among
from pdffleet.convert.marks import Marks, Span, Word, words_in
from pdffleet.convert.maths.page import PageMaths, take_formulas
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content import page as model

_NO_RULES = Ruling([], [])
_WIDEST_ICON = 80  # points


class _Parts(NamedTuple):
    header: list[Block]
    body: list[Block]
    footer: list[Block]
    margin: list[Block]
    notes: Sequence[Paragraph] = ()


def lay_out(marks: Marks, number: int) -> model.Page:
    """Returns the model of page `number`, built from the marks that were read from it.

    The order is: running head, body, footnotes, footer, and then line numbers, rotated text and watermarks.
    """
    angle, maths = marks.angle, take_formulas(marks)
    spans, watermarks = _repaired([span for span in marks.spans if span.angle == angle], marks)
    parts, context = _parts(marks, spans, icons := icons_among(spans, marks), maths)
    if icons and len(staying := icons_that_stay(icons, parts.body)) < len(icons):
        parts, context = _parts(marks, spans, staying, maths)
    if marks.is_vertical:  # the text at the right and left edges is the first and last column, not a header and footer
        head, opening, foot, rest = place_horizontal_text(parts.margin, marks)
        parts = _Parts(head, [*opening, *parts.header, *parts.body, *parts.footer], foot, rest)
    body = with_contents_listed(parts.body, context)
    body = captions.mark_captions(body)  # before headings, since a caption's title may look like one
    body = with_footnotes(body, parts.notes, number, context)
    has_tagged_headings = any(isinstance(block, Paragraph) and block.heading for block in body)
    if has_tagged_headings:
        mark_title(body)
    body = lists.gather_lists(body if has_tagged_headings else mark_headings(body, marks))
    if maths:
        body = list(with_unparsed_as_pictures(body, angle))
    margin = parts.margin + plain_paragraphs(segments_of(watermarks), context)
    blocks = [*_as("header", parts.header), *body, *_as("footer", parts.footer), *_as("margin", margin)]
    if maths:
        release_changed_formulas(blocks)
    # The text and its order are final. Links are added only now, so they cannot change either.
    published = publish(blocks, Placement(marks, number), has_links=any(map(attrgetter("link"), marks.spans)))
    broken = context.hyphens.broken_words()
    return model.Page(number, *marks.size, published, has_tagged_headings=has_tagged_headings, broken_words=broken)


def _repaired(spans: list[Span], marks: Marks) -> tuple[list[Span], list[Span]]:
    """Returns the repaired spans of the page's text and, separately, the spans of watermarks."""
    if not marks.slope and (slope := skew.slope_of(spans)):
        marks.slope, words = slope, words_in(spans)
        skew.turn(words, slope, marks.box)
        spans = spans_in(itertools.chain(*rows_down_the_page(segments_of(words))))  # PDFium sorted them while skewed
    spans = with_spaced_letters_joined(with_underscores(without_shadows(spans), marks.drawing))
    spans = with_typed_bullets(spans)
    if marks.box.width > marks.box.height:  # landscape, like a slide
        spans = with_ringed_numbers(spans, marks.drawing)
    if watermarks := watermarks_among(spans):
        apart = set(watermarks)
        spans = [span for span in spans if span not in apart]
    return with_typed_ticks(with_tick_boxes(with_drop_caps_joined(spans), marks), marks.drawing), watermarks


def _parts(marks: Marks, spans: list[Span], icons: list[Icon], maths: PageMaths | None) -> tuple[_Parts, Context]:
    if icons:
        marks = replace(marks, drawing=without_icons(marks.drawing, icons))
        spans = with_signs(spans, [(icon.sign, icon.label) for icon in icons])
    context = Context.of(spans, marks.angle, maths)
    notes, spans = take_footnotes(spans, marks, context)
    sideways, marks = sideways_tables(marks, _all_blocks)
    parts = (marks.tags and _by_tags(marks, spans, context)) or _by_geometry(marks, spans, context)
    mark_styled_headers(parts.body, marks.drawing.panels)
    return parts._replace(body=with_strays(parts.body, sideways), notes=notes), context


def _all_blocks(marks: Marks) -> list[Block]:
    parts = _by_geometry(marks, marks.spans, Context.of(marks.spans, marks.angle))
    mark_styled_headers(parts.body, [])
    return [*parts.header, *parts.body, *parts.footer]


def _by_tags(marks: Marks, spans: list[Span], context: Context) -> _Parts | None:
    """Returns the page's parts according to its tags, or None if the tags cannot be trusted."""
    of_text = ids_of_text(marks.tags)
    floats = Floats(marks, spans, context)
    floats.take_figures(lambda segment: segment.spans[0].tag in of_text)
    numbers = floats.take_line_numbers()
    spans = spans_in(floats.remaining.segments())
    page = TaggedPage(spans, marks.drawing.rules, context, floats.code)
    body = page.blocks([*marks.tags])
    untagged = page.untagged()
    if not body or _word_count(untagged) > _word_count(spans) / 2 or not reads_in_order(body):
        return None

    loose = segments_of(untagged)
    top, bottom = min(block.box.top for block in body), max(block.box.bottom for block in body)
    above = [segment for segment in loose if segment.y < top and margins.is_in_margin(segment, marks.box)]
    below = [segment for segment in loose if segment.top > bottom and margins.is_in_margin(segment, marks.box)]
    outside = {*above, *below}
    among = [segment for segment in loose if segment not in outside]
    strays = [*blocks_of(among, context, _NO_RULES, []), *_row_by_row(floats.blocks), *page.untagged_code()]
    body = with_strays(body, strays)
    margin = [*numbers, *_rotated_text(without_headings(floats.remaining.rotated(), body, context), context)]
    return _Parts(plain_paragraphs(above, context), body, plain_paragraphs(below, context), margin)


def _by_geometry(marks: Marks, spans: list[Span], context: Context) -> _Parts:
    floats = Floats(marks, spans, context)
    ruling = Ruling.of(floats.rules + floats.take_typed_rules())
    floats.take_tables_and_figures(ruling)
    numbers = floats.take_line_numbers()
    dots = floats.bullets
    segments = [with_bullet(each, dots[each]) if each in dots else each for each in floats.remaining.segments()]
    in_flow = [block for block in floats.blocks if _affects_columns(block)]
    aside = _row_by_row([block for block in floats.blocks if not _affects_columns(block)])
    header, rest, footer = margins.head_body_and_foot(
        [*segments, *map(as_segment, [*in_flow, *floats.code])], marks.box
    )
    body = with_strays(blocks_of(rest, context, ruling, floats.panels), aside)
    margin = [*numbers, *_rotated_text(without_headings(floats.remaining.rotated(), body, context), context)]
    return _Parts(plain_paragraphs(header, context), body, plain_paragraphs(footer, context), margin)


def _word_count(spans: list[Span]) -> int:
    return sum([span.word_count for span in spans])


def _affects_columns(block: Table | Picture) -> bool:
    """Returns whether the block counts when finding columns. An icon or a backdrop would only disturb them."""
    return isinstance(block, Table) or not (block.is_backdrop or (not block.labels and block.box.width < _WIDEST_ICON))


def _row_by_row(floats: list[Table | Picture]) -> list[Block]:
    rows = runs_of(sorted(floats, key=attrgetter("box.top")), lambda row, each: each.box.top < row[0].box.bottom)
    return [block for row in rows for block in sorted(row, key=attrgetter("box.x0"))]


def _rotated_text(words: list[Word], context: Context) -> list[Block]:
    """Returns the blocks of rotated text: stamps, watermarks and notes that run up the margin."""
    by_angle = defaultdict(list)
    for word in words:
        by_angle[word.angle].append(word)
    return [block for group in by_angle.values() for block in blocks_of(segments_of(group), context, _NO_RULES, [])]


def _as(role: model.Role, blocks: list[Block]) -> list[Block]:
    for block in blocks:
        block.role = role
    return blocks
