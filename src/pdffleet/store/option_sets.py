"""A job keeps the results of each set of options. One set is current, and only --prune deletes the others."""

import msgspec

from pdffleet import quoting
from pdffleet.errors import UsageError
from pdffleet.model.formats import FORMATS
from pdffleet.options import catalogue
from pdffleet.options.catalogue import OPTIONS, Option
from pdffleet.options.parts import Options
from pdffleet.store.ledger.ledger import Ledger


def remembered(ledger: Ledger) -> dict[str, object]:
    return msgspec.json.decode(ledger.job.options, type=dict[str, object])


def remembered_options(ledger: Ledger) -> Options:
    return catalogue.assembled(remembered(ledger))


def switch_to(ledger: Ledger, options: Options) -> str | None:
    """Makes these options the current ones. Returns what to tell the user, if that supersedes any result."""
    before, stored = remembered_options(ledger), msgspec.json.encode(catalogue.remembered(options)).decode()
    with ledger.database.transaction():
        ledger.job.options, superseded = stored, ledger.use_options(options.convert)
        if superseded and options.output.prune and (before.convert.pages, options.convert.pages) == ("1", None):
            raise UsageError(
                "This job has the texts of first pages, and without --pages it would convert every page, so --prune "
                "would delete them. Add --pages 1 to keep the job as it is, or run it once without --prune."
            )
    if not superseded:
        return None
    changed = [OPTIONS[name] for name in _changed_options(before, options)]
    changes = "; ".join(f"{each.flag} was {_shown(each, before)} and is {_shown(each, options)}" for each in changed)
    if options.output.prune:
        return f"The options have changed: {changes}. After this run, --prune deletes what was made before."
    kept = f"{superseded:,} earlier result{' is' if superseded == 1 else 's are'} kept"
    return f"The options have changed: {changes}. {kept} until you use --prune, so switching back needs no download."


def _changed_options(before: Options, now: Options) -> list[str]:
    names = {
        name: None
        for operation in FORMATS
        for name, word in catalogue.recipe_words(operation, before.convert).items()
        if word != catalogue.recipe_words(operation, now.convert).get(name, "")
    }
    if before.convert.ocr_mode != now.convert.ocr_mode:
        names |= {"ocr": None, "ocr_language": None}
    return [name for name in names if OPTIONS[name].of(before) != OPTIONS[name].of(now)]


def _shown(option: Option, options: Options) -> str:
    if (value := option.of(options)) is None:
        return "not set (all, but 1 for ToImage)" if option.name == "pages" else "not set"
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else quoting.as_word(str(value))
