"""Times whole jobs, beside other tools.

python benchmarks/run.py FOLDER_OF_PDFS [MEASURE...] [--rounds 3]

Linux only. docs/performance.md gives the results.

The commands run in turn against a server that shares their cores. Every URL and every file is distinct, and only first
pages are converted, except by `markdown`. Poppler's time includes starting a process for each line, and its PNG
encoder. The script's HTML is PDFium's raw text in a <pre>. liteparse runs in one process, without OCR.

`slow_web` has 5,000 lines on 100 hosts that answer after 150 ms and send 2 MB/s. Five hosts hang, and half of the links
are dead. pdffleet runs with --timeout 5 and --retries 0.
"""

import argparse
import contextlib
import io
import itertools
import random
import statistics
import sys
import tempfile
from pathlib import Path

import pikepdf
import pypdfium2
from PIL import Image

from harness.measure import FIRST_PAGE, MIX, PDFFLEET, in_turn, median, mixed_list, run
from harness.server import bytes_sent, serving, trusted_certificate

PEERS = [sys.executable, Path(__file__).absolute().parent / "harness/peers.py"]


def job(links, output, *options):
    return [*PDFFLEET, links, output, *FIRST_PAGE, *options]


def show(name, runs):
    print(f"{name:7}{median(runs):6.1f} s {median(runs, 'megabytes'):5.0f} MB", flush=True)


def count_files(folder):
    return len(list(folder.rglob("*.pdf")))


def outputs(folder, pattern):
    return [path for path in Path(folder).rglob(pattern) if path.name != "results.jsonl"]


def mixed(folder, rounds):
    lines = count_files(folder) * 8
    with serving(folder) as hosts:
        links = mixed_list(hosts, lines, count_files(folder))
        peers = {name: [*PEERS, name, links, name] for name in ("script", "poppler", "limit")}
        runs = in_turn({"pdffleet": job(links, "pdffleet"), **peers}, rounds)
    seconds = {name: median(some) for name, some in runs.items()}
    seconds["limit"] = statistics.median(float(one.output) for one in runs["limit"])
    print(runs["pdffleet"][-1].output.splitlines()[-1])
    for name, taken in seconds.items():
        print(f"{name:9}{lines / taken:6.0f} lines/s; pdffleet is {taken / seconds['pdffleet']:.2f}x")
    print(f"main process: {statistics.median(one.own_cpu / one.cpu for one in runs['pdffleet']):.1%} of the CPU")
    ours, theirs = (outputs(name, "*.png") for name in ("pdffleet_files", "script"))
    ratio = sum(path.stat().st_size for path in ours) / sum(path.stat().st_size for path in theirs)
    print(f"PNG bytes: {ratio:.2f}x the script's ({len(ours)} files against {len(theirs)})")


def markdown(folder, rounds):
    """Compares the CPU time for Markdown with liteparse's, on every page. The files should all differ."""
    Path("links.txt").write_text("".join(f"ToMarkdown\t{path}\n" for path in sorted(folder.rglob("*.pdf"))))
    ours = [*PDFFLEET, "links.txt", "pdffleet", "--pages", "all"]
    runs = in_turn({"pdffleet": ours, "liteparse": [*PEERS, "liteparse", "links.txt", "liteparse"]}, rounds)
    print(runs["pdffleet"][-1].output.splitlines()[-1])
    for name, some in runs.items():
        print(f"{name:10}{median(some, 'cpu'):6.2f} s of CPU, {median(some):6.2f} s in all")
    ratio = statistics.median(one.cpu / other.cpu for one, other in zip(*runs.values(), strict=True))
    print(f"{ratio:.2f}x liteparse's CPU; main process {median(runs['pdffleet'], 'own_cpu'):.2f} s")


def https(folder, rounds):
    """Times the mixed job over HTTP and HTTPS. With a host for each line, no connection can be used twice."""
    lines = count_files(folder) * 8
    with trusted_certificate() as certificate:
        for count, tls in itertools.product((1, lines), (None, certificate)):
            with serving(folder, hosts=count, certificate=tls) as hosts:
                links = mixed_list(hosts, lines, count_files(folder))
                commands = {"pdffleet": job(links, "pdffleet"), "script": [*PEERS, "script", links, "script"]}
                ours, theirs = in_turn(commands, rounds).values()
            print(
                f"{'HTTPS' if tls else 'HTTP':6}{count:4} hosts: {lines / median(ours):4.0f} lines/s,",
                f"{median(theirs) / median(ours):.2f}x the script; main process",
                f"{1000 * median(ours, 'own_cpu') / lines:.1f} ms a line.",
                ours[-1].output.splitlines()[-1],
            )


def feeding(folder, rounds):
    """Measures how many converters one job can keep busy, using ones that only sleep. Start-up is subtracted."""
    Path("path").mkdir()
    Path("path/sitecustomize.py").symlink_to(Path(__file__).absolute().parent / "harness/sleeping_converter.py")
    with serving(folder, hosts=100) as hosts:
        for cores, nap in ((8, 0.02), (64, 0.1)):
            short, long = (round(seconds * cores / nap) for seconds in (5, 20))
            env = ["env", "PYTHONPATH=path", f"NAP_SECONDS={nap}"]
            lists = {str(size): mixed_list(hosts, size, count_files(folder), f"{size}.txt") for size in (short, long)}
            commands = {name: env + job(links, name, "--cores", cores) for name, links in lists.items()}
            runs = in_turn(commands, rounds)
            seconds, own_cpu = (
                (median(runs[str(long)], field) - median(runs[str(short)], field)) / (long - short)
                for field in ("seconds", "own_cpu")
            )
            print(
                f"{cores} converters that sleep {1000 * nap:.0f} ms: {1 / seconds:.0f} lines/s, which keeps",
                f"{nap / seconds:.1f} busy; main process {1000 * own_cpu:.2f} ms a line",
            )


def slow_web(folder, rounds):
    chance = random.Random(0)
    with serving(folder, hosts=100, delay=0.15, bytes_a_second=2_000_000, hanging=5) as hosts:
        lines = [f"{chance.choice(MIX)}\t{hosts[n % 100]}{chance.choice(['', '/dead'])}/{n}.pdf\n" for n in range(5000)]
        Path("links.txt").write_text("".join(lines))
        ours = job("links.txt", "pdffleet", "--timeout", 5, "--retries", 0)
        runs = in_turn({"pdffleet": ours, "script": [*PEERS, "script", "links.txt", "script"]}, rounds)
    ours, theirs = median(runs["pdffleet"]), median(runs["script"])
    print(runs["pdffleet"][-1].output.splitlines()[-1], f"The script made {len(outputs('script', '*'))} files.")
    print(f"pdffleet {ours:.1f} s, script {theirs:.1f} s: {theirs / ours:.2f}x")


def ranges(folder, _rounds):
    """Measures the bytes downloaded for a first page, when scanned pages bring each PDF to over 20 MB."""
    noise = Image.frombytes("RGB", (1000, 1000), random.Random(0).randbytes(3_000_000))
    scans = io.BytesIO()
    noise.save(scans, "pdf", save_all=True, append_images=[noise] * 34)
    filler, shares = pypdfium2.PdfDocument(scans.getvalue()), []
    Path("large").mkdir()
    for path in sorted(folder.rglob("*.pdf"))[::3]:
        with contextlib.suppress(pypdfium2.PdfiumError), pypdfium2.PdfDocument(path) as document:
            document.import_pages(filler)
            document.save(f"large/{len(list(Path('large').iterdir())):03}.pdf")
    with serving("large") as (host,):
        for number, path in enumerate(sorted(Path("large").iterdir())):
            made = []
            for name, source in (("part", f"{host}/{number}.pdf"), ("whole", path)):
                Path("links.txt").write_text("".join(f"{operation}\t{source}\n" for operation in MIX))
                in_turn({name: job("links.txt", name, "--strict")}, 1)
                made.append(sorted(file.read_bytes() for file in outputs(f"{name}_files/files", "*.*")))
            assert made[0] == made[1] and path.stat().st_size > 20_000_000, path
            shares.append(bytes_sent(host) / path.stat().st_size)
    within = sum(share <= 0.1 for share in shares)
    print(f"{len(shares)} files of over 20 MB, all with the outputs of a whole download; {within} took at most 10%")
    print(f"median {statistics.median(shares):.1%} of the bytes, most {max(shares):.1%}")


def scale(folder, rounds):
    with serving(folder) as hosts:
        lists = {str(count): mixed_list(hosts, count, count_files(folder), f"{count}.txt") for count in (2500, 25_000)}
        runs = in_turn({name: job(links, name) for name, links in lists.items()}, rounds, memory=True)
    for field, unit in (("seconds", "s"), ("megabytes", "MB")):
        small, large = (median(some, field) for some in runs.values())
        print(f"2,500 PDFs {small:.1f} {unit}, 25,000 PDFs {large:.1f} {unit}: {large / small:.2f}x")


def million(folder, rounds, lines=1_000_000):
    """Times a million lines: one in a hundred is a 404, one in a thousand a PDF, and the rest are on dead hosts."""
    with serving(folder) as (host,), open("links.txt", "w") as links:
        for n in range(lines):
            down = f"http://127.1.{n % 1000 // 250}.{n % 250 + 1}:1"
            links.write(f"{MIX[n % 3]}\t{down if n % 100 else host + '/dead' * bool(n % 1000)}/{n}.pdf\n")
        links.flush()
        command = job("links.txt", "out")
        runs = {"run": [run(command, memory=True)]}
        runs |= in_turn({"status": [*PDFFLEET, "status", "out"], "resume": command}, rounds, memory=True)
    print(runs["run"][0].output.splitlines()[-1])
    for name, some in runs.items():
        show(name, some)


def packed(_folder, rounds, lines=1_000_000):
    """Times a million distinct PDFs of one short page, which are downloaded, converted and packed."""
    page = "BT /F 11 Tf 72 700 Td (The harbour committee met on a wet morning to review the dredging plan.) Tj ET"
    with pikepdf.new() as document:
        font = {"/Type": pikepdf.Name.Font, "/Subtype": pikepdf.Name.Type1, "/BaseFont": pikepdf.Name.Helvetica}
        blank = document.add_blank_page()
        blank.Resources, blank.Contents = {"/Font": {"/F": font}}, document.make_stream(page.encode())
        Path("small").mkdir()
        document.save("small/one.pdf")
    with serving("small", hosts=4) as hosts:
        with open("links.txt", "w") as links:
            links.writelines(f"ToText\t{hosts[n % 4]}/{n}.pdf\n" for n in range(lines))
        command = job("links.txt", "out", "--pack", "--strict")
        show("run", [first := run(command, memory=True)])
        shards = list(Path("out_files/shards").iterdir())
        print(first.output.splitlines()[-1])
        print(f"{len(shards)} shards, {sum(path.stat().st_size for path in shards) / 1e6:,.0f} MB")
        show("resume", [run(command, memory=True) for _ in range(rounds)])
    show("export", [run([*PDFFLEET, "export", "out", "out.parquet", "--with-text"], memory=True)])


def start_up(folder, rounds):
    with pikepdf.new() as paper:
        texts = [pikepdf.open(path) for path in sorted(folder.rglob("multicolumn.pdf")) * 2]
        paper.pages.extend([page for text in texts for page in text.pages][:5])
        paper.save("five.pdf")
    five_pages = [*PDFFLEET, "five.pdf", "five", "--op", "ToMarkdown", "--pages", "all"]
    with serving(folder) as hosts:
        commands = {"help": [*PDFFLEET, "--help"], "one": job(mixed_list(hosts, 1, 1), "one"), "five": five_pages}
        help_, one, five = map(median, in_turn(commands, 5 * rounds).values())
    print(f"--help {help_:.3f} s, a one-line job {one:.3f} s, a PDF of five pages as Markdown {five:.3f} s")


def ray(folder, rounds):
    """Compares Ray with the local engine. The time of an eight-line job is subtracted from each, as start-up."""
    files = count_files(folder)
    with serving(folder) as hosts:
        lists = {size: mixed_list(hosts, size, files, f"{size}.txt") for size in (8, 8 + 24 * files)}
        commands = {
            f"{on}{size}": job(lists[size], f"{on}{size}", "--on", on) for on in ("local", "ray") for size in lists
        }
        local_start, local, ray_start, on_ray = map(median, in_turn(commands, rounds).values())
    rates = [24 * files / seconds for seconds in (local - local_start, on_ray - ray_start)]
    print(
        f"local {rates[0]:.0f} lines/s, Ray {rates[1]:.0f} lines/s after {ray_start:.1f} s: {rates[1] / rates[0]:.0%}"
    )


MEASURES = {
    measure.__name__: measure
    for measure in (mixed, markdown, https, feeding, slow_web, ranges, scale, million, packed, start_up, ray)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("measures", nargs="*", default=list(MEASURES), help=", ".join(MEASURES))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for measure in given.measures:
        print(f"== {measure}", flush=True)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            MEASURES[measure](given.folder, given.rounds)
