"""Makes every converter sleep for NAP_SECONDS and write a page's worth of bytes. Install it as sitecustomize.py."""

import os
import sys
import time
import types

OUTPUT = b"A line of text.\n" * 4000


def serve(request, _send):
    from pdffleet.model.conversion import Converted
    from pdffleet.model.formats import FORMATS
    from pdffleet.model.outcome import Result
    from pdffleet.store.sinks.folder import stored_file

    awake_at, results = time.monotonic() + float(os.environ["NAP_SECONDS"]), []
    for operation in request.operations:
        ending = FORMATS[operation].ending
        with open(request.prefix + ending, "wb") as file:
            file.write(OUTPUT)
        results.append(Result(operation, outputs=[stored_file(file.name, ending)], snippet="A line of text."))
    time.sleep(max(0, awake_at - time.monotonic()))
    return Converted(results, 1, [])


if sys.orig_argv[-1] == "pdffleet.convert":
    sys.modules["pdffleet.convert.conversion"] = types.SimpleNamespace(serve=serve)
    sys.modules["pdffleet.convert.outputs"] = types.SimpleNamespace(WriteFailed=OSError)
