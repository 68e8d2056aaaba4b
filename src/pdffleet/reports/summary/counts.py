"""What the summary's tables count. They are made from the very rows that the filters find, so the two agree."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from msgspec import Struct

from pdffleet.reports.rows import Reading, Row
from pdffleet.reports.tally import label_of

_PARTICULAR = re.compile(r"[/\d]|\.\w")  # in a word that is a link, a path, a number or a host


class Example(Struct, array_like=True):
    """The commonest sort of message among a cause's lines."""

    message: str
    line: int  # that has it
    alike: int  # lines whose messages differ from it in particulars at the most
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


def of(readings: Iterable[Reading]) -> Counts:
    ok, causes, warnings, examples = 0, Counter[str](), Counter[str](), dict[tuple[str, str | None], Example]()
    for reading in readings:
        if cause := cause_of(row := reading.row):
            causes[cause] += 1
            if example := examples.get((cause, row.message)):
                example.alike = example.same = example.same + 1
            else:
                examples[cause, row.message] = Example(row.message or "", row.line, 1, 1)
        else:
            ok += 1
            for case in reading.warning_cases:
                warnings[case] += 1
    return Counts(ok, causes, _commonest((cause, example) for (cause, _), example in examples.items()), warnings)


def in_all(parts: Collection[Counts]) -> Counts:
    """The largest counts come first."""
    causes, warnings = Counter[str](), Counter[str]()
    for part in parts:
        causes.update(part.causes)
        warnings.update(part.warnings)
    examples = _commonest(item for part in parts for item in part.examples.items())
    return Counts(sum(part.ok for part in parts), dict(causes.most_common()), examples, dict(warnings.most_common()))


def _commonest(examples: Iterable[tuple[str, Example]]) -> dict[str, Example]:
    """By cause."""
    sorts: dict[tuple[str, str], Example] = {}
    for cause, example in examples:
        key = cause, " ".join(word for word in example.message.split() if not _PARTICULAR.search(word))
        first = sorts.get(key) or sorts.setdefault(key, Example(example.message, example.line, 0, 0))
        first.alike += example.alike
        first.same += example.same if example.message == first.message else 0
    rarest_first = sorted(sorts.items(), key=lambda item: (item[1].alike, -item[1].line))
    return {cause: example for (cause, _), example in rarest_first}
