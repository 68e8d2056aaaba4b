"""What an export tells the user."""

from typing import NamedTuple


class Report(NamedTuple):
    counts: str
    notices: list[str]
    is_whole: bool = True  # False where something that the job made could not be exported
