"""LibreOffice, printing slides from a .pptx."""

import pptx
from pptx.dml.color import RGBColor
from pptx.enum.text import PP_ALIGN
from pptx.util import Cm, Pt

from ..truth import runs_of
from .common import coloured_lines, print_with_libreoffice, right_aligned

TITLE_SLIDE, TITLE_AND_CONTENT, TITLE_ONLY = 0, 1, 5  # layouts of the default template


def print_pdf(document, style, folder):
    file = pptx.Presentation()
    first = file.slides.add_slide(file.slide_layouts[TITLE_SLIDE])
    add_run(first.shapes.title.text_frame.paragraphs[0], document.title, style.font, 40)
    add_run(first.placeholders[1].text_frame.paragraphs[0], document.byline, style.font, 24)
    for number, (heading, body) in enumerate(zip(document.blocks[::2], document.blocks[1::2], strict=True), 2):
        slide = file.slides.add_slide(file.slide_layouts[TITLE_AND_CONTENT if body.kind == "list" else TITLE_ONLY])
        add_run(slide.shapes.title.text_frame.paragraphs[0], heading.text, style.font, 32, style.heading_colour)
        add_body(slide, body, style)
        add_run(text_box(slide, 1.3, 17.7, 12, 1).paragraphs[0], document.running_head, style.font, 11, "808080")
        add_run(text_box(slide, 23, 17.7, 1.5, 1).paragraphs[0], str(number), style.font, 11, "808080")
    file.save(folder / "document.pptx")
    print_with_libreoffice(folder / "document.pptx", style)


def text_box(slide, *box):
    frame = slide.shapes.add_textbox(*map(Cm, box)).text_frame
    frame.word_wrap = True
    return frame


def add_run(paragraph, text, font, size, colour="000000"):
    run = paragraph.add_run()
    run.text, run.font.name, run.font.size, run.font.color.rgb = text, font, Pt(size), RGBColor.from_string(colour)
    return run


def paragraphs(frame):
    yield frame.paragraphs[0]
    while True:
        yield frame.add_paragraph()


def add_body(slide, block, style):
    size = 2 * style.size
    match block.kind:
        case "list":
            for (depth, text), paragraph in zip(
                block.items, paragraphs(slide.placeholders[1].text_frame), strict=False
            ):
                paragraph.level = depth - 1
                add_run(paragraph, text, style.font, size - 3 * (depth - 1))
        case "code":
            frame = text_box(slide, 1.5, 4.5, 22, 12)
            for line, paragraph in zip(coloured_lines(block, style), paragraphs(frame), strict=False):
                paragraph.font.size = Pt(16)
                for colour, text in line or [("000000", " ")]:
                    add_run(paragraph, text, f"{style.code_font}:-calt&-liga", 16, colour)
        case "table":
            shape = slide.shapes.add_table(len(block.rows), len(block.rows[0]), *map(Cm, (1.5, 5, 22, len(block.rows))))
            for row, texts in zip(shape.table.rows, block.rows, strict=True):
                for cell, text, right in zip(row.cells, texts, right_aligned(block), strict=True):
                    cell.text_frame.paragraphs[0].alignment = PP_ALIGN.RIGHT if right else PP_ALIGN.LEFT
                    add_run(cell.text_frame.paragraphs[0], text, style.font, 14)
        case "paragraph":
            text = "".join(part for _, part in runs_of(block.text))
            add_run(text_box(slide, 1.5, 4.5, 22, 12).paragraphs[0], text, style.font, size)
