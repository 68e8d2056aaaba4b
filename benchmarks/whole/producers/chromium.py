"""Chromium, printing a web page."""

from html import escape

from ..generator import WRAPPED_COLUMN
from ..truth import nested, runs_of
from .common import chart_svg, coloured_lines, column_widths, right_aligned, run, translated, with_labels

FLAGS = """--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --no-pdf-header-footer --print-to-pdf=document.pdf""".split()
TAGS = {"bold": "b", "italic": "i", "code": "code", "plain": "span"}
CODE_LOOKS = {
    "plain": "",
    "boxed": "border: 1px solid #888; padding: 6px",
    "shaded": "background: #f2f2f2; padding: 6px",
}
TABLE_LOOKS = {
    "grid": "td, th { border: 1px solid #444 }",
    "booktabs": "table { border-bottom: 1.5px solid } th { border-top: 1.5px solid; border-bottom: 1px solid }",
    "unruled": "",
    "shaded": "th { background: #ccd5e0 } tr:nth-child(even) td { background: #f0f0f0 }",
}


def print_pdf(document, style, folder):
    body = "\n".join(written(block, label, style) for block, label in with_labels(document, style))
    page = f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>{document.title}</title>
    <style>{style_sheet(document, style)}</style><h1>{document.title}</h1><div class="byline">{document.byline}</div>
    <main><p><b>Abstract.</b> {document.abstract}</p>{body}</main></html>"""
    (folder / "document.html").write_text(page, encoding="utf-8")
    flags = [*FLAGS, f"--user-data-dir={folder / 'profile'}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [] if style.tagged else ["--disable-pdf-tagging"]
    flags += ["--generate-pdf-document-outline"] if style.bookmarks else []
    run(["chromium", *flags, (folder / "document.html").as_uri()], folder)


def style_sheet(document, style):
    sizes = " ".join(f"h{level} {{ font-size: {scale}em }}" for level, scale in enumerate(style.heading_scales, 2))
    small = f'font: 8pt "{style.font}"'
    return f"""@page {{ size: {style.paper}; margin: 2.4cm {style.margin}cm;
      @top-left {{ content: "{document.running_head}"; {small} }}
      @{"top-right" if style.number_in_head else "bottom-center"} {{
        content: "Page " counter(page) " of " counter(pages); {small} }} }}
    body {{ font: {style.size}pt/1.35 "{style.font}"; margin: 0; print-color-adjust: exact }}
    main {{ {"columns: 2; column-gap: 0.8cm" if style.columns > 1 else ""} }}
    h1, h2, h3, h4 {{ font-family: "{style.heading_font or style.font}"; color: #{style.heading_colour};
      break-after: avoid; margin: 1em 0 0.5em }}
    h1 {{ font-size: 2.1em }} {sizes} .byline {{ font-size: 1.2em; margin-bottom: 1em }}
    p {{ text-align: {"justify" if style.justified else "left"} }}
    {"p { margin: 0 } p + p { text-indent: 1.5em }" if style.indented else ""}
    pre, code {{ font: {style.code_size}pt/1.3 "{style.code_font}"; font-variant-ligatures: none }}
    pre {{ {CODE_LOOKS[style.code_look]} }} ul, ol {{ padding-left: 2em }}
    ol ol {{ list-style: lower-alpha }} ol ol ol {{ list-style: lower-roman }}
    table {{ border-collapse: collapse; margin: 1em 0 }} tr, figure {{ break-inside: avoid }} figure {{ margin: 1em 0 }}
    caption {{ break-after: avoid; margin-bottom: 4px }} td, th {{ padding: 2px 7px; vertical-align: top }}
    th {{ font-weight: {"bold" if style.bold_header else "normal"} }} {TABLE_LOOKS[style.table_look]}
    thead {{ break-inside: {"avoid" if style.repeated_header else "auto"}; break-after: avoid }}
    math {{ font-family: "{style.maths_font}" }} .formula math {{ flex: 1 }}
    .formula {{ display: flex; align-items: center; margin: 0.8em 0; break-inside: avoid }}
    p.reference {{ margin: 0 0 0.3em 2em; text-indent: -2em }}"""


def inline(text):
    return "".join(
        translated(part, "html") if kind == "maths" else f"<{TAGS[kind]}>{escape(part)}</{TAGS[kind]}>"
        for kind, part in runs_of(text)
    )


def written(block, label, style):
    match block.kind:
        case "heading":
            return f"<h{block.level + 1}>{label}{block.text}</h{block.level + 1}>"
        case "list":
            return listed(nested(block.items), "ol" if block.numbered else "ul")
        case "code":
            span = '<span style="color: #{}">{}</span>'
            lines = ["".join(span.format(c, escape(text)) for c, text in line) for line in coloured_lines(block, style)]
            return "<pre>" + "\n".join(lines) + "</pre>"
        case "formula":
            return f'<div class="formula">{translated(block.text, "html", True)}<span>{label}</span></div>'
        case "table":
            return table(block, label, style)
        case "figure":
            return f"<figure>{chart_svg(block)}<figcaption>{label}{block.text}</figcaption></figure>"
        case "references":
            return "<h2>References</h2>" + "".join(f'<p class="reference">{inline(text)}</p>' for text in block.items)
    return f"<p>{inline(block.text)}</p>"


def listed(tree, tag):
    items = "".join(f"<li>{escape(text)}{listed(children, tag)}</li>" for text, children in tree)
    return f"<{tag}>{items}</{tag}>" if tree else ""


def table(block, label, style):
    looks = [f"text-align: {'right' if right else 'left'}; white-space: nowrap" for right in right_aligned(block)]
    if block.rows[0][-1] == WRAPPED_COLUMN:
        looks[-1] = f"text-align: left; width: {column_widths(block, style)[-1]}cm"

    def row(cells, tag):
        return "<tr>" + "".join(
            f'<{tag} style="{look}">{cell}</{tag}>' for look, cell in zip(looks, cells, strict=True)
        )

    body = "".join(row(cells, "td") for cells in block.rows[1:])
    whole = "" if block.long else ' style="break-inside: avoid"'
    return f"<table{whole}><caption>{label}{block.text}</caption><thead>{row(block.rows[0], 'th')}<tbody>{body}</table>"
