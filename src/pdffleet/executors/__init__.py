"""The engines, which run a job's tasks. Each is a module with `preflight` and `run`, built around an executor."""

import importlib
from typing import cast

from pdffleet.executors.contract import Engine

_MODULES = {"local": "local.engine", "aws": "aws.client.engine", "ray": "ray.engine"}


def engine_named(name: str) -> Engine:
    return cast(Engine, importlib.import_module(f"{__name__}.{_MODULES[name]}"))
