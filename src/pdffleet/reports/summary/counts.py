"""The counts in the summary's tables. They come from the same rows that the filters search, so the two agree."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from msgspec import Struct

from pdffleet.reports.rows import DetailedRow, Row
from pdffleet.reports.tally import label_of

_PARTICULAR = re.compile(r"[/\d]|\.\w")  # in a word that is a link, a path, a number or a host


class Example(Struct, array_like=True):
    """The commonest kind of message among the lines with one cause of failure."""

    message: str
    line: int  # a line that has this message
    alike: int  # lines whose messages differ from it only in links, paths, numbers or hosts
    same: int  # lines that have this very message


class Counts(Struct, array_like=True):
    ok: int
    causes: dict[str, int]
    examples: dict[str, Example]
    warnings: dict[str, int]  # by case

    @property
    def failed(self) -> int:
        return sum(self.causes.values())


def cause_of(row: Row) -> str:
    return label_of(row.error, row.http_status if row.error == "http_error" else None) if row.error else ""


def of(details: Iterable[DetailedRow]) -> Counts:
    ok, causes, warnings, examples = 0, Counter[str](), Counter[str](), dict[tuple[str, str | None], Example]()
    for detail in details:
        if cause := cause_of(row := detail.row):
            causes[cause] += 1
            if example := examples.get((cause, row.message)):
                example.alike = example.same = example.same + 1
            else:
                examples[cause, row.message] = Example(row.message or "", row.line, 1, 1)
        else:
            ok += 1
            for case in detail.warning_cases:
                warnings[case] += 1
    return Counts(ok, causes, _commonest((cause, example) for (cause, _), example in examples.items()), warnings)


def combined(parts: Collection[Counts]) -> Counts:
    """Returns the sum of the parts' counts, with the largest counts first."""
    causes, warnings = Counter[str](), Counter[str]()
    for part in parts:
        causes.update(part.causes)
        warnings.update(part.warnings)
    examples = _commonest(item for part in parts for item in part.examples.items())
    return Counts(sum(part.ok for part in parts), dict(causes.most_common()), examples, dict(warnings.most_common()))


def _commonest(examples: Iterable[tuple[str, Example]]) -> dict[str, Example]:
    """Returns the commonest example for each cause."""
    sorts: dict[tuple[str, str], Example] = {}
    for cause, example in examples:
        key = cause, " ".join(word for word in example.message.split() if not _PARTICULAR.search(word))
        first = sorts.get(key) or sorts.setdefault(key, Example(example.message, example.line, 0, 0))
        first.alike += example.alike
        first.same += example.same if example.message == first.message else 0
    rarest_first = sorted(sorts.items(), key=lambda item: (item[1].alike, -item[1].line))
    return {cause: example for (cause, _), example in rarest_first}
