import shutil

import pytest


@pytest.fixture(autouse=True)
def programs(need):
    for name in ("tesseract", "qpdf", "pdftotext"):
        need(shutil.which(name), name)
