"""The search of the whole text."""

import random
import shutil
import unicodedata
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pdffleet
from pdffleet.reports.summary.texts import documents, index, segment, text_store
from support.documents import pdfs
from support.summary import search, shown

THIRD_PAGE = [
    "The committee met on a wet morning to review the plan for the northern",
    "channel, and it agreed that all of the further work on the dredg-",
    "ing should wait until the spring tides of the year have passed.",
]


def minutes():
    third = pdfs.lines(THIRD_PAGE, font="C") + pdfs.text("Café Müller paid 2*3 <b> & more", y=600)
    return pdfs.pdf(pdfs.text("Minutes of the spring"), "", third, pdfs.text("A wet channel in the northern bay"))


def hits(page):
    """Each quoted page, with the words that are marked on it."""
    page.wait_for_function("() => !document.querySelector('.hit span:empty')")
    marks = "[...hit.querySelectorAll('b, mark')].map((node) => node.textContent)"
    return page.eval_on_selector_all(".hit", f"hits => hits.map((hit) => {marks})")


def segments():
    return {path.name: path.stat().st_mtime_ns for path in Path("out_files/summary").glob("segment-*")}


@pytest.mark.parametrize(
    ("operation", "options"),
    [
        ("ToText", {}),
        ("ToText", {"page_marks": True, "pack": True}),
        ("ToMarkdown", {"pack": True}),
        ("ToHTML", {}),
        ("ToHTML", {"html_layout": "fixed", "pack": True}),
        ("ToJSON", {}),
        ("ToChunks", {"chunk_size": 200}),
    ],
)
def test_a_phrase_from_page_three_is_found_and_opens_there(operation, options, open_page, web_server):
    Path("a.pdf").write_bytes(minutes())
    Path("b.pdf").write_bytes(pdfs.saying("Another"))
    pdffleet.run(["b.pdf", "a.pdf"], "out", op=operation, **options)
    page = open_page(f"{web_server}/out.html" if options else "out.html", may_ask=web_server)
    assert search(page, "cafe MULLER paid 2*3 <b> & more", 1) == [2]
    assert search(page, '"the Northern CHANNEL and it"', 1) == [2] and page.inner_text("#coverage") == ""
    assert hits(page) == [["Page 3", "the northern channel, and it"]] and "wet morning" in page.inner_text(".hit")
    page.click(".hit a")
    expect(page.locator("#page")).to_have_value("3")
    if operation == "ToHTML" and not options:
        expect(page.frame_locator("#reading iframe").locator("#page-3")).to_be_in_viewport()
    else:
        expect(page.locator("#reading [data-page='3'] mark").first).to_be_in_viewport()


def test_words_may_stand_apart_and_lines_with_them_together_come_first(open_page):
    Path("a.pdf").write_bytes(minutes())
    Path("b.pdf").write_bytes(pdfs.pdf(pdfs.text("First"), pdfs.text("A wet channel"), pdfs.text("wet and wet")))
    Path("c.pdf").write_bytes(pdfs.pdf(pdfs.text("Apart"), pdfs.text("The channel is wet")))
    report = pdffleet.run(["ToText\tc.pdf", "ToText\tb.pdf", "ToImage\tb.pdf", "ToText\ta.pdf"], "out", dpi=20)
    page = open_page(report.summary)
    assert search(page, "wet chann", 3) == [2, 4, 1] and "first 2 lines have" in page.inner_text("#coverage")
    assert hits(page) == [["Page 2", "wet channel"], ["Page 4", "wet channel"], ["Page 2", "channel", "wet"]]
    assert search(page, "b.pdf channel", 1) == [2]  # one term in the row, and one in the text
    assert search(page, "dredging", 1) == [4] and search(page, '"dredg"', 0) == []
    assert search(page, '"channel wet and"', 1) == [2] and hits(page) == [["Page 2", "channel"]]  # over a page's end
    assert search(page, '"is wet first"', 0) == search(page, '"and wet apart"', 0) == []  # but no document's
    search(page, "channel", 3)
    page.click("text=Contact sheet")
    assert shown(page, 1) == [3]


def test_other_scripts_are_found_on_the_pages_that_were_read(open_page):
    texts = {
        "ПРИСТАНЬ": "Старая пристань",
        "港湾": "新港湾委员会",
        "ท่าเรือ": "ที่ท่าเรือเก่า",
        "항구": "항구에서",
        "ΟΔΟΣ": "οδός",
    }
    for number, text in enumerate(texts.values()):
        codes = dict(zip(dict.fromkeys(text.replace(" ", "")), "abcdefghijklmnop", strict=False))
        drawn = pdfs.text("".join(codes.get(one, one) for one in text), y=500, font="U")
        filler = pdfs.lines(THIRD_PAGE * 2, y=780, font="C")  # so that the row's first words end before it
        Path(f"{number}.pdf").write_bytes(pdfs.mapped(filler + drawn, {code: one for one, code in codes.items()}))
    page = open_page(pdffleet.run([f"{number}.pdf" for number in range(5)], "out", op="ToMarkdown").summary)
    for line, (words, marked) in enumerate(
        zip(texts, ["пристань", "港湾", "ท่าเรือ", "항구에서", "οδός"], strict=True), 1
    ):
        assert search(page, words, 1) == [line] and hits(page) == [["Page 1", marked]]
    assert search(page, "湾港", 0) == []


def test_a_query_is_split_as_the_text_is(catalogue, open_page):
    # Characters of Unicode 3.2 that have kept their category, on which every Python and browser agree.
    old = unicodedata.ucd_3_2_0.category
    characters = [one for one in map(chr, range(0x10000)) if unicodedata.category(one) == old(one) not in ("Cn", "Cs")]
    texts = [f"a{character}B" for character in characters] + ["ΟΔΟΣ.", "𝐁old 𠀀𠀁", "m² %41 é è"]
    found = open_page(catalogue).evaluate(
        "all => all.map((one) => wordsIn(one).map(({word}) => word).join(' '))", texts
    )
    assert found == [b" ".join(index.words_in(text.encode())).decode() for text in texts]


def test_the_index_agrees_with_a_plain_search_across_files_segments_and_child_processes(open_page, monkeypatch):
    chance = random.Random(0)
    words = ["".join(chance.choices("abé", k=chance.randint(2, 7))) for _ in range(300)]
    texts = [[chance.choices(words, k=9) for _ in range(50 * 4)] for _ in range(12)]
    for number, lines in enumerate(texts):
        pages = (pdfs.lines(map(" ".join, lines[first : first + 50])) for first in range(0, 200, 50))
        Path(f"{number}.pdf").write_bytes(pdfs.pdf(*pages))
    monkeypatch.setattr(index, "_FILE_POSITIONS", 100)
    monkeypatch.setattr(text_store, "SEGMENT_BYTES", 50_000)
    monkeypatch.setattr(text_store, "CHILD_BYTES", 50_000)
    report = pdffleet.run([f"{number}.pdf" for number in range(12)], "out", op="ToText")
    plain = [f" {' '.join(Path(row['outputs'][0]).read_text(encoding='utf-8').split())} " for row in report]
    plain = [text.replace("é", "e") for text in plain]
    page = open_page(report.summary)
    queries = [" ".join(chance.choice(chance.choice(texts))[:count]) for count in (1, 2, 3, 9) * 25]
    asked = [{"words": query.replace("é", "e").split(), "isPrefix": bool(at % 3)} for at, query in enumerate(queries)]
    found = page.evaluate(
        """async (phrases) => {
            const { hits } = await searchText(phrases, () => true), { keys } = await wordsOf(job.parts[0]);
            return phrases.map((phrase) => keys.map((key) => Boolean(hits.get(key)?.pages.has(phrase))));
        }""",
        asked,
    )
    wanted = [" " + " ".join(one["words"]) + ("" if one["isPrefix"] else " ") for one in asked]
    assert found == [[phrase in text for text in plain] for phrase in wanted] and len(segments()) >= 3


def test_the_page_says_which_text_was_not_covered(open_page, monkeypatch):
    monkeypatch.setattr(text_store, "JOB_BYTES", 3 * 5000)
    monkeypatch.setattr(documents, "LARGEST_BYTES", 200)
    files = {
        "short": pdfs.numbered_pages(5),
        "large": minutes(),
        "scan": pdfs.scan(["Page"]),
        "image": pdfs.saying("A"),
    }
    files |= {"first": pdfs.saying("B"), "second": pdfs.saying("C")}
    for name, data in files.items():
        Path(f"{name}.pdf").write_bytes(data)
    lines = [f"{'ToImage' if name == 'image' else 'ToText'}\t{name}.pdf" for name in files]
    pdffleet.run(lines[:4], "out", pages="2-3,1", dpi=20)
    page = open_page(pdffleet.run(lines, "out", pages="2-3,1", dpi=20).summary)
    assert search(page, '"page 3"', 1) == [1]
    for words in ("text of 2 lines was not searched", "1 line has no text", "1 line has pages whose", "--pages "):
        assert words in page.inner_text("#coverage")
    for path in Path("out_files/summary").glob("index-*"):
        path.unlink()
    page.reload()
    expect(page.locator("#coverage")).to_contain_text("text of 5 lines was not searched")


def test_a_job_that_grows_adds_a_segment_and_one_that_shrinks_forgets_the_text(monkeypatch):
    for name in "abc":
        Path(f"{name}.pdf").write_bytes(pdfs.saying(name))
    written, write = [], segment.write
    monkeypatch.setattr(segment, "write", lambda order: written.extend(order.documents) or write(order))

    def run(names):
        written.clear()
        pdffleet.run([f"{op}\t{name}.pdf" for name in names for op in ("ToText", "ToMarkdown")], "out")
        return len(written)

    assert run("a") == 1
    first = segments()
    assert run("cab") == 2 and first.items() < segments().items() and run("abc") == 0
    assert run("ac") <= 1 and first.items() < segments().items() and len(segments()) == 2
    monkeypatch.setattr(text_store, "MOST_SEGMENTS", 1)
    assert run("ca") == 2 and len(segments()) == 1
    assert run("a") == 1 and segments().keys() == first.keys() and len(list(Path().glob("*/*/copies-*"))) == 1


def test_an_edited_output_and_a_child_that_fails_do_not_fail_the_job(open_page, monkeypatch):
    for name in "ab":
        Path(f"{name}.pdf").write_bytes(pdfs.pdf(pdfs.text(name), pdfs.text("Overleaf")))
    lines = ["ToJSON\ta.pdf", "ToText\tb.pdf"]
    for row in pdffleet.run(lines, "out"):
        Path(row["outputs"][0]).write_text("Overleaf, as someone has corrected it. " * 50)
    shutil.rmtree("out_files/summary")
    monkeypatch.setattr(text_store, "CHILD_BYTES", 1)
    monkeypatch.setattr(text_store, "_write_in_a_child", lambda request: b"")
    page = open_page(pdffleet.run(lines, "out").summary)
    assert search(page, "corrected", 1) == [2] and hits(page)[0][:2] == ["In the text", "corrected"]
    assert "text of 1 line was not searched" in page.inner_text("#coverage")
    page.click(".hit a")
    expect(page.locator(".caution")).to_contain_text("does not follow the page")
