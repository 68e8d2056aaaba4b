"""The command line's grammar. Its options come from their declarations."""

import argparse
import functools
from collections.abc import Callable, Collection
from typing import Any, NoReturn

import pdffleet
from pdffleet.cli import NAMED_COMMANDS
from pdffleet.errors import UsageError
from pdffleet.model.formats import ANY_OPERATION, FORMATS
from pdffleet.options.catalogue import OPTIONS, Option

_USAGE = """pdffleet INPUT OUTPUT [N] [terminate] [options]   run a list; the same command again resumes it
       pdffleet convert SOURCE [TARGET] [options]        one PDF to one file, or to standard output
       pdffleet check INPUT                              offline: bad and skipped lines, missing files, repeats
       pdffleet status OUTPUT [--json]                   counts, errors by code and by host
       pdffleet retry OUTPUT [--only CODE] [options]     run the temporary failures again
       pdffleet export OUTPUT FILE [--failed]            .xlsx, .csv, .parquet, .jsonl or .zip
       pdffleet export OUTPUT FILE --chunks              a row for each chunk
       pdffleet export OUTPUT FOLDER/ [--name TEMPLATE]  the outputs, named after their rows
       pdffleet serve FOLDER [options]                   a web page and an HTTP API that a team shares
       pdffleet token FOLDER NAME [--revoke]             print a person's new token for it
       pdffleet aws setup|status|logs|cancel|down|policy"""
_ABOUT = f"""Turn a list of PDF links into images, text, HTML, Markdown or JSON, with a summary of every line.
A line of INPUT is an operation, a tab, and a link or a path. The operations are
{ANY_OPERATION}."""
_EPILOG = """Each option is also an environment variable (PDFFLEET_PER_HOST) and a key in ./pdffleet.toml.
A SIZE is in bytes, or like 50MB. A switch is turned off with --no-, as in --no-allow-private.
Exit status: 0 summary written, 1 the run failed, 2 wrong usage or an unusable list, 3 see --strict, 130 interrupted."""
_CONVERT = """Convert one PDF, with no job and no summary. The format is --op, else TARGET's ending, else Markdown.
Several pages, tables or figures are named after TARGET. A failure exits 1."""
_SERVE = """Serve a web page and an HTTP API, whose jobs share this machine or a Ray cluster, and each host's limits.
The conversion options are defaults, which callers may change. Lines may name only public links, unless you add
--allow-private, --allow-paths or --allow-s3."""
_SHORT_NAMES = ", ".join(name.removeprefix("To").lower() for name in FORMATS)

_RETRY = """Run the temporary failures again: dns, connection, timeout, truncated, and HTTP 408, 429 and 5xx.
It leaves the others, such as HTTP 403 and 404, not_found, not_pdf, corrupt_pdf and password_required, unless an
option that may cure them has changed. Name one with --only, or add --refresh to ask again for every source."""
_AWS_ACTIONS = """setup    make the bucket, queues, roles and security group; start nothing
status   show the cluster's state, jobs and instances
logs     print the instances' latest logs
cancel   cancel JOB, an id or an OUTPUT; with none, all jobs. Finished work is kept
down     terminate the instances, and remove all that pdffleet made
policy   print the IAM policy that a user of pdffleet needs"""
_INPUT = """a list (text, CSV, .xlsx, .ods, JSON, JSON Lines, Parquet), or -;
or a PDF, a link, a folder, an archive or s3://bucket/prefix/"""
_ONLY = "redo this error or warning instead; repeatable"
_OUTPUT = "the summary, such as out.html; its files go in out_files/"
_ALL_SECTIONS = {option.section for option in OPTIONS.values()} - {"service"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    """The command's name and its arguments. `options` holds only those that were given."""
    command, *rest = words if words and words[0] in NAMED_COMMANDS else ["run", *words]
    values = vars(_parser(command).parse_intermixed_args(rest))
    options = {name: values.pop(name) for name in OPTIONS if name in values}
    for word in values.pop("extras", ()):
        if word.lower() == "terminate":
            options["terminate"] = True
        elif word.isdecimal() and int(word) and "n" not in options:
            options["n"] = word
        else:
            raise UsageError(f"After OUTPUT come N, a number from 1, and `terminate`; not {word!r}.")
    return command, values if command in ("status", "export", "token") else values | {"options": options}


def _parser(command: str) -> _Parser:
    formatter = functools.partial(argparse.RawTextHelpFormatter, max_help_position=34)
    parser = _Parser(f"pdffleet {command}".removesuffix(" run"), formatter_class=formatter, allow_abbrev=False)
    add = parser.add_argument
    if command in ("run", "check"):
        add("source", metavar="INPUT", help=_INPUT)
    if command in ("run", "status", "retry", "export"):
        add("output", metavar="OUTPUT", help=_OUTPUT)
    if command in ("run", "retry"):
        add("extras", nargs="*", default=[], metavar="N terminate", help="for --on aws: see --n and --terminate")
    if command == "run":
        parser.usage, parser.description, parser.epilog = _USAGE, _ABOUT, _EPILOG
        add("--version", action="version", version=f"pdffleet {pdffleet.__version__}")
        _add_options(parser, _ALL_SECTIONS)
    elif command == "convert":
        parser.usage, parser.description = "pdffleet convert SOURCE [TARGET] [options]", _CONVERT
        add("source", metavar="SOURCE", help="a PDF, a link, or - for standard input")
        add("target", metavar="TARGET", nargs="?", help="such as paper.md (default: standard output)")
        add("--op", metavar="OPERATION", action="append", default=argparse.SUPPRESS, help=_SHORT_NAMES)
        add("--quiet", action="store_true", default=argparse.SUPPRESS, help="print no warnings")
        _add_options(parser, _ALL_SECTIONS, Option.is_for_one_pdf)
    elif command == "check":
        _add_options(parser, {"list", "job", "AWS account"})
    elif command == "status":
        add("--json", dest="as_json", action="store_true", help="print one JSON object, for scripts")
    elif command == "retry":
        parser.usage = "pdffleet retry OUTPUT [N] [terminate] [--only CODE] [options]"
        parser.description = _RETRY
        add("--only", metavar="CODE", action="append", default=[], help=_ONLY)
        _add_options(parser, _ALL_SECTIONS - {"list"})
    elif command == "export":
        parser.usage = "pdffleet export OUTPUT FILE|FOLDER/ [options]"
        add("target", metavar="FILE|FOLDER/", help="a table (.xlsx, .csv, .parquet, .jsonl), a .zip, or a folder")
        add("--name", metavar="TEMPLATE", help='in a folder: such as "{ID}" or "{Year}/{ID}" (default: {source_name})')
        add("--failed", action="store_true", help="in a table: the failed rows alone")
        add("--with-text", action="store_true", help="add a column with the text of each ToText and ToMarkdown line")
        add("--chunks", action="store_true", help="in a table: a row for each chunk, with its line's fields")
    elif command == "serve":
        parser.usage, parser.description = "pdffleet serve FOLDER [options]", _SERVE
        add("folder", metavar="FOLDER", help="where the jobs and the tokens are kept")
        _add_options(parser, {*_ALL_SECTIONS, "service"}, Option.is_for_the_service)
    elif command == "token":
        parser.description = "Print a new token for a person. It works at once, beside the person's earlier ones."
        add("folder", metavar="FOLDER", help="as for pdffleet serve")
        add("name", metavar="NAME", help="whose jobs the token opens")
        add("--revoke", action="store_true", help="end all of the person's tokens and sign-ins instead; the jobs stay")
    elif command == "aws":
        parser.usage = "pdffleet aws ACTION [JOB] [options]"
        actions = [line.split()[0] for line in _AWS_ACTIONS.splitlines()]
        add("action", metavar="ACTION", choices=actions, help=_AWS_ACTIONS)
        add("job", metavar="JOB", nargs="?", help="for cancel")
        _add_options(parser, {"AWS account", "AWS fleet"})
    return parser


def _add_options(parser: _Parser, sections: Collection[str], takes: Callable[[Option], bool] = bool) -> None:
    group_for = functools.cache(parser.add_argument_group)
    for option in OPTIONS.values():
        if option.section not in sections or not takes(option):
            continue
        shared: dict[str, Any] = {"dest": option.name, "default": argparse.SUPPRESS}
        add = group_for(option.section).add_argument
        if not option.value:
            add(option.flag, action="store_true", help=option.about.help, **shared)
            add(option.opposite_flag, action="store_false", help=argparse.SUPPRESS, **shared)
            continue
        default = "" if option.default in (None, ()) else f" (default: {option.notation.show(option.default)})"
        text = option.about.help + default
        add(option.flag, action="append" if option.repeats else "store", metavar=option.value, help=text, **shared)
