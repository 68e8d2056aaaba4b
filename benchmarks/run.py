"""python benchmarks/run.py FOLDER_OF_PDFS [MEASURE...] [--rounds 3]

Linux only. docs/performance.md explains each measure.
"""

import argparse
import contextlib
import io
import random
import statistics
import sys
import tempfile
from pathlib import Path

import pypdfium2
from PIL import Image

from measure import MIX, PDFFLEET, in_turn, median, mixed_list, run
from server import bytes_sent, serving

PEERS = [sys.executable, Path(__file__).absolute().with_name("peers.py")]


def count_files(folder):
    return len(list(folder.rglob("*.pdf")))


def outputs(folder, pattern):
    return [path for path in Path(folder).rglob(pattern) if path.name != "results.jsonl"]


def mixed(folder, rounds):
    lines = count_files(folder) * 8
    with serving(folder) as hosts:
        links = mixed_list(hosts, lines, count_files(folder))
        peers = {name: [*PEERS, name, links, name] for name in ("script", "poppler", "limit")}
        runs = in_turn({"pdffleet": [*PDFFLEET, links, "pdffleet"], **peers}, rounds)
    seconds = {name: median(some) for name, some in runs.items()}
    seconds["limit"] = statistics.median(float(one.output) for one in runs["limit"])
    print(runs["pdffleet"][-1].output.splitlines()[-1])
    for name, taken in seconds.items():
        print(f"{name:9}{lines / taken:6.0f} lines/s; pdffleet is {taken / seconds['pdffleet']:.2f}x")
    ours, theirs = (outputs(name, "*.png") for name in ("pdffleet_files", "script"))
    ratio = sum(path.stat().st_size for path in ours) / sum(path.stat().st_size for path in theirs)
    print(f"PNG bytes: {ratio:.2f}x the script's ({len(ours)} files against {len(theirs)})")


def slow_web(folder, rounds):
    chance = random.Random(0)
    with serving(folder, hosts=100, delay=0.15, bytes_a_second=2_000_000, hanging=5) as hosts:
        lines = [f"{chance.choice(MIX)}\t{hosts[n % 100]}{chance.choice(['', '/dead'])}/{n}.pdf\n" for n in range(5000)]
        Path("links.txt").write_text("".join(lines))
        ours = [*PDFFLEET, "links.txt", "pdffleet", "--timeout", 5, "--retries", 0]
        runs = in_turn({"pdffleet": ours, "script": [*PEERS, "script", "links.txt", "script"]}, rounds)
    ours, theirs = median(runs["pdffleet"]), median(runs["script"])
    print(runs["pdffleet"][-1].output.splitlines()[-1], f"The script made {len(outputs('script', '*'))} files.")
    print(f"pdffleet {ours:.1f} s, script {theirs:.1f} s: {theirs / ours:.2f}x")


def ranges(folder, _rounds):
    """Each PDF's first page, followed by enough scanned pages to pass 20 MB."""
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
                in_turn({name: [*PDFFLEET, "links.txt", name, "--strict"]}, 1)
                made.append(sorted(file.read_bytes() for file in outputs(f"{name}_files/files", "*.*")))
            assert made[0] == made[1] and path.stat().st_size > 20_000_000, path
            shares.append(bytes_sent(host) / path.stat().st_size)
    within = sum(share <= 0.1 for share in shares)
    print(f"{len(shares)} files of over 20 MB, all with the outputs of a whole download; {within} took at most 10%")
    print(f"median {statistics.median(shares):.1%} of the bytes, most {max(shares):.1%}")


def scale(folder, rounds):
    with serving(folder) as hosts:
        lists = {str(count): mixed_list(hosts, count, count_files(folder), f"{count}.txt") for count in (2500, 25_000)}
        runs = in_turn({name: [*PDFFLEET, links, name] for name, links in lists.items()}, rounds, memory=True)
    for field, unit in (("seconds", "s"), ("megabytes", "MB")):
        small, large = (median(some, field) for some in runs.values())
        print(f"2,500 PDFs {small:.1f} {unit}, 25,000 PDFs {large:.1f} {unit}: {large / small:.2f}x")


def million(folder, rounds):
    """One line in a hundred is a 404, and one in a thousand a PDF. The rest are on 1,000 hosts that are down."""
    with serving(folder) as (host,), open("links.txt", "w") as links:
        for n in range(1_000_000):
            down = f"http://127.1.{n % 1000 // 250}.{n % 250 + 1}:1"
            links.write(f"{MIX[n % 3]}\t{down if n % 100 else host + '/dead' * bool(n % 1000)}/{n}.pdf\n")
        links.flush()
        job = [*PDFFLEET, "links.txt", "out"]
        runs = {"run": [run(job, memory=True)]}
        runs |= in_turn({"status": [*PDFFLEET, "status", "out"], "resume": job}, rounds, memory=True)
    print(runs["run"][0].output.splitlines()[-1])
    for name, some in runs.items():
        print(f"{name:7}{median(some):6.1f} s {median(some, 'megabytes'):5.0f} MB")


def start_up(folder, rounds):
    with serving(folder) as hosts:
        commands = {"help": [*PDFFLEET, "--help"], "one": [*PDFFLEET, mixed_list(hosts, 1, 1), "one"]}
        runs = in_turn(commands, 5 * rounds)
    print(f"--help {median(runs['help']):.2f} s, a one-line job {median(runs['one']):.2f} s")


def ray(folder, rounds):
    """Start-up is taken to be the time of a job of eight lines, and is subtracted for both engines."""
    files = count_files(folder)
    with serving(folder) as hosts:
        lists = {size: mixed_list(hosts, size, files, f"{size}.txt") for size in (8, 8 + 24 * files)}
        commands = {
            f"{on}{size}": [*PDFFLEET, lists[size], f"{on}{size}", "--on", on]
            for on in ("local", "ray")
            for size in lists
        }
        local_start, local, ray_start, on_ray = map(median, in_turn(commands, rounds).values())
    rates = [24 * files / seconds for seconds in (local - local_start, on_ray - ray_start)]
    print(
        f"local {rates[0]:.0f} lines/s, Ray {rates[1]:.0f} lines/s after {ray_start:.1f} s: {rates[1] / rates[0]:.0%}"
    )


MEASURES = {measure.__name__: measure for measure in (mixed, slow_web, ranges, scale, million, start_up, ray)}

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
