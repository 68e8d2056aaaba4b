"""pdfTeX and XeTeX."""

import zlib

from ..generator import WRAPPED_COLUMN
from ..truth import nested, runs_of
from .common import column_widths, right_aligned, run

COMMANDS = {"bold": "textbf", "italic": "emph", "code": "texttt", "note": "footnote", "maths": "ensuremath"}
LANGUAGES = {"python": "Python", "c": "C", "sql": "SQL", "bash": "bash", "yaml": "{}"}


def print_pdf(document, style, folder):
    body = slides(document, style) if style.slides else article(document, style)
    source = [*preamble(document, style), r"\begin{document}", *body, r"\end{document}"]
    (folder / "document.tex").write_text("\n".join(source), encoding="utf-8")
    for _ in range(2):  # bookmarks and the widths of long tables come from the run before
        run([style.producer, "-interaction=nonstopmode", "-halt-on-error", "document.tex"], folder)


def preamble(document, style):
    options = [f"{style.size}pt", f"{style.paper}paper", *(["twocolumn"] if style.columns > 1 else [])]
    options = {"beamer": ["10pt"], "elsarticle": ["5p"], "IEEEtran": ["journal"]}.get(style.tex_class, options)
    yield rf"\documentclass[{','.join(options)}]{{{style.tex_class}}}"
    yield r"\usepackage{amsmath,amssymb}" if style.maths else ""
    if style.producer == "xelatex":
        yield rf"\usepackage{{unicode-math}}\setmathfont{{{style.maths_font}}}" if style.maths else ""
        yield rf"\usepackage{{fontspec}}\setmainfont{{{style.font}}}\setsansfont{{{style.font}}}"
        yield rf"\setmonofont{{{style.code_font}}}[Scale=0.9,RawFeature={{-calt,-liga}}]"
    elif style.font == "bitmap":  # without their outlines, the T1 fonts are drawn by METAFONT
        yield r"\usepackage[T1]{fontenc}\pdfmapfile{}"
    elif style.font:
        yield rf"\usepackage{{{style.font}}}"
    if style.producer == "pdflatex":
        yield rf"\renewcommand\ttdefault{{{style.code_font}}}"
    yield r"\usepackage{xcolor,colortbl,array,booktabs,longtable,supertabular,listings,fancyvrb,framed}"
    yield r"\definecolor{shadecolor}{gray}{0.93}\sloppy"
    if style.slides:
        theme = ["default", "Madrid", "Boadilla", "Rochester"][zlib.crc32(document.title.encode()) % 4]
        yield rf"\usetheme{{{theme}}}\setbeamertemplate{{navigation symbols}}{{}}"
        yield rf"\setbeamertemplate{{footline}}{{\quad {document.running_head}\hfill\insertframenumber\quad\vskip4pt}}"
        return
    if style.tex_class in ("article", "report", "scrartcl"):
        yield rf"\usepackage[hmargin={style.margin}cm,vmargin=2.8cm]{{geometry}}"
        yield "" if style.indented else r"\setlength\parindent{0pt}\setlength\parskip{6pt}"
    yield r"\usepackage{fancyhdr}\pagestyle{fancy}\fancyhf{}\setlength\headheight{14pt}"
    yield rf"\fancyhead[L]{{\small {document.running_head}}}"
    yield r"\fancyhead[R]{\thepage}" if style.number_in_head else r"\fancyfoot[C]{\thepage}"
    yield rf"\setcounter{{secnumdepth}}{{{3 if style.numbered else -1}}}\def\bibname{{References}}"
    if style.bookmarks:
        yield r"\usepackage[hidelinks,bookmarksdepth=3]{hyperref}"


def article(document, style):
    names = rf"\title{{{document.title}}}\author{{{document.byline}}}\date{{}}"
    abstract = rf"\begin{{abstract}}{inline(document.abstract)}\end{{abstract}}"
    if style.tex_class == "elsarticle":
        yield rf"\begin{{frontmatter}}{names}{abstract}\end{{frontmatter}}"
    else:
        yield names + (abstract + r"\maketitle" if style.tex_class == "amsart" else r"\maketitle" + abstract)
    for block in document.blocks:
        yield "\n" * (block.kind != "formula") + written(block, document, style)


def slides(document, style):
    yield rf"\title{{{document.title}}}\author{{{document.byline}}}\date{{}}\frame{{\titlepage}}"
    for heading, body in zip(document.blocks[::2], document.blocks[1::2], strict=True):
        yield rf"\begin{{frame}}[fragile]{{{heading.text}}}"
        yield written(body, document, style)
        yield r"\end{frame}"


def inline(text, notes=None):
    parts = []
    for kind, part in runs_of(text):
        escaped = (notes[part] if kind == "note" else part).replace("%", r"\%")
        parts.append(escaped if kind == "plain" else rf"\{COMMANDS[kind]}{{{escaped}}}")
    return "".join(parts)


def written(block, document, style):
    match block.kind:
        case "heading":
            commands = ["chapter", "section", "subsection", "subsubsection"][0 if style.chapters else 1 :]
            return rf"\{commands[block.level - 1]}{{{block.text}}}"
        case "list":
            return listed(nested(block.items), "enumerate" if block.numbered else "itemize")
        case "code":
            return code(block, style)
        case "formula":
            name = "equation" if block.numbered else "equation*"
            return rf"\begin{{{name}}}{block.text}\end{{{name}}}"
        case "table":
            return table(block, style)
        case "figure":
            bar = r"\shortstack{{\textcolor{{blue!50}}{{\rule{{28pt}}{{{:.0f}pt}}}}\\\scriptsize\strut {}}}"
            bars = r"\quad".join(bar.format(90 * height, label) for label, height in block.bars)
            return rf"\begin{{figure}}[tb]\centering{bars}\caption{{{block.text}}}\end{{figure}}"
        case "references":
            entries = "\n".join(rf"\bibitem{{r{index}}} {inline(text)}" for index, text in enumerate(block.items))
            return rf"\begin{{thebibliography}}{{9}}{entries}\end{{thebibliography}}"
    return inline(block.text, document.notes)


def listed(tree, environment):
    items = "".join(f"\\item {inline(text)}\n{listed(children, environment)}" for text, children in tree)
    return f"\\begin{{{environment}}}\n{items}\\end{{{environment}}}\n" if tree else ""


def code(block, style):
    size = r"\footnotesize" if style.columns > 1 else r"\small"
    options = ["numbers=left,xleftmargin=18pt"] if style.code_numbers else []
    options += ["frame=single"] if style.code_look == "boxed" else []
    if not style.listings:
        text = f"\\begin{{Verbatim}}[{','.join([f'fontsize={size}', *options])}]\n{block.text}\n\\end{{Verbatim}}"
        return f"\\begin{{shaded}}\n{text}\n\\end{{shaded}}" if style.code_look == "shaded" else text
    options += [rf"basicstyle=\ttfamily{size},numberstyle=\tiny,columns={style.listings}"]
    options += ["keepspaces,showstringspaces=false"]
    if style.code_look == "shaded":
        options.append(r"backgroundcolor=\color{shadecolor}")
    if style.highlighted:
        options.append(rf"language={LANGUAGES[block.language]},keywordstyle=\color{{blue}}\bfseries")
    return f"\\begin{{lstlisting}}[{','.join(options)}]\n{block.text}\n\\end{{lstlisting}}"


def table(block, style):
    look = style.table_look
    columns = ["r" if right else "l" for right in right_aligned(block)]
    if block.rows[0][-1] == WRAPPED_COLUMN:
        columns[-1] = rf">{{\raggedright\arraybackslash}}p{{{column_widths(block, style)[-1]}cm}}"
    layout = f"{{|{'|'.join(columns)}|}}" if look == "grid" else f"{{{''.join(columns)}}}"
    rules = {"grid": (r"\hline", r"\hline", ""), "booktabs": (r"\toprule", r"\midrule", r"\bottomrule")}
    top, middle, bottom = rules.get(look, ("", "", ""))
    names = " & ".join(rf"\textbf{{{name}}}" if style.bold_header else name for name in block.rows[0])
    header = top + (r"\rowcolor{gray!35}" if look == "shaded" else " ") + rf"{names}\\{middle}" + "\n"
    body = ""
    for index, row in enumerate(block.rows[1:]):
        body += r"\rowcolor{shadecolor}" if look == "shaded" and index % 2 else ""
        body += " & ".join(map(inline, row)) + (r"\\\hline" if look == "grid" else r"\\") + "\n"
    caption = rf"\caption{{{block.text}}}"
    if not block.long:
        tabular = rf"\begin{{tabular}}{layout}{header}{body}{bottom}\end{{tabular}}"
        return tabular if style.slides else rf"\begin{{table}}[htb]\centering{caption}{tabular}\end{{table}}"
    again = header if style.repeated_header else ""
    if style.columns == 1:
        heads = rf"{caption}\\{header}\endfirsthead {again}\endhead"
        return rf"\begin{{longtable}}{layout}{heads} {body}{bottom}\end{{longtable}}"
    heads = rf"\topcaption{{{block.text}}}\tablefirsthead{{{header}}}\tablehead{{{again}}}"
    return rf"\begin{{center}}{heads}\begin{{supertabular}}{layout}{body}{bottom}\end{{supertabular}}\end{{center}}"
