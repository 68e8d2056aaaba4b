"""Seeded random histories of a job. After each step its rows are true, and nothing of anybody else's is touched.

`pytest -m "" tests/job/test_model.py --seeds 200` tries many more.
"""

import copy
import hashlib
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

from pdffleet.reports.export import export
from pdffleet.store.job_folder import JobFolder
from support.documents import pdfs
from support.running import ROOT, write_list

STEPS = 40
OPERATIONS = ("ToText", "ToMarkdown", "ToPDF")
FILES, LINKS = ["a.pdf", "b.pdf", "c.pdf", "d.pdf"], ["x", "y"]
PAGES = {"one": 1, "two": 2, "six": 2, "ten": 3, "long": 66, "wide": 66, "large": 1, "heavy": 1}
READ_BY_RANGE = ("large", "heavy")
SPOILT = b"%PDF-1.7 spoilt"
VERSIONS = {
    word: pdfs.large(5, word) if word in READ_BY_RANGE else pdfs.pdf(*[pdfs.text(word, y=400)] * pages)
    for word, pages in PAGES.items()
}
WORDS = {data: word for word, data in VERSIONS.items()}
HASHES = {word: hashlib.sha256(data).hexdigest() for word, data in VERSIONS.items()}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("seeds")))


@dataclass
class Job:
    home: Path
    pages: str = "all"
    held: dict = field(default_factory=dict)  # every version that each file has had
    theirs: dict = field(default_factory=dict)  # what a person has written, by its path from `home`
    harmed: set = field(default_factory=set)  # what has been removed or changed since its last whole run
    objects: set = field(default_factory=set)  # that it has written


class World:
    def __init__(self, seed, site, cloud):
        self.random, self.site, self.cloud = random.Random(seed), site, cloud
        self.jobs, self.homes, self.served, self.their_objects = [Job(Path("home1"))], 1, {}, {}
        self.store = f"s3://{cloud.cluster}/"
        cloud.s3.create_bucket(Bucket=cloud.cluster)
        (job,) = self.jobs
        job.home.mkdir()
        for name in FILES + LINKS:
            self.change_source(job, name)
        self.edit_list(job)
        self.run(job, is_first=True)

    # What a person does.

    def step(self):
        deeds = [self.run] * 7 + [self.change_source] * 4 + [self.edit_list, self.spoil_output, self.spoil_output]
        self.random.choice([*deeds, self.move, self.copy, self.export])(self.random.choice(self.jobs))
        for job in self.jobs:
            self.check(job)

    def new_version(self, job, name):
        word = self.random.choice([word for word in PAGES if name in LINKS or word not in READ_BY_RANGE])
        (self.served if name in LINKS else job.held).setdefault(name, set()).add(word)
        return VERSIONS[word]

    def change_source(self, job, name=None):
        name, is_sound = name or self.random.choice(FILES + LINKS), self.random.random() < 0.75
        data = self.new_version(job, name) if is_sound else self.random.choice([SPOILT, None])
        print("source", job.home, name, WORDS.get(data, data))
        if name in LINKS:
            self.site.files[name] = data or b"<html>Not found</html>"
        else:
            self.write(job, name, data)

    def edit_list(self, job):
        sources = FILES + [f"{self.site.url}/ranged/{name}" for name in LINKS]
        lines = self.random.sample([f"{op}\t{source}" for op in OPERATIONS for source in sources], 9)
        print("list", job.home, lines)
        write_list(lines, job.home / "links.txt")

    def spoil_output(self, job):
        if not (names := self.containers(job)):
            return
        name, how = self.random.choice(names), self.random.choice(["remove", "trim", "edit"])
        print(how, job.home, name)
        data = self.read(job, name)
        if name.endswith(".tar"):
            data = tar_of([*members_of(data), ("notes.txt", b"Mine")] if how == "edit" else members_of(data)[1:])
        else:
            data = data[:-1] + b"!" if how == "edit" else data[:-2]
        theirs = self.their_objects if "://" in name else job.theirs
        theirs.pop(name, None)
        if how != "remove" and data:
            theirs[name] = data
        self.write(job, name, theirs.get(name))
        for each in self.jobs if "://" in name else [job]:
            each.harmed.add(name)

    def move(self, job):
        print("move", job.home, home := self.new_home())
        job.home = job.home.rename(home)

    def copy(self, job):
        if len(self.jobs) < 3:
            self.jobs.append(other := copy.deepcopy(job))
            other.home, other.objects = shutil.copytree(job.home, self.new_home()), set()
            print("copy", job.home, other.home)

    def export(self, job):
        Path("named").mkdir(exist_ok=True)
        Path("named/a.txt").write_text("mine")
        export(JobFolder(job.home / "out"), "named/", name=None, failed=False, with_text=False)
        assert Path("named/a.txt").read_text() == "mine"

    def run(self, job, is_first=False):
        chance = self.random.random
        if chance() < 0.3:
            job.pages = self.random.choice(["1", "all"])
        words = ["retry" if chance() < 0.15 and not is_first else "links.txt", "out", "--pages", job.pages]
        words += ["--retries", "0", "--patience", "0", "--pack" if chance() < 0.3 else "--no-pack"]
        words += [flag for flag in ("--refresh", "--prune") if chance() < 0.4]
        words += ["--store", self.store + self.random.choice(["one", "two"])] if chance() < 0.3 else []
        deed = "nothing" if is_first else self.disturbance(job)
        moment = 0 if deed == "nothing" else self.random.randrange(30, 260)
        print("run", job.home, moment, deed, *words)

        others, objects = self.files_of_others(job), self.objects()
        command = [sys.executable, "-m", "support.disturbed", str(moment), deed, *words]
        environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
        done = subprocess.run(command, cwd=job.home, env=environment, capture_output=True, text=True, timeout=300)
        print(done.returncode, done.stdout)
        assert done.returncode in (0, 9), done.stdout + done.stderr
        if "Disturbed." in done.stdout and deed.startswith("note"):
            job.theirs[deed.split(">")[1]] = (job.home / "note").read_bytes()
        assert self.files_of_others(job) == others

        now = self.objects()
        touched = {name for name in objects if now.get(name) != objects[name]}
        assert touched <= job.objects - self.their_objects.keys()
        job.objects = (job.objects | (now.keys() - objects.keys())) & now.keys()
        for other in self.jobs:  # a copy's rows may point at what the first job has pruned
            if other is not job:
                other.harmed |= touched
        if not done.returncode:
            job.harmed.clear()
            self.check_finished(job, "--refresh" in words and deed == "nothing" and "Resuming" not in done.stderr)

    def disturbance(self, job):
        kind = self.random.choice(["nothing"] * 4 + ["kill"] * 3 + ["source", "output"])
        if kind == "source":
            (job.home / "next").write_bytes(self.new_version(job, name := self.random.choice(FILES)))
            return f"next>{name}"
        loose = [name for name in self.containers(job) if "://" not in name and not name.endswith(".tar")]
        if kind == "output" and loose:
            (job.home / "note").write_bytes(self.read(job, name := self.random.choice(loose)) + b"A note")
            return f"note>{name}"
        return "kill" if kind == "kill" else "nothing"

    # What must hold.

    def check(self, job):
        for name, data in job.theirs.items():  # it may have been set aside, or uploaded
            kept = [path.read_bytes() for path in (job.home / name).parent.glob(Path(name).stem + "*")]
            assert data in kept or data in [self.read(job, each) for each in self.objects()], name
        for row in self.rows(job):
            assert bool(row["outputs"]) == (row["status"] == "ok")
            if word := self.word_in(job, row):
                name = row["url"].rpartition("/")[2]
                assert word in (self.served if name in LINKS else job.held)[name], row
                assert row["pdf_sha256"] in (None, HASHES[word]) and row["pdf_size"] == len(VERSIONS[word]), row

    def check_finished(self, job, is_fresh):
        rows = self.rows(job)
        assert rows == list(map(json.loads, (job.home / "out_files/results.jsonl").read_bytes().splitlines()))
        for row in rows:
            name, word = row["url"].rpartition("/")[2], self.word_in(job, row)
            if word and row["operation"] != "ToPDF":
                assert self.output(job, row).count(word.encode()) == (PAGES[word] if job.pages == "all" else 1), row
            source = self.site.files[name] if name in LINKS else self.read(job, name)
            if is_fresh and source in WORDS:
                assert row["status"] == "ok" and word in (None, WORDS[source]) and not row["warnings"], row
            elif is_fresh and source == SPOILT:
                assert row["error"] or row["warnings"] == ["outdated"], row

    def word_in(self, job, row):
        """Returns the one version that a row's output holds. None if it has none, or a person has changed it."""
        container = row["outputs"] and row["outputs"][0].split("#")[0]
        if not container or container in job.harmed:
            return None
        data = self.output(job, row)
        if data in (job.theirs.get(container), self.their_objects.get(container)):
            return None
        (word,) = [WORDS[data]] if row["operation"] == "ToPDF" else PAGES.keys() & data.decode().split()
        return word

    # Looking and touching.

    def rows(self, job):
        Path("rows.jsonl").unlink(missing_ok=True)
        export(JobFolder(job.home / "out"), "rows.jsonl", name=None, failed=False, with_text=False)
        return list(map(json.loads, Path("rows.jsonl").read_bytes().splitlines()))

    def containers(self, job):
        names = dict.fromkeys(path.split("#")[0] for row in self.rows(job) for path in row["outputs"])
        return [name for name in names if name not in job.harmed]

    def output(self, job, row):
        container, _, member = row["outputs"][0].partition("#")
        data = self.read(job, container)
        assert data is not None, row
        return dict(members_of(data))[member] if member else data

    def read(self, job, name):
        if "://" not in name:
            return (job.home / name).read_bytes() if (job.home / name).exists() else None
        try:
            return self.cloud.s3.get_object(Bucket=self.cloud.cluster, Key=name.removeprefix(self.store))["Body"].read()
        except self.cloud.s3.exceptions.NoSuchKey:
            return None

    def write(self, job, name, data):
        place = {"Bucket": self.cloud.cluster, "Key": name.removeprefix(self.store)}
        if "://" in name:
            self.cloud.s3.put_object(**place, Body=data) if data else self.cloud.s3.delete_object(**place)
        else:
            (job.home / name).write_bytes(data) if data else (job.home / name).unlink(missing_ok=True)

    def objects(self):
        listing = self.cloud.s3.list_objects_v2(Bucket=self.cloud.cluster)
        return {self.store + entry["Key"]: entry["ETag"] for entry in listing.get("Contents", ())}

    def files_of_others(self, job):
        paths = [path for other in self.jobs if other is not job for path in other.home.rglob("*")]
        return {path: path.stat().st_mtime_ns for path in paths}

    def new_home(self):
        self.homes += 1
        return Path(f"home{self.homes}")


def members_of(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as shard:
        return [(member.name, shard.extractfile(member).read()) for member in shard]


def tar_of(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=tarfile.GNU_FORMAT) as shard:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            shard.addfile(info, io.BytesIO(data))
    return file.getvalue()


def test_rows_stay_true_and_nothing_of_others_is_touched(seed, site, cloud):
    world = World(seed, site, cloud)
    for _ in range(STEPS):
        world.step()
