"""Parses the command line. The options are declared in `options.parts`.

argparse lets `--help` import very little, and lets `retry` tell which options were given.
"""

import argparse
import functools
from collections.abc import Callable, Collection
from typing import Any, NoReturn

import pdffleet
from pdffleet.cli import NAMED_COMMANDS
from pdffleet.errors import UsageError
from pdffleet.model.formats import ANY_OPERATION, FORMATS
from pdffleet.options.catalogue import OPTIONS, Option

_USAGE = """pdffleet INPUT OUTPUT [N] [terminate] [options]   convert a list; run it again to resume
       pdffleet convert SOURCE [TARGET] [options]        convert one PDF to a file or standard output
       pdffleet check INPUT                              check a list without requesting its links
       pdffleet status OUTPUT [--json]                   show a job's progress and errors
       pdffleet retry OUTPUT [--only CODE] [options]     retry a job's temporary failures
       pdffleet export OUTPUT FILE [--failed]            export as .xlsx, .csv, .parquet, .jsonl or .zip
       pdffleet export OUTPUT FILE --chunks              export a table with a row for each chunk
       pdffleet export OUTPUT FOLDER/ [--name TEMPLATE]  export the outputs with readable names
       pdffleet serve FOLDER [options]                   serve a web page and an HTTP API for a team
       pdffleet token FOLDER NAME [--revoke]             create or revoke a person's tokens for the service
       pdffleet aws ACTION [options]                     set up, inspect, cancel or remove work on AWS"""
_ABOUT = f"""Turn a list of PDF links into images, text, HTML, Markdown or JSON, with a summary of every line.
A line of INPUT is an operation, a tab, and a link or a path. The operations are
{ANY_OPERATION}."""
_EPILOG = """Each option is also an environment variable (PDFFLEET_PER_HOST) and a key in ./pdffleet.toml.
SIZE and SECONDS accept units, as in 50MB or 2m. The prefix --no- turns a switch off, as in --no-allow-private.
Exit status: 0 summary written, 1 the run failed, 2 wrong usage or an unusable list, 3 see --strict, 130 interrupted."""
_CONVERT = """Convert one PDF without making a job. The format comes from --op, then from TARGET's extension, and
defaults to Markdown. Several pages, tables or figures become numbered files beside TARGET. A failure exits 1."""
_SERVE = """Serve a web page and an HTTP API. All jobs share this machine or a Ray cluster, and each host's limits.
The conversion options set defaults, which callers may change. Lines may name only public links, unless you add
--allow-private, --allow-paths or --allow-s3."""
_SHORT_NAMES = ", ".join(name.removeprefix("To").lower() for name in FORMATS)

_RETRY = """Retry the temporary failures: dns, connection, timeout, truncated, and HTTP 408, 429 and 5xx.
Other failures, such as HTTP 404 or password_required, are retried only if you change an option that may fix them,
or name their code with --only. Add --refresh to check every source again."""
_AWS_ACTIONS = """setup    create the bucket, queues, roles and security group, without starting instances
status   show the cluster's state, jobs and instances
logs     print the instances' latest logs
cancel   cancel JOB, or all jobs if none is named. Finished work is kept
down     terminate the instances, and remove everything that pdffleet created
policy   print the IAM policy that a user of pdffleet needs"""
_INPUT = """a list (text, CSV, .xlsx, .ods, JSON, JSON Lines, Parquet), or - for standard input;
or a PDF, a link, a folder, an archive or s3://bucket/prefix/"""
_ONLY = "retry the lines with this error or warning instead; repeatable"
_OUTPUT = "the job's summary page, such as out.html; the outputs then go in out_files/"
_ALL_SECTIONS = {option.section for option in OPTIONS.values()} - {"service"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    """Returns the command's name and its arguments, in which `options` holds only the options that were given."""
    command, *rest = words if words and words[0] in NAMED_COMMANDS else ["run", *words]
    values = vars(_parser(command).parse_intermixed_args(rest))
    options = {name: values.pop(name) for name in OPTIONS if name in values}
    for word in values.pop("extras", ()):
        if word.lower() == "terminate":
            options["terminate"] = True
        elif word.isdecimal() and int(word) and "n" not in options:
            options["n"] = word
        else:
            raise UsageError(f"OUTPUT may be followed only by N, a number from 1, and `terminate`; not {word!r}.")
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
        add(
            "target", metavar="TARGET", nargs="?", help="the file to write, such as paper.md (default: standard output)"
        )
        add("--op", metavar="OPERATION", action="append", default=argparse.SUPPRESS, help=_SHORT_NAMES)
        add("--quiet", action="store_true", default=argparse.SUPPRESS, help="print no warnings")
        _add_options(parser, _ALL_SECTIONS, Option.is_for_one_pdf)
    elif command == "check":
        parser.description = "Report a list's bad lines, missing files and repeats, without requesting its links."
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
        add("--name", metavar="TEMPLATE", help='file names in FOLDER, such as "{Year}/{ID}" (default: {source_name})')
        add("--failed", action="store_true", help="put only the failed rows in the table")
        add("--with-text", action="store_true", help="add a column with the text of each ToText and ToMarkdown line")
        add("--chunks", action="store_true", help="give the table a row for each chunk, with its line's fields")
    elif command == "serve":
        parser.usage, parser.description = "pdffleet serve FOLDER [options]", _SERVE
        add("folder", metavar="FOLDER", help="where the jobs and the tokens are kept")
        _add_options(parser, {*_ALL_SECTIONS, "service"}, Option.is_for_the_service)
    elif command == "token":
        parser.description = "Print a new token for a person. It works at once, and earlier tokens stay valid."
        add("folder", metavar="FOLDER", help="the folder that pdffleet serve uses")
        add("name", metavar="NAME", help="the person whose jobs the token gives access to")
        add("--revoke", action="store_true", help="revoke all the person's tokens and sign-ins; the jobs are kept")
    elif command == "aws":
        parser.usage = "pdffleet aws ACTION [JOB] [options]"
        actions = [line.split()[0] for line in _AWS_ACTIONS.splitlines()]
        add("action", metavar="ACTION", choices=actions, help=_AWS_ACTIONS)
        add("job", metavar="JOB", nargs="?", help="for cancel: a job's id or its OUTPUT")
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
