"""Prints seeded documents, each as STYLE-SEED.pdf with its truth in STYLE-SEED.json."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from .generator import Generator
from .producers import PRODUCERS


def build(styles, seeds, folder):
    """Builds the documents that are not yet in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            for style in [style.drawn(seed) for style in styles]:
                target = folder / f"{style.name}-{seed}.pdf"
                if target.exists():
                    continue
                document = Generator(style, seed).document()
                document.style = asdict(style)
                work = Path(tempfile.mkdtemp(dir=scratch))
                PRODUCERS[style.producer].print_pdf(document, style, work)
                shutil.move(work / "document.pdf", target)
                document.save(target.with_suffix(".json"))
                print(target, flush=True)
