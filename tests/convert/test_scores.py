"""The scores on labelled data must not fall. Raise a floor when a change raises its score."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pdffleet

ALLOWANCE = 0.002
# Each folder of PDFs, with its scorer's arguments and its floors.
SETS = {
    "pages": (["score.py", "pages"], {"overall": 0.929, "text": 0.941, "headings": 0.898, "tables": 0.933}),
    "tables": (["score.py", "tables"], {"overall": 0.999}),
    "latex-tables/pdfs": (["score_latex_tables.py", "latex-tables"], {"all": 0.931, "exact": 0.743}),
    "formulas/pdfs": (
        ["score_formulas.py", "formulas"],
        {"inline exact": 0.987, "display exact": 0.982, "structure": 0.988, "prose": 0.997},
    ),
}


def scores_in(report):
    """A scorer ends with a JSON object, or with a line such as "99 PDFs: overall 0.930, text 0.944"."""
    last = report.splitlines()[-1]
    if last.startswith("{"):
        return json.loads(last)
    return {name: float(score) for name, score in re.findall(r"(\w+) (\d\.\d+)", last)}


@pytest.mark.parametrize("name", SETS)
def test_no_score_has_fallen(labelled, tmp_path, name):
    scorer, floors = SETS[name]
    quality, markdown = labelled / "quality", tmp_path / "markdown"
    markdown.mkdir()
    paths = sorted((quality / name).glob("*.pdf"))
    lines = [f"ToMarkdown\t{path}" for path in paths]
    rows = pdffleet.run(lines, tmp_path / "out", drop_running=name.endswith("/pdfs"))
    for path, row in zip(paths, rows, strict=True):
        (markdown / f"{path.stem}.md").write_bytes((tmp_path / row["outputs"][0]).read_bytes())
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    scores = scores_in(
        subprocess.check_output([sys.executable, *scorer, markdown], cwd=quality, env=environment, text=True)
    )
    assert {each: scores[each] for each, floor in floors.items() if scores[each] < round(floor - ALLOWANCE, 3)} == {}


def comparable(text):
    """Any tick is as right as another, and so is any white space."""
    return re.sub("[☒✓]", "✔", " ".join(text.split()))


def test_the_files_that_were_once_reported_stay_right(labelled, need):
    need(shutil.which("tesseract"), "Tesseract")
    folder, wrong = labelled / "reports" / "mended", {}
    for name, expected in json.loads(Path(folder, "expected.json").read_bytes()).items():
        made = pdffleet.convert_pdf(folder / name, expected["op"], ocr="auto" if expected["flags"] else "off")
        text = comparable(made.text)
        faults = [words for words in expected["must_contain"] if comparable(words) not in text]
        faults += [words for words in expected["must_not_contain"] if words in made.text]
        if faults and not (expected.get("or_warning") and made.warnings):
            wrong[name] = faults
    assert wrong == {}
