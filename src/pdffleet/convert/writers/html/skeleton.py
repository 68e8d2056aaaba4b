"""What both layouts of ToHTML share: one self-contained file that can run no script and load nothing."""

from html import escape

from pdffleet.convert.writers.naming import Naming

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


def head(named: Naming, style: str, direction: str = "") -> str:
    return _HEAD.format(
        language=named.language or "und",
        direction=direction and f' dir="{direction}"',
        title=escape(named.title or "PDF"),
        style=style,
    )
