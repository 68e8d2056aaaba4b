"""The service that anybody would write first. It has no sandbox, sign-in or limits, and its text has no layout."""

import io

import pypdfium2
from flask import Flask, request

app = Flask(__name__)


@app.post("/v1/convert")
def convert():
    with pypdfium2.PdfDocument(request.get_data()) as pdf:
        if request.args["op"] == "ToText":
            return pdf[0].get_textpage().get_text_range()
        pdf[0].render(150 / 72).to_pil().save(image := io.BytesIO(), "PNG")
        return image.getvalue()
