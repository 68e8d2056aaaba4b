"""Draws the example PDFs. Needs reportlab: pip install reportlab"""

import math
from pathlib import Path

from reportlab.graphics.shapes import Circle, Drawing, Polygon, Rect
from reportlab.lib.colors import HexColor, white
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import BalancedColumns, Paragraph, SimpleDocTemplate, Spacer, Table

WIDTH = 440
BODY = ParagraphStyle("body", fontName="Times-Roman", fontSize=12, leading=16, spaceAfter=8, bulletIndent=4)
ITEM = ParagraphStyle("item", BODY, leftIndent=20, spaceAfter=2)


def heading(text, colour, size=15):
    style = {"fontName": "Helvetica-Bold", "fontSize": size, "leading": size * 1.25, "textColor": HexColor(colour)}
    return Paragraph(text, ParagraphStyle("heading", spaceBefore=12, spaceAfter=8, **style))


def waves(sky, sun, *waters):
    drawing = Drawing(WIDTH, 200, Rect(0, 0, WIDTH, 200, fillColor=HexColor(sky), strokeColor=None))
    drawing.add(Circle(330, 135, 36, fillColor=HexColor(sun), strokeColor=None))
    for layer, colour in enumerate(waters):
        crest = [(x, 110 - 34 * layer + 12 * math.sin(x / 38 + 2 * layer)) for x in range(0, WIDTH + 1, 8)]
        outline = [value for point in [*crest, (WIDTH, 0), (0, 0)] for value in point]
        drawing.add(Polygon(outline, fillColor=HexColor(colour), strokeColor=None))
    return drawing


def table(rows, colour):
    style = [
        ("GRID", (0, 0), (-1, -1), 0.5, HexColor("#9aa5b1")),
        ("BACKGROUND", (0, 0), (-1, 0), HexColor(colour)),
        ("TEXTCOLOR", (0, 0), (-1, 0), white),
        ("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold"),
    ]
    return Table(rows, WIDTH / len(rows[0]), 24, style=[*style, ("VALIGN", (0, 0), (-1, -1), "MIDDLE")])


def save(name, title, colour, *story):
    document = SimpleDocTemplate(
        str(Path(__file__).with_name(name)), pagesize=A4, title=title, lang="en", invariant=True
    )
    document.build([heading(title, colour, 28), *story])


SEA, RUST, LEAF = "#0b5d7a", "#a8431f", "#2f6b3a"
save(
    "field-guide.pdf",
    "A Field Guide to Rock Pools",
    SEA,
    waves("#dff3f8", "#ffd166", "#7cc6d9", "#2f9ab8", SEA),
    Spacer(0, 16),
    Paragraph(
        "Twice a day the sea leaves small worlds behind. The pools <i>nearest the water</i> hold the most life, "
        "so start there at low tide and work your way <b>back up the shore</b>.",
        BODY,
    ),
    heading("What to look for", SEA),
    table(
        [
            ["Animal", "Where", "Sign"],
            ["Beadlet anemone", "Shaded walls", "A blob of red jelly"],
            ["Shore crab", "Under stones", "Five teeth by each eye"],
            ["Limpet", "Bare rock", "A ring-shaped scar"],
        ],
        SEA,
    ),
    heading("Leave it as you found it", SEA),
    *[Paragraph(rule, ITEM, bulletText="•") for rule in ("Turn each stone back.", "Keep one eye on the tide.")],
)
save(
    "recipe.pdf",
    "Sunset Lentil Soup",
    RUST,
    waves("#fff1dc", "#e85d3f", "#f6bd60", "#e08a3c", RUST),
    Spacer(0, 16),
    Paragraph("One pot, half an hour, and enough for four. It is better still on the second day.", BODY),
    table([["Red lentils", "Carrots", "Onion", "Stock"], ["250 g", "3", "1", "1.2 l"]], RUST),
    heading("Method", RUST),
    *[
        Paragraph(step, ITEM, bulletText=f"{number}.")
        for number, step in enumerate(
            ["Soften the onion and carrots in oil.", "Add lentils and stock, and simmer.", "Blend, and add lemon."], 1
        )
    ],
)
COLUMNS = [
    "The reading room opens again in spring, with longer tables and more light. The old card catalogue stays where it "
    "is, because too many readers asked after it for us to do anything else.",
    "Every map in the collection now has a small picture beside its entry. Making them took one afternoon, and most "
    "of that was spent choosing the size.",
    "The seed library lent out four hundred packets last year and got five hundred back. Beans did best. Nobody has "
    "yet returned a parsnip, and we have stopped asking why.",
    "Story hour moves to the garden when the weather allows it. Bring a cushion, and expect the blackbird to "
    "interrupt at the most exciting part.",
]
save(
    "newsletter.pdf",
    "Notes from the Library",
    LEAF,
    waves("#eef6e6", "#f4d35e", "#a7c957", "#6a994e", LEAF),
    Spacer(0, 16),
    BalancedColumns([Paragraph(text, BODY) for text in COLUMNS], nCols=2, innerPadding=20),
)
