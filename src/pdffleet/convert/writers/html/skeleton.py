"""The frame that both ToHTML layouts share: one self-contained file that can run no script and load nothing."""

from html import escape

from pdffleet.convert.writers.document_info import DocumentInfo

_HEAD = """<!DOCTYPE html>
<html lang="{language}"{direction}>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; \
base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
"""
ENDING = "</body>\n</html>\n"


def head(info: DocumentInfo, style: str, direction: str = "") -> str:
    return _HEAD.format(
        language=info.language or "und",
        direction=direction and f' dir="{direction}"',
        title=escape(info.title or "PDF"),
        style=style,
    )
