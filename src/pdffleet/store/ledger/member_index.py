"""An index of the members of the archives in a list, in a temporary file so that memory use is constant."""

import sqlite3

import msgspec

from pdffleet.model.member import Member

decode_member = msgspec.json.Decoder(Member).decode


def encode_member(member: Member | None) -> str | None:
    return msgspec.json.encode(member).decode() if member else None


class MemberIndex:
    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript("""
            PRAGMA journal_mode = OFF;
            CREATE TABLE members (
                archive TEXT, name TEXT, member TEXT, namesakes INTEGER DEFAULT 1, PRIMARY KEY (archive, name)
            ) WITHOUT ROWID""")

    def add(self, archive: str, name: str, member: Member | None = None) -> str:
        """Adds a member, and returns its unique name: the second `a.pdf` becomes `a.pdf~2`."""
        execute, unique, stored = self._database.execute, name, encode_member(member)
        while not execute("INSERT OR IGNORE INTO members VALUES (?, ?, ?, 1)", (archive, unique, stored)).rowcount:
            this = "WHERE archive = ? AND name = ?"
            execute(f"UPDATE members SET namesakes = namesakes + 1 {this}", (archive, name))
            unique = f"{name}~{execute(f'SELECT namesakes FROM members {this}', (archive, name)).fetchone()[0]}"
        return unique

    def get(self, archive: str, name: str) -> Member | None:
        query = "SELECT member FROM members WHERE archive = ? AND name = ?"
        found = self._database.execute(query, (archive, name)).fetchone()
        return decode_member(found[0]) if found else None

    def close(self) -> None:
        self._database.close()

    __del__ = close  # a list may be abandoned before its end
