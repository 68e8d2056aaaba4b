"""Escapes text for a shell (cmd.exe on Windows, otherwise sh) or a spreadsheet, so that it is not executed."""

import re
import shlex
import sys

_PLAIN_IN_CMD = re.compile(r"[\w@+:./\\-]+")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_SIGNED_NUMBER = re.compile(r"[-+](?: ?[$€£]?[0-9.,]+(?:[eE][-+]?[0-9]+)? ?%?)?")  # or a lone sign, for "no value"


def as_cell(text: str, keeps_numbers: bool = False) -> str:
    """Puts an apostrophe before a cell of a CSV file that a spreadsheet would run as a formula."""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula and not (keeps_numbers and _SIGNED_NUMBER.fullmatch(text)) else text


def as_word(text: str) -> str:
    """Returns the text as one shell argument, quoted only if necessary."""
    if sys.platform == "win32":
        return text if _PLAIN_IN_CMD.fullmatch(text) else _for_cmd(text)
    return shlex.quote(text)


def in_quotes(text: str) -> str:
    """Returns a value in quotes, for use in a message, where the quotes show where it ends."""
    if sys.platform == "win32":
        return _for_cmd(text if text.isprintable() else repr(text)[1:-1])
    return repr(text)


def _for_cmd(text: str) -> str:
    """Returns the text quoted for cmd.exe.

    `subprocess.list2cmdline` quotes only for the program, and leaves & | < > ^ and % to the shell. cmd.exe expands
    %NAME% even within quotes, but leaves %"NAME"% alone, since there is no such variable.
    """
    return "%".join(_enclosed(part) if part else "" for part in text.split("%")) or '""'


def _enclosed(part: str) -> str:
    """Returns the text in double quotes, doubling its own quotes and any backslashes that would escape one."""
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", part).replace('"', '""') + '"'
