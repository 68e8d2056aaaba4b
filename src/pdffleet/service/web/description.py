"""The API's OpenAPI description. Litestar writes it from the routes, and the options come from their declarations."""

import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
from litestar import Litestar, get
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig

import pdffleet
from pdffleet.model.formats import FORMATS
from pdffleet.options.catalogue import OPTIONS

Json = dict[str, Any]

_BYTES = {"type": "string", "format": "binary"}
_TEXT, _SWITCH = {"type": "string"}, {"type": "boolean"}
PDF_BODY = {"content": {"application/pdf": {"schema": _BYTES}, "application/octet-stream": {"schema": _BYTES}}}
_FORM = {"type": "object", "properties": {"file": {"type": "array", "items": _BYTES}, "links": _TEXT}}
LIST_BODY = {
    "required": True,
    "content": {
        "text/plain": {"schema": _TEXT},
        "application/octet-stream": {"schema": _BYTES},
        "multipart/form-data": {"schema": _FORM},
    },
}
_OTHER_PARAMETERS = {
    "url": ("a link to the PDF, in place of a body", _TEXT),
    "name": ("what the job is called (default: its file's name)", _TEXT),
    "only": ("errors or warnings to redo, with commas between them", _TEXT),
    "failed": ("in a table: the failed rows alone", _SWITCH),
    "with-text": ("add a column with the text of each ToText and ToMarkdown line", _SWITCH),
    "chunks": ("in a table: a row for each chunk", _SWITCH),
}
_ERRORS = {
    400: "A wrong option, or an upload that cannot be used",
    401: "No valid token",
    403: "A form from another site",
    404: "The caller has no such job or file",
    408: "The upload stalled",
    409: "The job is still running",
    413: "The upload, the list or the caller's disk is over its limit",
    422: "A row would have failed, with this error",
    429: "The caller has too many jobs or requests",
    503: "The server's disk or workers have failed",
}
_ERROR = {"type": "object", "required": ["error", "message"], "properties": {"error": _TEXT, "message": _TEXT}}


class _Extras(NamedTuple):
    options: Collection[str]
    body: Json | None
    others: Sequence[str]
    answers: str | None


def takes(options: Collection[str] = (), body: Json | None = None, *others: str, answers: str | None = None) -> Json:
    """Returns a route's `opt`, which documents what its signature does not. `answers` is the response's media type."""
    return {"extras": _Extras(options, body, others, answers)}


def route(api: Sequence[HTTPRouteHandler]) -> HTTPRouteHandler:
    describe = functools.cache(lambda: _description(api))

    @get("/openapi.json", sync_to_thread=True)
    def openapi() -> Json:
        return describe()

    return openapi


def _description(api: Sequence[HTTPRouteHandler]) -> Json:
    config = OpenAPIConfig("pdffleet", pdffleet.__version__, use_handler_docstrings=True)
    app = Litestar(api, openapi_config=config, logging_config=None)
    whole: Json = app.openapi_schema.to_schema()
    whole["security"] = [{"token": []}]
    whole["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    whole["components"]["schemas"]["Error"] = _ERROR
    for each in app.routes:
        for method, operation in whole["paths"].get(each.path_format, {}).items():
            handler, _ = each.route_handler_map[method.upper()]  # type: ignore[union-attr]
            if each.path == "/healthz":
                operation["security"] = []
            else:
                _complete(operation, handler.opt.get("extras") or takes()["extras"])
    return whole


def _complete(operation: Json, extras: _Extras) -> None:
    parameters = [(name.replace("_", "-"), OPTIONS[name].about.help, _schema_of(name)) for name in extras.options]
    parameters += [(name, *_OTHER_PARAMETERS[name]) for name in extras.others]
    operation.setdefault("parameters", []).extend(
        {"name": name, "in": "query", "description": help, "schema": schema} for name, help, schema in parameters
    )
    if extras.body:
        operation["requestBody"] = extras.body
    responses = operation["responses"]
    if extras.answers:
        responses["200"] = {"description": "The file", "content": {extras.answers.partition(";")[0]: {}}}
    if extras.body is PDF_BODY:
        responses["204"] = {"description": "The PDF has no table"}
    error = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    responses |= {str(status): {"description": words, "content": error} for status, words in _ERRORS.items()}


def _schema_of(name: str) -> Json:
    if name == "op":
        return {"type": "array", "items": _TEXT | {"examples": list(FORMATS)}}
    schema = msgspec.json.schema(OPTIONS[name].type)
    return next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
