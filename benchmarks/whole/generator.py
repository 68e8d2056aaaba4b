"""Writes a seeded document to suit a style: its depth of headings, its width, and whether it has footnotes."""

import random

from . import prose
from .maths import Formulas
from .programs import program
from .truth import Block, Document

CELLS = {
    "Count": lambda rng: str(rng.randint(1, 9999)),
    "Share": lambda rng: f"{rng.uniform(0, 99):.1f}%",
    "Amount": lambda rng: f"{rng.uniform(1, 20000):,.2f}",
    "Mean score": lambda rng: f"{rng.random():.3f}",
    "Year": lambda rng: str(rng.randint(1980, 2024)),
    "Site": lambda rng: rng.choice(prose.PLACES),
    "Owner": lambda rng: rng.choice(prose.SURNAMES),
    "Status": lambda rng: rng.choice(["open", "closed", "on hold", "done"]),
}
WRAPPED_COLUMN = "Remarks"


class Generator:
    def __init__(self, style, seed):
        self.style = style
        self.rng = random.Random(f"{style.name} {seed} text")
        self.title_case = self.rng.random() < 0.5
        self.names = set()
        self.notes = {}

    def heading(self, level):
        while (text := prose.name(self.rng, self.title_case)).lower() in self.names:
            pass
        self.names.add(text.lower())
        return Block("heading", text, level)

    def paragraph(self, most_sentences=6):
        sentences = prose.sentences(self.rng, 1, most_sentences, styled=True)
        for index, sentence in enumerate(sentences):
            if self.style.footnotes and self.rng.random() < 0.11:
                label = str(len(self.notes) + 1)
                self.notes[label] = " ".join(prose.sentences(self.rng, 1, self.rng.choice([1, 1, 2, 4])))
                words = sentence.split(" ")
                words[self.rng.choice([-1, -1, 3])] += f"[^{label}]"
                sentences[index] = " ".join(words)
        return Block("paragraph", " ".join(sentences))

    def listing(self, most_items=9):
        items, depth = [], 1
        for _ in range(self.rng.randint(3, most_items)):
            is_long = self.rng.random() < (0.1 if self.style.slides else 0.4)
            text = " ".join(prose.sentences(self.rng, 1, 1 if self.style.slides else 2)) if is_long else None
            items.append((depth, text or prose.capitalised(prose.clause(self.rng))))
            depth = self.rng.choice([depth, min(depth + 1, 3), min(depth + 1, 3), self.rng.randint(1, depth)])
        return Block("list", items=items, numbered=not self.style.slides and self.rng.random() < 0.4)

    def code(self, long=False):
        lines = self.rng.randint(30, 50) if long else self.rng.randint(2, 3 if self.style.slides else 12)
        language, text = program(self.rng, lines, 8 if self.style.slides else 12, 40 if self.style.columns > 1 else 58)
        return Block("code", text, language=language)

    def table(self, long=False):
        rng = self.rng
        wraps = not self.style.slides and rng.random() < 0.4
        most = (3 if self.style.columns > 1 else 5) - (2 if wraps else 0)
        columns = rng.sample(list(CELLS), rng.randint(min(2, most), most))
        rows = [[rng.choice(["Item", "Name", "Case"]), *columns, *([WRAPPED_COLUMN] if wraps else [])]]
        count = rng.randint(52, 62) // (2 if wraps else 1) if long else rng.randint(3, 6)
        for _ in range(count):
            key = f"{rng.choice([noun for noun in prose.NOUNS if len(noun) < 8]).title()} {rng.randint(1, 99)}"
            remark = [prose.capitalised(rng.choice([prose.clause, prose.clause, prose.phrase])(rng))] if wraps else []
            rows.append([key, *[CELLS[column](rng) for column in columns], *remark])
        return Block("table", "" if self.style.slides else self.caption(), rows=rows, long=long)

    def caption(self):
        return prose.capitalised(prose.clause(self.rng)) + "."

    def figure(self):
        bars = [(place, round(self.rng.uniform(0.2, 1), 2)) for place in self.rng.sample(prose.PLACES, 4)]
        return Block("figure", self.caption(), bars=bars)

    def article(self):
        rng = self.rng
        inserts = [self.table(long=True), self.table(), self.figure(), self.code(long=rng.random() < 0.5)]
        inserts += [self.code(), self.code(), self.listing(), self.listing(), self.listing(), None, None, None]
        rng.shuffle(inserts)
        blocks, level = [], 1
        for insert in inserts:
            blocks.append(self.heading(level))
            if level < self.style.levels and rng.random() < 0.25:  # a heading right under its parent
                level += 1
                blocks.append(self.heading(level))
            blocks += [self.paragraph() for _ in range(rng.randint(1, 2))]
            if insert:
                blocks += [insert, *[self.paragraph() for _ in range(rng.choice([0, 1, 1]))]]
            chapters = sum(block.level == 1 for block in blocks)
            highest = 2 if self.style.chapters and chapters >= 2 else 1
            deeper = min(level + 1, self.style.levels)
            level = max(highest, rng.choice([level, deeper, deeper, rng.randint(1, level), 1]))
        return [*blocks, Block("references", items=[prose.reference(rng) for _ in range(rng.randint(4, 8))])]

    def paper(self):
        """Returns sections in which paragraphs with inline formulas alternate with displayed ones."""
        rng, formulas, blocks = self.rng, Formulas(self.rng, self.style.producer), []
        for _ in range(4):
            blocks.append(self.heading(1))
            for _ in range(4):
                words = " ".join(prose.sentences(rng, 2, 3)).split(" ")
                for place in rng.sample(range(1, len(words) - 1, 3), 2):
                    words[place] += f" ${formulas.inline().strip()}$"
                is_simple = rng.random() < 0.5
                latex = formulas.simple() if is_simple else formulas.hard()
                blocks.append(Block("paragraph", " ".join(words)))
                blocks.append(Block("formula", latex, numbered=rng.random() < 0.4, is_simple=is_simple))
        return blocks

    def slides(self):
        bodies = [*[self.listing(6) for _ in range(4)], self.code(), self.table(), self.paragraph(3)]
        self.rng.shuffle(bodies)
        return [block for body in bodies for block in (self.heading(1), body)]

    def document(self):
        rng = self.rng
        topic = f"{rng.choice(prose.ADJECTIVES)} {rng.choice(prose.NOUNS)}"
        return Document(
            title=f"{topic.title()} and the {rng.choice(prose.NOUNS).title()} of {rng.choice(prose.PLACES)}",
            byline=" and ".join(prose.person(rng) for _ in range(rng.randint(1, 2))),
            abstract="" if self.style.slides else " ".join(prose.sentences(rng, 3, 4)),
            running_head=f"{rng.choice(prose.PLACES)} {rng.choice(['Working Papers', 'Technical Notes', 'Bulletin'])}",
            blocks=self.paper() if self.style.maths else self.slides() if self.style.slides else self.article(),
            notes=self.notes,
        )
