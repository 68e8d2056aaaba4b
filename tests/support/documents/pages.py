"""Reading an HTML page, strictly."""

import base64

import html5lib


def parse(markup):
    return html5lib.HTMLParser(strict=True, namespaceHTMLElements=False).parse(markup)


def texts(tree, path):
    return [" ".join("".join(element.itertext()).split()) for element in tree.iterfind(f".//{path}")]


def embedded(image):
    return base64.b64decode(image.get("src").partition(",")[2])
