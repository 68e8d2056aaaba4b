"""Keeps text from acting where it is pasted: in a shell, which is cmd.exe on Windows and else sh, or a spreadsheet."""

import re
import shlex
import sys

_PLAIN_IN_CMD = re.compile(r"[\w@+:./\\-]+")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_SIGNED_NUMBER = re.compile(r"[-+](?: ?[$€£]?[0-9.,]+(?:[eE][-+]?[0-9]+)? ?%?)?")  # or a lone sign, for a missing one


def as_cell(text: str, keeps_numbers: bool = False) -> str:
    """Puts an apostrophe before a cell of a CSV file that a spreadsheet would run as a formula."""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula and not (keeps_numbers and _SIGNED_NUMBER.fullmatch(text)) else text


def as_word(text: str) -> str:
    """In quotes only where it needs them."""
    if sys.platform == "win32":
        return text if _PLAIN_IN_CMD.fullmatch(text) else _for_cmd(text)
    return shlex.quote(text)


def in_quotes(text: str) -> str:
    """For a value within a sentence, where the quotes show its end."""
    if sys.platform == "win32":
        return _for_cmd(text if text.isprintable() else repr(text)[1:-1])
    return repr(text)


def _for_cmd(text: str) -> str:
    """`subprocess.list2cmdline` quotes for the program alone, and leaves & | < > ^ and % to the shell.

    cmd.exe expands %NAME% even within quotes, but leaves %"NAME"% alone, since there is no such variable.
    """
    return "%".join(_enclosed(piece) if piece else "" for piece in text.split("%")) or '""'


def _enclosed(piece: str) -> str:
    """Quotes are doubled, and so are the backslashes that would escape one."""
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", piece).replace('"', '""') + '"'
