"""LibreOffice, printing a .docx with Word's own bullets."""

import io
from html import escape

import docx
from docx.enum.section import WD_SECTION
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Pt, RGBColor

from ..truth import runs_of
from .common import (
    chart_png,
    coloured_lines,
    column_widths,
    print_with_libreoffice,
    right_aligned,
    translated,
    with_labels,
)

BULLETS = [("bullet", "\uf0b7", "Symbol"), ("bullet", "o", "Courier New"), ("bullet", "\uf0a7", "Wingdings")]
NUMBERS = [("decimal", "%1.", ""), ("lowerLetter", "%2.", ""), ("lowerRoman", "%3.", "")]
SIDES = ("top", "left", "bottom", "right")
RAISED = '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'


def print_pdf(document, style, folder):
    file = docx.Document()
    set_styles(file, style)
    set_page(file, document, style)
    file.add_paragraph(document.title, "Title")
    file.add_paragraph().add_run(document.byline).font.size = Pt(style.size + 2)
    if style.columns > 1:
        section = file.add_section(WD_SECTION.CONTINUOUS)._sectPr
        section.replace(section.xpath("w:cols")[0], element("cols", f'w:num="{style.columns}" w:space="400"'))
    add_text(file.add_paragraph(style="Body Text"), f"**Abstract.** {document.abstract}", style)
    for block, label in with_labels(document, style):
        add_block(file, block, label, style)
    add_notes(file, document.notes)
    file.save(folder / "document.docx")
    print_with_libreoffice(folder / "document.docx", style)


def element(tag, attributes="", content=""):
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{content}</w:{tag}>")


def borders(tag, sides):
    return element(tag, content="".join(f'<w:{side} w:val="single" w:sz="4" w:space="2"/>' for side in sides))


def shading(colour):
    return element("shd", f'w:val="clear" w:fill="{colour}"')


def set_styles(file, style):
    def define(name, font, size, before=0, after=0):
        found = file.styles[name] if name in file.styles else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for theme_fonts in found.element.xpath("w:rPr/w:rFonts"):
            theme_fonts.getparent().remove(theme_fonts)
        found.font.name, found.font.size = font, Pt(round(size))
        spacing = found.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.0
        return found

    define("Normal", style.font, style.size)
    define("Title", style.heading_font or style.font, 2.2 * style.size, after=10)
    define("Caption", style.font, style.size - 1, 8, 6)
    define("Note", style.font, style.size - 2)
    body = define("Body Text", style.font, style.size, *((0, 0) if style.indented else (4, 6))).paragraph_format
    body.first_line_indent = Cm(0.6 if style.indented else 0)
    body.alignment = WD_ALIGN_PARAGRAPH.JUSTIFY if style.justified else WD_ALIGN_PARAGRAPH.LEFT
    for level, scale in enumerate(style.heading_scales, 1):
        heading = define(f"Heading {level}", style.heading_font or style.font, scale * style.size, 12, 4)
        heading.font.color.rgb = RGBColor.from_string(style.heading_colour)
    code = define("Code", f"{style.code_font}:-calt&-liga", style.code_size, 8, 8).element.get_or_add_pPr()
    code.append(element("contextualSpacing"))
    if style.code_look != "plain":
        code.insert(0, borders("pBdr", SIDES) if style.code_look == "boxed" else shading("F0F0F0"))


def set_page(file, document, style):
    section = file.sections[0]
    section.page_width, section.page_height = map(Cm, style.page)
    section.left_margin = section.right_margin = Cm(style.margin)
    head = section.header.paragraphs[0]
    head.style, head.text = "Note", document.running_head
    head.paragraph_format.tab_stops.add_tab_stop(Cm(style.page[0] - 2 * style.margin), WD_TAB_ALIGNMENT.RIGHT)
    numbered = head if style.number_in_head else section.footer.paragraphs[0]
    numbered.add_run("\t")
    numbered._p.append(element("fldSimple", 'w:instr="PAGE"', "<w:r><w:t>1</w:t></w:r>"))


def add_text(paragraph, text, style):
    for kind, part in runs_of(text):
        if kind == "note":
            paragraph._p.append(element("r", content=f'{RAISED}<w:footnoteReference w:id="{int(part) + 1}"/>'))
            continue
        if kind == "maths":
            add_formula(paragraph, part, False)
            continue
        run = paragraph.add_run(part)
        run.bold, run.italic = kind == "bold", kind == "italic"
        run.font.name = style.code_font if kind == "code" else None


def add_formula(paragraph, latex, is_displayed):
    markup = translated(latex, "docx", is_displayed)
    paragraph._p.append(parse_xml(markup.replace("<m:oMath>", f"<m:oMath {nsdecls('m', 'w')}>", 1)))


def add_notes(file, notes):
    """Adds footnotes, which python-docx cannot. The first two are the separators that Word always writes."""
    parts = [
        f'<w:footnote w:type="{kind}" w:id="{number}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
        for number, kind in enumerate(["separator", "continuationSeparator"])
    ]
    for label, text in notes.items():
        runs = f'<w:r>{RAISED}<w:footnoteRef/></w:r><w:r><w:t xml:space="preserve"> {escape(text)}</w:t></w:r>'
        paragraph = f'<w:p><w:pPr><w:pStyle w:val="Note"/></w:pPr>{runs}</w:p>'
        parts.append(f'<w:footnote w:id="{int(label) + 1}">{paragraph}</w:footnote>')
    xml = f"<w:footnotes {nsdecls('w')}>{''.join(parts)}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, xml, file.part.package)
    file.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    for name in ("footnote reference", "Footnote Characters"):
        file.styles.add_style(name, WD_STYLE_TYPE.CHARACTER).font.superscript = True


def add_block(file, block, label, style):
    match block.kind:
        case "heading":
            file.add_heading(label + block.text, block.level)
        case "paragraph":
            add_text(file.add_paragraph(style="Body Text"), block.text, style)
        case "formula":
            paragraph = file.add_paragraph(style="Body Text")
            paragraph.alignment, paragraph.paragraph_format.space_before = WD_ALIGN_PARAGRAPH.CENTER, Pt(6)
            add_formula(paragraph, block.text, True)
            paragraph.add_run(label and " " * 16 + label)
        case "list":
            add_list(file, block.items, NUMBERS if block.numbered else BULLETS, style)
        case "code":
            for line in coloured_lines(block, style):
                paragraph = file.add_paragraph(style="Code")
                for colour, text in line:
                    paragraph.add_run(text).font.color.rgb = RGBColor.from_string(colour)
        case "table":
            file.add_paragraph(label + block.text, "Caption").paragraph_format.keep_with_next = True
            add_table(file, block, style)
            file.add_paragraph()
        case "figure":
            file.add_picture(io.BytesIO(chart_png(block)), Cm(7))
            file.paragraphs[-1].paragraph_format.keep_with_next = True
            file.add_paragraph(label + block.text, "Caption")
        case "references":
            file.add_heading("References", 1)
            add_list(file, [(1, text) for text in block.items], [("decimal", "[%1]", "")], style)


def add_list(file, items, labels, style):
    levels = ""
    for index, (kind, text, font) in enumerate(labels):
        fonts = font and f'<w:rPr><w:rFonts w:ascii="{font}" w:hAnsi="{font}"/></w:rPr>'
        indent = f'<w:pPr><w:ind w:left="{720 // style.columns * (index + 1)}" w:hanging="360"/></w:pPr>'
        label = f'<w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/>'
        levels += f'<w:lvl w:ilvl="{index}">{label}{indent}{fonts}</w:lvl>'
    numbering = file.part.numbering_part.element
    definition = len(numbering)
    numbering.insert(0, element("abstractNum", f'w:abstractNumId="{definition}"', levels))
    number = numbering.add_num(definition).numId
    for depth, text in items:
        paragraph = file.add_paragraph()
        place = f'<w:ilvl w:val="{depth - 1}"/><w:numId w:val="{number}"/>'
        paragraph._p.get_or_add_pPr().append(element("numPr", content=place))
        add_text(paragraph, text, style)


def add_table(file, block, style):
    table = file.add_table(0, len(block.rows[0]), "Table Grid" if style.table_look == "grid" else None)
    table.autofit = False
    for column, width in zip(table.columns, column_widths(block, style), strict=True):
        column.width = Cm(width)
    for index, texts in enumerate(block.rows):
        row = table.add_row()
        row._tr.get_or_add_trPr().append(element("cantSplit"))
        if index == 0 and style.repeated_header:
            row._tr.trPr.append(element("tblHeader"))
        for cell, text, right in zip(row.cells, texts, right_aligned(block), strict=True):
            paragraph = cell.paragraphs[0]
            run = paragraph.add_run(text)
            run.bold, run.font.size = index == 0 and style.bold_header, Pt(style.size - 1)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if right else WD_ALIGN_PARAGRAPH.LEFT
            paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(1)
            if style.table_look == "booktabs" and index in (0, len(block.rows) - 1):
                cell._tc.get_or_add_tcPr().append(borders("tcBorders", ["bottom"] if index else ["top", "bottom"]))
            if style.table_look == "shaded" and index % 2 == 0:
                cell._tc.get_or_add_tcPr().append(shading("F0F0F0" if index else "C8D4E8"))
