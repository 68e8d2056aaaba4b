"""A flat index of the options, and functions that derive stored settings and recipes from their declarations."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec

from pdffleet.model.formats import FORMATS, Operation
from pdffleet.options import types
from pdffleet.options.parts import About, ConvertOptions, Options


class Option(NamedTuple):
    name: str
    part: str
    section: str
    type: Any
    default: object
    about: About
    notation: types.Notation
    value: str  # the value's name in --help; empty for a switch

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def opposite_flag(self) -> str:
        """Returns the flag that turns a switch off."""
        return self.flag.replace("--", "--no-").replace("--no-no-", "--")

    @property
    def repeats(self) -> bool:
        return self.default == ()

    def is_for_one_pdf(self) -> bool:
        """Returns whether a single conversion accepts the option. Per-host limits apply only within a job."""
        is_for_s3_links = self.name in ("region", "profile", "endpoint_url", "no_sign_request", "requester_pays")
        return is_for_s3_links or (self.part in ("convert", "fetch") and self.name not in ("per_host", "rate"))

    def is_for_the_service(self) -> bool:
        is_for_the_workers = self.name in ("on", "cores", "per_host", "rate") or self.part == "ray"
        return self.part == "service" or is_for_the_workers or (self.is_for_one_pdf() and self.name != "password")

    def of(self, options: Options) -> object:
        return getattr(getattr(options, self.part), self.name)


def _declared() -> Iterator[Option]:
    for part in msgspec.structs.fields(Options):
        struct, section = get_args(part.type)
        for field in msgspec.structs.fields(struct):
            marks = {type(mark): mark for mark in getattr(field.type, "__metadata__", ())}
            if about := marks.get(About):
                plain = get_args(field.type)[0]
                notation, value = marks.get(types.Notation, types.Notation()), about.value
                if get_origin(plain) is Literal:
                    notation, value = types.CHOICE, "|".join(get_args(plain))
                elif plain in (bool, bool | None):
                    notation = types.SWITCH
                yield Option(field.name, part.name, section, field.type, field.default, about, notation, value)


OPTIONS = {option.name: option for option in _declared()}


def flattened(options: Options) -> dict[str, Any]:
    """Returns the values that differ from the defaults, in the flat form that ledgers and cloud jobs store."""
    return {name: value for part in msgspec.to_builtins(options).values() for name, value in part.items()}


def assembled(values: Mapping[str, object]) -> Options:
    """Builds `Options` from flat values, as the inverse of `flattened`."""
    values = {**values, "private_by_default": values.get("on") != "aws"}
    return msgspec.convert(dict.fromkeys(Options.__struct_fields__, values), Options)


def remembered(options: Options) -> dict[str, Any]:
    stored = flattened(options).items()
    return {name: value for name, value in stored if name in OPTIONS and OPTIONS[name].about.remembered}


def remedied(before: Options, now: Options) -> set[str]:
    """Returns the error and warning codes that the changed options may fix."""
    changed = (option for option in OPTIONS.values() if option.of(before) != option.of(now))
    return {code for option in changed for code in option.about.remedies}


def recipe_words(operation: Operation, options: ConvertOptions) -> dict[str, str]:
    """Returns the recipe word of each option that affects the operation's outputs, by option name."""
    needs = options.format_of(operation).needs
    options = msgspec.structs.replace(options, pages=options.pages_of(operation))
    return {
        option.name: effect.word(options)
        for option in OPTIONS.values()
        if (effect := option.about.effect) and needs.intersection(effect.needs)
    }


@functools.lru_cache(maxsize=8)
def recipes(options: ConvertOptions) -> dict[Operation, str]:
    """Returns each operation's recipe: the string that identifies its settings. A job keeps a result per recipe."""
    return {operation: " ".join(filter(None, recipe_words(operation, options).values())) for operation in FORMATS}
