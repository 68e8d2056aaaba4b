"""LibreOffice, printing OpenDocument text, which is written in its flat form."""

import re
import zipfile
from base64 import b64encode
from html import escape

from ..truth import nested, runs_of
from .common import (
    TOKEN_COLOURS,
    chart_png,
    coloured_lines,
    column_widths,
    print_with_libreoffice,
    profile_for,
    right_aligned,
    run,
    translated,
    with_labels,
)

NAMESPACES = {name: name for name in ("office", "style", "text", "table")} | {
    "draw": "drawing",
    "fo": "xsl-fo-compatible",
    "svg": "svg-compatible",
}
RULE = "0.5pt solid #000000"
CODE_LOOKS = {"plain": "", "boxed": f'fo:border="{RULE}" fo:padding="3pt"', "shaded": 'fo:background-color="#eeeeee"'}
CELL_LOOKS = {  # of the header, odd rows and even rows
    "grid": [f'fo:border="{RULE}"'] * 3,
    "booktabs": [f'fo:border-top="{RULE}" fo:border-bottom="{RULE}"', "", ""],
    "unruled": [""] * 3,
    "shaded": ['fo:background-color="#cccccc"', "", 'fo:background-color="#eeeeee"'],
}
BOLD = 'fo:font-weight="bold"'
LABEL_WIDTH = 'text:min-label-width="0.6cm"'
KEEP = 'fo:keep-with-next="always"'


def print_pdf(document, style, folder):
    names = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in NAMESPACES.items())
    body = "".join(written(block, label, document, style) for block, label in with_labels(document, style))
    number = "<text:page-number>1</text:page-number>"
    head = paragraph("Footnote", document.running_head + (f" – {number}" if style.number_in_head else ""))
    foot = "" if style.number_in_head else f"<style:footer>{paragraph('Right', number)}</style:footer>"
    source = f"""<?xml version="1.0" encoding="UTF-8"?>
    <office:document {names} office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.text">
    <office:styles>{"".join(text_styles(style))}</office:styles>
    <office:automatic-styles>{"".join(layout_styles(document, style))}</office:automatic-styles>
    <office:master-styles><style:master-page style:name="Standard" style:page-layout-name="page">
    <style:header>{head}</style:header>{foot}</style:master-page></office:master-styles>
    <office:body><office:text>{paragraph("Title", document.title)}{paragraph("Subtitle", document.byline)}
    {paragraph("Body", inline(f"**Abstract.** {document.abstract}"))}{body}</office:text></office:body>
    </office:document>"""
    (folder / "document.fodt").write_text(source, encoding="utf-8")
    print_with_libreoffice(
        with_sized_formulas(folder / "document.fodt") if style.maths else folder / "document.fodt", style
    )


def with_sized_formulas(flat):
    """Sets the sizes of the formulas.

    LibreOffice gives a formula its own size only if it comes in a package, and with none stated.
    """
    run(["soffice", profile_for(flat), "--headless", "--convert-to", "odt", flat.name], flat.parent)
    with zipfile.ZipFile(flat.with_suffix(".odt")) as saved:
        parts = {name: saved.read(name) for name in saved.namelist() if not name.startswith("ObjectReplacements")}
    parts["content.xml"] = re.sub(rb' svg:(?:y|width|height)="[^"]*"|<draw:image [^>]*>', b"", parts["content.xml"])
    with zipfile.ZipFile(flat.with_suffix(".odt"), "w") as package:
        for name, data in parts.items():
            package.writestr(name, data)
    return flat.with_suffix(".odt")


def defined(name, family, **properties):
    inner = "".join(f"<style:{kind.replace('_', '-')}-properties {text}/>" for kind, text in properties.items())
    return f'<style:style style:name="{name}" style:family="{family}">{inner}</style:style>'


def text_styles(style):
    def define(name, size=style.size, font=style.font, space=(0, 0), layout="", look=""):
        layout += f' fo:margin-top="{space[0]}pt" fo:margin-bottom="{space[1]}pt"'
        look += f' fo:font-family="{escape(repr(font))}" fo:font-size="{size:.1f}pt"'
        return defined(name, "paragraph", paragraph=layout, text=look)

    heading_font = style.heading_font or style.font
    align = f'fo:text-align="{"justify" if style.justified else "start"}" fo:orphans="2" fo:widows="2"'
    indent, space = (' fo:text-indent="0.5cm"', (0, 0)) if style.indented else ("", (3, 6))
    yield define("Body", space=space, layout=align + indent)
    yield define("Title", 2.2 * style.size, heading_font, (0, 8), 'fo:text-align="center"', BOLD)
    yield define("Subtitle", 1.3 * style.size, heading_font, (0, 12), 'fo:text-align="center"')
    for level, scale in enumerate(style.heading_scales, 1):
        yield define(f"Heading_20_{level}", scale * style.size, heading_font, (12, 6), KEEP, BOLD)
    code_layout = CODE_LOOKS[style.code_look] + ' style:contextual-spacing="true"'
    yield define("Code", style.code_size, f"{style.code_font}:-calt&-liga", (8, 8), code_layout)
    yield define("Caption", space=(6, 6), look='fo:font-style="italic"')
    yield define("Kept", space=(6, 6), layout=KEEP, look='fo:font-style="italic"')
    yield define("Formula", space=(6, 6), layout='fo:text-align="center"')
    yield define("Item", space=(1, 2))
    yield define("Reference", space=(0, 3), layout='fo:margin-left="0.7cm" fo:text-indent="-0.7cm"')
    yield define("Footnote", style.size - 1.5, layout='fo:margin-left="0.5cm" fo:text-indent="-0.5cm"')
    yield define("Left", style.size - 1)
    yield define("Right", style.size - 1, layout='fo:text-align="end"')
    yield defined("bold", "text", text=BOLD) + defined("italic", "text", text='fo:font-style="italic"')
    yield defined("code", "text", text=f'fo:font-family="{style.code_font}"')
    for colour in ("000000", "808080", *TOKEN_COLOURS.values()):
        yield defined(f"c{colour}", "text", text=f'fo:color="#{colour}"')
    bullets = [f'text:bullet-char="{bullet}"' for bullet in "•◦▪"]
    numbers = [f'style:num-format="{form}" style:num-suffix="{end}"' for form, end in ("1.", "a)", "i.")]
    for kind, labels in (("bullet", bullets), ("number", numbers)):
        yield f'<text:list-style style:name="{kind}">'
        for level, label in enumerate(labels, 1):
            place = f'<style:list-level-properties text:space-before="{0.6 * level - 0.3:.1f}cm" {LABEL_WIDTH}/>'
            tag = f"text:list-level-style-{kind}"
            yield f'<{tag} text:level="{level}" {label}>{place}</{tag}>'
        yield "</text:list-style>"


def layout_styles(document, style):
    yield f"""<style:page-layout style:name="page"><style:page-layout-properties fo:page-width="{style.page[0]}cm"
    fo:page-height="{style.page[1]}cm" fo:margin-top="1.5cm" fo:margin-bottom="1.8cm" fo:margin-left="{style.margin}cm"
    fo:margin-right="{style.margin}cm"><style:columns fo:column-count="{style.columns}" fo:column-gap="0.7cm"/>
    </style:page-layout-properties>
    <style:header-style><style:header-footer-properties fo:margin-bottom="0.6cm"/></style:header-style>
    <style:footer-style><style:header-footer-properties fo:margin-top="0.6cm"/></style:footer-style>
    </style:page-layout>"""
    for index, look in enumerate(CELL_LOOKS[style.table_look]):
        yield defined(f"cell{index}", "table-cell", table_cell=f'fo:padding="0.07cm" {look}')
    yield defined("row", "table-row", table_row='fo:keep-together="always"')
    tables = [column_widths(table, style) for table in document.of_kind("table")]
    for width in sorted({width for widths in tables for width in widths}):
        yield defined(f"column{width}", "table-column", table_column=f'style:column-width="{width}cm"')
    for width in sorted({sum(widths) for widths in tables}):
        layout = f'style:width="{width:.1f}cm" table:align="left" fo:margin-bottom="0.4cm"'
        yield defined(f"table{width:.1f}", "table", table=layout)


def paragraph(name, content):
    return f'<text:p text:style-name="{name}">{content}</text:p>'


def span(name, content):
    return f'<text:span text:style-name="{name}">{content}</text:span>'


def inline(text, notes=None):
    parts = []
    for kind, part in runs_of(text):
        if kind == "note":
            body = f"<text:note-body>{paragraph('Footnote', notes[part])}</text:note-body>"
            parts.append(f'<text:note text:note-class="footnote"><text:note-citation/>{body}</text:note>')
        elif kind == "maths":
            parts.append(formula(part, False))
        else:
            parts.append(part if kind == "plain" else span(kind, part))
    return "".join(parts)


def formula(latex, is_displayed):
    markup = translated(latex, "html", is_displayed)
    return f'<draw:frame text:anchor-type="as-char"><draw:object>{markup}</draw:object></draw:frame>'


def heading(level, text):
    return f'<text:h text:style-name="Heading_20_{level}" text:outline-level="{level}">{text}</text:h>'


def written(block, label, document, style):
    match block.kind:
        case "heading":
            return heading(block.level, label + block.text)
        case "formula":
            return paragraph("Formula", formula(block.text, True) + (label and f'<text:s text:c="16"/>{label}'))
        case "list":
            return listed(nested(block.items), "number" if block.numbered else "bullet")
        case "code":
            return "".join(
                paragraph("Code", "".join(span(f"c{c}", escape(text).replace(" ", "<text:s/>")) for c, text in line))
                for line in coloured_lines(block, style)
            )
        case "table":
            return paragraph("Kept", label + block.text) + table(block, style)
        case "figure":
            data = f"<office:binary-data>{b64encode(chart_png(block)).decode()}</office:binary-data>"
            size = 'text:anchor-type="as-char" svg:width="7cm" svg:height="4.2cm"'
            frame = f"<draw:frame {size}><draw:image>{data}</draw:image></draw:frame>"
            return paragraph("Kept", frame) + paragraph("Caption", label + block.text)
        case "references":
            return heading(1, "References") + "".join(paragraph("Reference", inline(text)) for text in block.items)
    return paragraph("Body", inline(block.text, document.notes))


def listed(tree, kind):
    items = [paragraph("Item", text) + listed(children, kind) for text, children in tree]
    content = "".join(f"<text:list-item>{item}</text:list-item>" for item in items)
    return f'<text:list text:style-name="{kind}">{content}</text:list>' if tree else ""


def table(block, style):
    rows = []
    for index, texts in enumerate(block.rows):
        cells = ""
        for text, right in zip(texts, right_aligned(block), strict=True):
            content = span("bold", text) if index == 0 and style.bold_header else text
            cells += f'<table:table-cell table:style-name="cell{2 - index % 2 if index else 0}">'
            cells += paragraph("Right" if right else "Left", content) + "</table:table-cell>"
        rows.append(f'<table:table-row table:style-name="row">{cells}</table:table-row>')
    if style.repeated_header:
        rows[0] = f"<table:table-header-rows>{rows[0]}</table:table-header-rows>"
    widths = column_widths(block, style)
    columns = "".join(f'<table:table-column table:style-name="column{width}"/>' for width in widths)
    return f'<table:table table:style-name="table{sum(widths):.1f}">{columns}{"".join(rows)}</table:table>'
