"""Formats a count with its singular or plural noun, for messages."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
