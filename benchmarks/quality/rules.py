"""Switches off each of layout's rules in turn, and lists those that change fewer than two PDFs.

python benchmarks/quality/rules.py FOLDER_OF_PDFS... [--pages 8]

A rule is one condition of an `if`, or one side of an `and` or an `or`. Each is tried only on pages where it had a say.
Shortcuts and limits on work change nothing either, and some rules are for scripts or forms that the PDFs may lack. So
read a rule, and run the tests without it, before you delete it.
"""

import argparse
import ast
import builtins
import contextlib
import importlib.machinery
import itertools
import multiprocessing
import pickle
import random
import signal
from collections import defaultdict
from pathlib import Path

MOST_TRIES = 400  # pages for each rule
ENOUGH_FILES = 2

rules = []  # where each stands, and its source
had_a_say = set()
switched_off = None


def condition(number, neutral, value):
    """Stands in for one layout rule. `neutral` is the value with which the rule has no effect."""
    if bool(value) != neutral:
        had_a_say.add(number)
        if number == switched_off:
            return neutral
    return value


class Instrumenter(ast.NodeTransformer):
    def __init__(self, path):
        self._name = path.partition("layout/")[2]

    def visit_BoolOp(self, node):
        node.values = [self._as_rule(value, isinstance(node.op, ast.And)) for value in node.values]
        return node

    def visit_If(self, node):
        test, node.test = node.test, ast.Constant(True)
        self.generic_visit(node)
        node.test = self._as_rule(test, False)
        return node

    visit_IfExp = visit_If

    def _as_rule(self, node, neutral):
        number, source = len(rules), ast.unparse(node)
        rules.append(f"{self._name}:{node.lineno} {source[:90]}")
        arguments = [ast.Constant(number), ast.Constant(neutral), self.visit(node)]
        return ast.Call(ast.Name("_condition", ast.Load()), arguments, [])


def instrument_layout():
    load = importlib.machinery.SourceFileLoader.get_code

    def get_code(loader, name):
        if not name.startswith("pdffleet.convert.layout."):
            return load(loader, name)
        tree = Instrumenter(loader.path).visit(ast.parse(loader.get_data(loader.path)))
        return compile(ast.fix_missing_locations(tree), loader.path, "exec")

    builtins._condition = condition
    importlib.machinery.SourceFileLoader.get_code = get_code


class CutAlready:
    """Stands in for the open page, as the source of spans whose words have been made."""

    def end_of_first_word(self, span):
        return span.cut[0].x1


def pages_of(path, most):
    """Yields the marks of pages from all over the file, pickled, since layout changes them."""
    from pdffleet.convert.pdfium import fonts
    from pdffleet.convert.pdfium.document import Document
    from pdffleet.convert.pdfium.reading.reader import read_marks
    from pdffleet.errors import Failure
    from pdffleet.model.conversion import PdfFile

    fonts.use(None)
    with (
        contextlib.suppress(Failure),
        contextlib.closing(Document(PdfFile(str(path), path.stat().st_size), None)) as pdf,
    ):
        for number in range(1, pdf.page_count() + 1, -(-pdf.page_count() // most)):
            marks = read_marks(pdf.page(number), with_links=False)
            for span in marks.spans:
                for part in [*span.words(), span]:
                    part.source = CutAlready()
            yield pickle.dumps(marks)


def outcome(page):
    from pdffleet.convert.layout.stages import lay_out

    try:
        return lay_out(pickle.loads(page), 1).blocks
    except Exception as error:
        return repr(error)


def files_changed_without(number):
    global switched_off
    switched_off, changed = number, set()
    candidates = random.Random(number).sample(says[number], min(MOST_TRIES, len(says[number])))
    for name, page, expected in candidates:
        if len(changed) < ENOUGH_FILES and name not in changed and not _gives(page, expected):
            changed.add(name)
    return changed


def _gives(page, expected):
    """Returns whether layout gives the expected page. There is a time limit, since some rules end a loop."""
    signal.setitimer(signal.ITIMER_REAL, 3)
    try:
        return outcome(page) == expected
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def time_out(*_):
    raise TimeoutError


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--pages", type=int, default=8, help="the most that are taken from a file")
    given = parser.parse_args()
    instrument_layout()
    signal.signal(signal.SIGALRM, time_out)
    says = defaultdict(list)
    for path in sorted(itertools.chain(*(folder.rglob("*.pdf") for folder in given.folders))):
        for page in pages_of(path, given.pages):
            had_a_say.clear()
            case = path.name, page, outcome(page)
            for number in had_a_say:
                says[number].append(case)
    with multiprocessing.get_context("fork").Pool() as pool:
        for number, changed in enumerate(pool.imap(files_changed_without, range(len(rules)))):
            if len(changed) < ENOUGH_FILES:
                print(f"{rules[number]} | {len(says[number])} pages | {', '.join(changed) or 'no change'}", flush=True)
    print(f"{len(rules)} rules")
