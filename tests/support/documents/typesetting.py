"""Real programs that print formulas, each with a sentence before and after."""

import subprocess
import tempfile
from pathlib import Path

import typst
from latex2mathml.converter import convert

BEFORE = "The harbour committee met on a wet morning to review the dredging plan, and after a long debate found that"
AFTER = "holds for every channel, so that the northern one should be cleared before the autumn storms arrive."
KATEX = Path("/usr/share/javascript/katex/katex.min.js")


def by_tex(body, options="", preamble=""):
    source = rf"\documentclass[{options}]{{article}}\usepackage{{amsmath,amssymb}}{preamble}\pagestyle{{empty}}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "page.tex").write_text(rf"{source}\begin{{document}}{body}\end{{document}}")
        subprocess.run(["pdflatex", "-interaction=batchmode", "page.tex"], cwd=folder, check=True, capture_output=True)
        return Path(folder, "page.pdf").read_bytes()


def displayed_by_tex(formulas, **options):
    return by_tex("\n\n".join(rf"{BEFORE} \[{each}\] {AFTER}" for each in formulas), **options)


def displayed_by_typst(formulas):
    return typst.compile("\n\n".join(f"{BEFORE} $ {each} $ {AFTER}" for each in formulas).encode())


def displayed_by_browser(browser, formulas):
    body = "".join(f"<p>{BEFORE}</p>{convert(each, display='block')}<p>{AFTER}</p>" for each in formulas)
    tab = browser.new_page()
    tab.set_content(f"<!doctype html><style>math {{ font-family: 'Latin Modern Math' }}</style>{body}")
    data = tab.pdf(margin=dict.fromkeys(("top", "right", "bottom", "left"), "2cm"))
    tab.close()
    return data
