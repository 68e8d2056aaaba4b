"""The command line's grammar. Its options come from the settings."""

import argparse
from collections.abc import Collection
from typing import Any, NoReturn

import pdffleet
from pdffleet.errors import UsageError
from pdffleet.settings import OPTIONS

_USAGE = """pdffleet INPUT OUTPUT [N] [terminate] [options]   run a list; the same command again resumes it
       pdffleet check INPUT                              offline: bad lines, repeats, top hosts
       pdffleet status OUTPUT                            counts, errors by code and by host
       pdffleet retry OUTPUT [--only CODE] [options]     run the failed lines again
       pdffleet export OUTPUT FILE [--with-text]         .parquet, .csv, .jsonl or .zip
       pdffleet aws setup|status|logs|cancel|down|policy"""
_ABOUT = """Turn a list of PDF links into images, text or HTML, with one summary that accounts for every line.
A line of INPUT is ToImage, ToText or ToHTML, a tab, and a link or a path."""
_EPILOG = """Each option is also an environment variable (PDFFLEET_PER_HOST) and a key in ./pdffleet.toml.
A SIZE is in bytes, or like 50MB. A switch is turned off with --no-, as in --no-allow-private.
Exit status: 0 summary written, 1 the run failed, 2 wrong usage or an unusable list, 3 see --strict, 130 interrupted."""
_AWS_ACTIONS = """setup    make the bucket, queues, roles and security group; start nothing
status   show the cluster's state, jobs and instances
logs     print the instances' latest logs
cancel   cancel JOB, an id or an OUTPUT; with none, all jobs
down     terminate the instances, and remove all that pdffleet made
policy   print the IAM policy that a user of pdffleet needs"""
_OUTPUT = "the summary, such as out.html; its files go in out_files/"
_ALL = {option.section for option in OPTIONS.values()}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


class _Formatter(argparse.RawTextHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=34)


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    """The command's name and its arguments. `options` holds only those that were given."""
    command = words[0] if words and words[0] in ("check", "status", "retry", "export", "aws") else "run"
    values = vars(_parser(command).parse_intermixed_args(words[command != "run" :]))
    options = {name: values.pop(name) for name in OPTIONS if name in values}
    for word in values.pop("extras", ()):
        if word.lower() == "terminate":
            options["terminate"] = True
        elif word.isdecimal() and int(word) and "n" not in options:
            options["n"] = word
        else:
            raise UsageError(f"After INPUT and OUTPUT come N, a number from 1, and `terminate`; not {word!r}.")
    return command, values if command in ("status", "export") else values | {"options": options}


def _parser(command: str) -> _Parser:
    parser = _Parser(f"pdffleet {command}".removesuffix(" run"), formatter_class=_Formatter, allow_abbrev=False)
    add = parser.add_argument
    if command in ("run", "check"):
        add("source", metavar="INPUT", help="a list (text, CSV or Parquet), a folder of PDFs, or - for standard input")
    if command not in ("check", "aws"):
        add("output", metavar="OUTPUT", help=_OUTPUT)
    if command == "run":
        parser.usage, parser.description, parser.epilog = _USAGE, _ABOUT, _EPILOG
        add("extras", nargs="*", default=[], metavar="N terminate", help="for --on aws: see --n and --terminate")
        add("--version", action="version", version=f"pdffleet {pdffleet.__version__}")
        _add_options(parser, _ALL)
    elif command == "check":
        _add_options(parser, {"list", "job"})
    elif command == "retry":
        parser.usage = "pdffleet retry OUTPUT [--only CODE] [options]"
        add("--only", metavar="CODE", action="append", default=[], help="in place of the failures that may pass")
        _add_options(parser, _ALL - {"list"})
    elif command == "export":
        add("file", metavar="FILE", help="ends in .parquet, .csv, .jsonl or .zip")
        add("--with-text", action="store_true", help="add a column with the text of each ToText line")
    elif command == "aws":
        parser.usage = "pdffleet aws ACTION [JOB] [options]"
        add(
            "action",
            metavar="ACTION",
            choices=[line.split()[0] for line in _AWS_ACTIONS.splitlines()],
            help=_AWS_ACTIONS,
        )
        add("job", metavar="JOB", nargs="?", help="for cancel")
        _add_options(parser, {"AWS account", "AWS fleet"})
    return parser


def _add_options(parser: _Parser, sections: Collection[str]) -> None:
    groups: dict[str, Any] = {}
    for option in OPTIONS.values():
        if option.section not in sections:
            continue
        if option.section not in groups:
            groups[option.section] = parser.add_argument_group(option.section)
        shared = {"dest": option.name, "default": argparse.SUPPRESS}
        add = groups[option.section].add_argument
        if not option.value:
            add(option.flag, action="store_true", help=option.description, **shared)
            add(option.flag.replace("--", "--no-"), action="store_false", help=argparse.SUPPRESS, **shared)
            continue
        default = (
            f"{option.default // 10**6}MB"
            if option.value == "SIZE" and isinstance(option.default, int)
            else option.default
        )
        text = option.description + ("" if default in (None, ()) else f" (default: {default})")
        add(option.flag, action="append" if option.repeats else "store", metavar=option.value, help=text, **shared)
