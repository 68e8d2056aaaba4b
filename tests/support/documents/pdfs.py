"""Tiny PDFs, written by hand so that each holds exactly the trap that a test is about."""

import io
import random
import zlib
from hashlib import md5

import pikepdf
import pypdfium2

FONTS = {"F": "Helvetica", "B": "Helvetica-Bold", "I": "Helvetica-Oblique", "C": "Courier"}
HARBOUR = [
    "The harbour committee met on a wet morning to review the dredging plan and agreed that the",
    "northern channel should be cleared before the autumn storms arrive. Members asked for a second",
    "survey of the old sea wall, since several stones had shifted during the winter and the repair",
    "budget was nearly spent.",
]
_SHADING = (
    "/Shading << /S << /ShadingType 3 /ColorSpace /DeviceRGB /Coords [300 400 0 300 400 600] "
    "/Function << /FunctionType 2 /N 1 /Domain [0 1] /C0 [1 0 0] /C1 [0 0 1] >> >> >>"
)
_SLOW_TO_DRAW = "/S sh\n" * 20_000
_PADDING = bytes.fromhex("28BF4E5E4E758A4164004E56FFFA01082E2E00B6D0683E802F0CA9FE6453697A")


def text(words, x=72, y=700, size=12, font="F"):
    escaped = words.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"BT /{font} {size} Tf {x} {y} Td ({escaped}) Tj ET\n"


def lines(rows, x=72, y=700, size=10, font="F", leading=1.2):
    return "".join(text(row, x, y - index * size * leading, size, font) for index, row in enumerate(rows))


def ruled(rows, top=740):
    """Draws a table whose cells are 150 points wide and 20 high."""
    places = [(72 + 150 * x, top - 20 * y, words) for y, row in enumerate(rows, 1) for x, words in enumerate(row)]
    return "".join(f"{x} {y} 150 20 re S " + text(words, x + 8, y + 6, 10) for x, y, words in places)


def stream(data, entries=""):
    data = data.encode("cp1252") if isinstance(data, str) else data
    return f"<< /Length {len(data)} {entries} >>\nstream\n".encode() + data + b"\nendstream"


def pdf(*contents, page="", catalog="", resources="", fonts="", objects=(), trailer="", media="0 0 612 792"):
    """Builds a PDF. `objects` are numbered from 3. The pages and their contents follow them."""
    first = 3 + len(objects)
    known = "".join(
        f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{name} /Encoding /WinAnsiEncoding >>"
        for key, name in FONTS.items()
    )
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(contents)))
    body = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Count {len(contents)} /Kids [{kids}] >>",
        *objects,
    ]
    for index, content in enumerate(contents):
        body.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [{media}] /Contents {first + 2 * index + 1} 0 R {page} "
            f"/Resources << /Font << {known} {fonts} >> {resources} >> >>"
        )
        body.append(stream(content))
    data, offsets = bytearray(b"%PDF-1.7\n"), []
    for number, entry in enumerate(body, 1):
        offsets.append(len(data))
        data += b"%d 0 obj\n%b\nendobj\n" % (number, entry.encode() if isinstance(entry, str) else entry)
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    end = f"xref\n0 {len(body) + 1}\n0000000000 65535 f \n{table}"
    end += f"trailer\n<< /Size {len(body) + 1} /Root 1 0 R {trailer} >>"
    return bytes(data) + f"{end}\nstartxref\n{len(data)}\n%%EOF\n".encode()


def saying(words):
    return pdf(text(words))


def sections(*titles, comment=b""):
    """Returns a PDF with a page for each title. The comment changes only its bytes."""
    return pdf(*[text(title, size=18, font="B") + lines(HARBOUR, y=670) for title in titles], objects=[stream(comment)])


def mapped(content, characters, font="Helvetica"):
    """Returns a PDF with a font U, whose letters are mapped to other `characters`."""
    pairs = "".join(
        f"<{ord(key):02x}> <{value.encode('utf-16-be', 'surrogatepass').hex()}>\n" for key, value in characters.items()
    )
    table = "begincmap 1 begincodespacerange <00> <ff> endcodespacerange "
    table += f"{len(characters)} beginbfchar\n{pairs}endbfchar endcmap"
    return pdf(
        content,
        fonts=f"/U << /Type /Font /Subtype /Type1 /BaseFont /{font} /ToUnicode 3 0 R >>",
        objects=[stream(table)],
    )


def picture(pixels, width, height, content, colours="DeviceGray", **options):
    entries = f"/Subtype /Image /Width {width} /Height {height} /ColorSpace /{colours} "
    entries += "/BitsPerComponent 8 /Filter /FlateDecode"
    return pdf(
        content, resources="/XObject << /P 3 0 R >>", objects=[stream(zlib.compress(pixels), entries)], **options
    )


def image_of(data, dpi=200):
    with pypdfium2.PdfDocument(data) as source:
        return source[0].render(scale=dpi / 72).to_pil().convert("L")


def scanned(image, typed="", size=(612, 792)):
    entries = f"/Subtype /Image /Width {image.width} /Height {image.height} /ColorSpace /DeviceGray "
    objects = [stream(zlib.compress(image.tobytes(), 1), entries + "/BitsPerComponent 8 /Filter /FlateDecode")]
    content = "q {} 0 0 {} 0 0 cm /P Do Q ".format(*size) + typed
    return pdf(content, resources="/XObject << /P 3 0 R >>", objects=objects, media="0 0 {} {}".format(*size))


def scan(rows):
    return scanned(image_of(pdf(lines(rows, size=18)), 144))


def large(megabytes, words="Large", pieces=1):
    """Returns a large PDF, whose first page draws `pieces` forms that lie scattered among filler."""
    noise = random.Random(0).randbytes(megabytes * 1_000_000 // (pieces + 1))
    forms = [stream(text(words, y=700 - 14 * index), "/Subtype /Form /BBox [0 0 612 792]") for index in range(pieces)]
    objects = [entry for form in forms for entry in (stream(noise), form)] + [stream(noise)]
    names = " ".join(f"/X{index} {4 + 2 * index} 0 R" for index in range(pieces))
    return pdf(
        " ".join(f"/X{index} Do" for index in range(pieces)), resources=f"/XObject << {names} >>", objects=objects
    )


def slow(more=""):
    """Returns a PDF that takes PDFium minutes to render, and no time to read."""
    return pdf(text("Slow") + more + _SLOW_TO_DRAW, resources=_SHADING)


def numbered_pages(count, damaged=(), slow_to_draw=()):
    contents = (text(f"Page {n}") + (_SLOW_TO_DRAW if n in slow_to_draw else "") for n in range(1, count + 1))
    return _damaged(pdf(*contents, resources=_SHADING), damaged)


def with_balanced_tree(data, kids=10):
    with pikepdf.open(io.BytesIO(data)) as document:
        level = list(document.Root.Pages.Kids)
        while len(level) > 1:
            groups, level = [level[at : at + kids] for at in range(0, len(level), kids)], []
            for group in groups:
                count = sum(kid.get("/Count", 1) for kid in group)
                level.append(document.make_indirect({"/Type": pikepdf.Name.Pages, "/Count": count, "/Kids": group}))
                for kid in group:
                    kid.Parent = level[-1]
        document.Root.Pages = level[0]
        document.save(saved := io.BytesIO())
    return saved.getvalue()


def _damaged(data, pages):
    for number in pages:  # its dictionary becomes a string
        start = data.index(b"\n%d 0 obj\n" % (1 + 2 * number))
        start, end = data.index(b"<<", start), data.index(b"\nendobj", start)
        data = data[:start] + b"(" + b" " * (end - start - 2) + b")" + data[end:]
    return data


def report(count, damaged=()):
    """Returns a PDF with a running header and page numbers. Each page ends in the middle of a word."""

    def page(number):
        name = "".join("abcdefghij"[int(digit)] for digit in str(number))
        opening = [f"ging of the channel goes on at berth {name}, where the silt is", "deepest of all."]
        closing = [
            f"The committee met at berth {name} on a wet morning to review the",
            "plan for the northern channel, and it agreed that further dred-",
        ]
        content = text("Harbour Report", y=760, size=8) + lines(opening, font="C")
        content += text(f"Berth {name}", y=640, size=14, font="B") + lines(closing, y=610, font="C")
        return content + text(str(number), 300, 40, 8)

    return _damaged(pdf(*map(page, range(1, count + 1))), damaged)


def locked(words, password):
    """Returns a PDF encrypted with 40-bit RC4. With an empty password, only the owner is restricted."""

    def rc4(key, data):
        state, j, out = list(range(256)), 0, bytearray()
        for i in range(256):
            j = (j + state[i] + key[i % len(key)]) % 256
            state[i], state[j] = state[j], state[i]
        i = j = 0
        for byte in data:
            i = (i + 1) % 256
            j = (j + state[i]) % 256
            state[i], state[j] = state[j], state[i]
            out.append(byte ^ state[(state[i] + state[j]) % 256])
        return bytes(out)

    padded = (password.encode() + _PADDING)[:32]
    owner = rc4(md5((b"owner" + _PADDING)[:32]).digest()[:5], padded)
    key = md5(padded + owner + b"\xc0\xff\xff\xff" + b"id").digest()[:5]
    content = rc4(md5(key + b"\x05\0\0\0\0").digest()[:10], text(words).encode())
    lock = f"<< /Filter /Standard /V 1 /R 2 /P -64 /O <{owner.hex()}> /U <{rc4(key, _PADDING).hex()}> >>"
    return pdf(content, objects=[lock], trailer="/Encrypt 3 0 R /ID [(id) (id)]")


_CJK_FONT = (
    "/Z << /Type /Font /Subtype /Type0 /BaseFont /SimSun /Encoding /UniGB-UCS2-H /DescendantFonts [<< /Type /Font "
    "/Subtype /CIDFontType2 /BaseFont /SimSun /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> "
    "/FontDescriptor << /Type /FontDescriptor /FontName /SimSun /Flags 6 >> >>] >>"
)
CHINESE = pdf("BT /Z 20 Tf 72 700 Td <4e2d65876d4b8bd5> Tj 0 -24 Td <6587672c> Tj ET", fonts=_CJK_FONT)
