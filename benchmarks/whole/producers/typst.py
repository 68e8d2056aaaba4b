"""Typst, through its Python package."""

import json

import pikepdf
import typst

from ..generator import WRAPPED_COLUMN
from ..truth import nested, runs_of
from .common import chart_svg, column_widths, right_aligned, translated

MARKING = ("BDC", "BMC", "EMC")  # the operators of marked content
FUNCTIONS = {"bold": "strong", "italic": "emph", "code": "raw", "note": "footnote", "plain": "text"}
CODE_LOOKS = {"plain": "", "boxed": "stroke: 0.5pt, inset: 5pt, ", "shaded": "fill: luma(240), inset: 5pt, "}
TABLE_LOOKS = {
    "grid": "stroke: 0.5pt",
    "shaded": "stroke: none, fill: (_, y) => if y == 0 { luma(200) } else if calc.even(y) { luma(240) }",
}


def print_pdf(document, style, folder):
    source = [*preamble(document, style), *[written(block, document, style) for block in document.blocks]]
    (folder / "document.typ").write_text("\n\n".join(source), encoding="utf-8")
    typst.compile(str(folder / "document.typ"), output=str(folder / "document.pdf"))
    if not style.tagged:
        remove_tags(folder / "document.pdf")


def remove_tags(path):
    """Removes the tags and the marks on running headers, which the typst package always writes."""
    with pikepdf.open(path, allow_overwriting_input=True) as pdf:
        del pdf.Root.StructTreeRoot, pdf.Root.MarkInfo
        for page in pdf.pages:
            steps = [step for step in pikepdf.parse_content_stream(page) if str(step.operator) not in MARKING]
            page.Contents = pdf.make_stream(pikepdf.unparse_content_stream(steps))
        pdf.save(path)


def preamble(document, style):
    number = "#h(1fr) #context counter(page).display()" if style.number_in_head else ""
    yield f"""#set page(width: {style.page[0]}cm, height: {style.page[1]}cm, columns: {style.columns},
      margin: (x: {style.margin}cm, y: 2.5cm), header: text(0.85em)[{document.running_head} {number}],
      numbering: {"none" if style.number_in_head else '"1"'})
    #set text(font: "{style.font}", size: {style.size}pt)
    #set par(justify: {json.dumps(style.justified)})
    #set heading(numbering: {'"1.1"' if style.numbered else "none"}, bookmarked: {json.dumps(style.bookmarks)})
    #set enum(numbering: "1.a.i.")
    #show heading: set text(font: "{style.heading_font or style.font}", fill: rgb("{style.heading_colour}"))
    #show raw: set text(font: "{style.code_font}", size: {style.code_size}pt, features: (calt: 0, liga: 0))
    #show raw.where(block: true): it => block(width: 100%, spacing: 1.2em, {CODE_LOOKS[style.code_look]}it)
    #show table: set par(justify: false)
    #show figure.where(kind: table): set figure.caption(position: top)"""
    yield f'#show math.equation: set text(font: "{style.maths_font}")'
    if style.indented:
        yield "#set par(first-line-indent: 1.2em, spacing: 0.65em)"
    if not style.highlighted:
        yield "#set raw(theme: none)"
    if style.code_numbers:
        yield """#show raw.where(block: true): code => {
          show raw.line: it => box(width: 1.3em, align(right, text(gray, str(it.number)))) + h(1em) + it.body
          code
        }"""
    for level, scale in enumerate(style.heading_scales, 1):
        yield f"#show heading.where(level: {level}): set text(size: {scale * style.size:.1f}pt)"
    names = f'#text({2 * style.size}pt, weight: "bold")[{document.title}]\n\n#v(6pt)#text(1.2em)[{document.byline}]'
    yield f'#place(top + center, float: true, scope: "parent")[{names}]'
    yield f"#align(center)[*Abstract*]\n\n#pad(x: 1em, y: 0.5em, par[{inline(document.abstract)}])"


def inline(text, notes=None):
    runs = [(kind, notes[part] if kind == "note" else part) for kind, part in runs_of(text)]
    return "".join(
        translated(part, "typst") if kind == "maths" else f"#{FUNCTIONS[kind]}({json.dumps(part)});"
        for kind, part in runs
    )


def written(block, document, style):
    match block.kind:
        case "heading":
            return f"{'=' * block.level} {block.text}"
        case "list":
            return listed(nested(block.items), "enum" if block.numbered else "list")
        case "code":
            return f"```{block.language}\n{block.text}\n```"
        case "formula":
            numbering = '"(1)"' if block.numbered else "none"
            return f"#[#set math.equation(numbering: {numbering})\n{translated(block.text, 'typst', True)}]"
        case "table":
            breaks = f"#show figure: set block(breakable: {json.dumps(block.long)}, spacing: 1.4em)"
            return f"#[{breaks}\n#figure({table(block, style)}, caption: [{block.text}])]"
        case "figure":
            return f"#figure(image(bytes({json.dumps(chart_svg(block))})), placement: auto, caption: [{block.text}])"
        case "references":
            entries = ", ".join(f"[{inline(text)}]" for text in block.items)
            return f'#heading(numbering: none)[References]\n#enum(numbering: "[1]", tight: false, {entries})'
    return inline(block.text, document.notes)


def listed(tree, function):
    items = ", ".join(f"[{inline(text)}{listed(children, function)}]" for text, children in tree)
    return f"#{function}({items})" if tree else ""


def table(block, style):
    widths = ["auto"] * len(block.rows[0])
    if block.rows[0][-1] == WRAPPED_COLUMN:
        widths[-1] = f"{column_widths(block, style)[-1]}cm"
    aligns = ", ".join("right" if right else "left" for right in right_aligned(block))
    rule = "table.hline(stroke: 0.6pt), " if style.table_look == "booktabs" else ""
    names = "".join(f"[*{name}*], " if style.bold_header else f"[{name}], " for name in block.rows[0])
    header = f"table.header(repeat: {json.dumps(style.repeated_header)}, {rule}{names}{rule})"
    cells = "".join(f"table.cell(breakable: false, {json.dumps(cell)}), " for row in block.rows[1:] for cell in row)
    look = TABLE_LOOKS.get(style.table_look, "stroke: none")
    layout = f"columns: ({', '.join(widths)}), align: ({aligns}), inset: (x: 5pt, y: 4pt)"
    return f"table({layout}, {look}, {header}, {cells}{rule})"
