"""Rebuilds the English word list, American and British, that hyphenation uses.

Run `apt-get install scowl`, then `python tools/build_word_list.py`. The committed list is from SCOWL 2020.12.07.
Measure a change with `python benchmarks/quality/hyphens.py tune --errors`.
"""

import gzip
import re
import shutil
from pathlib import Path

SOURCE = Path("/usr/share/dict/scowl")
LICENCE = Path("/usr/share/doc/scowl/copyright")
TARGET = Path(__file__).parents[1] / "src/pdffleet/convert/word_list"

LISTS = re.compile(r"(?:english|american|british|british_z|variant_1|british_variant_1)-(?:words|upper|proper-names)")
LARGEST_SIZE = 70  # SCOWL's "large". Larger sizes add words that few dictionaries have


def main() -> None:
    sizes: dict[str, int] = {}
    for path in SOURCE.iterdir():
        if LISTS.fullmatch(path.stem) and (size := int(path.suffix[1:])) <= LARGEST_SIZE:
            for word in filter(str.isalpha, path.read_text(encoding="utf-8").lower().split()):
                sizes[word] = min(size, sizes.get(word, size))
    lines = sorted(f"{word} {size}\n".encode() for word, size in sizes.items())
    (TARGET / "english.txt.gz").write_bytes(gzip.compress(b"".join(lines), mtime=0))
    shutil.copyfile(LICENCE, TARGET / "LICENSE.txt")
    print(f"{len(lines)} words")


if __name__ == "__main__":
    main()
