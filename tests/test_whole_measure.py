"""The scorer of benchmarks/whole passes a faultless conversion, and sees each kind of fault."""

import re
from dataclasses import replace

import pytest
from benchmarks.whole.generator import Generator
from benchmarks.whole.scoring import score
from benchmarks.whole.styles import TEST, TUNE
from benchmarks.whole.truth import markdown_of


def generated(style, seed=1):
    return Generator(style.drawn(seed), seed).document()


def failing(document, markdown):
    return {name for name, outcomes in score(document, markdown).items() if not all(o.right for o in outcomes)}


@pytest.mark.parametrize("style", TUNE + TEST, ids=lambda style: style.name)
def test_the_truth_scores_in_full(style):
    document = generated(style)
    assert failing(document, markdown_of(document)) == set()


def test_a_wrong_extent_or_script_fails_its_formula():
    document = generated(replace(TUNE[0], maths=True))
    markdown = markdown_of(document)
    assert failing(document, markdown) == set()
    assert failing(document, markdown.replace("^{", "^{2")) == {"inline", "simple", "displayed"}
    assert "simple" in failing(document, markdown.replace(r"\sqrt", r"\surd "))


def test_a_seed_gives_one_document():
    assert generated(TUNE[0]) == generated(TUNE[0]) != generated(TUNE[0], seed=2)


@pytest.mark.parametrize(
    ("measure", "pattern", "replacement"),
    [
        ("code", r"```\n(?=\S)", "```\n "),
        ("tables", r"(--- \|\n.*\n)", r"\1\n"),
        ("footnotes", r" (\w+\.?)(\[\^\d+\])", r"\2 \1"),
        ("footnotes", r"(\[\^1\]: )\w+", r"\1"),
        ("items", r"(?m)^ +(?=- |1\. )", ""),
        ("headings", r"(?m)^### ", "## "),
        ("headings_true", r"\Z", "\n## A stray line\n"),
        ("titles", r"\A# ", ""),
        ("paragraphs", r"(?m)^(#{2,} (?!References).*\n\n\w+) ", r"\1\n\n"),
        ("references", r"(\d{4}\.)\n\n(?=[A-Z]\. )", r"\1 "),
        ("running", r"\Z", "\n7\n"),
    ],
)
def test_a_fault_fails_its_measure(measure, pattern, replacement):
    document = generated(TUNE[0])
    assert measure in failing(document, re.sub(pattern, replacement, markdown_of(document)))
