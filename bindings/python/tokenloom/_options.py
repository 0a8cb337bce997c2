"""Keywords to the library's options. The library's table decides what each name accepts."""

import functools
import json
import os
import types
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NewType

import numpy as np

from ._errors import ArgumentError
from ._native import c_string, call, create, ffi, library, listed, text_of, utf8

Schema = Mapping[str, Any] | bool | str


@dataclass(frozen=True)
class Option:
    group: str
    scope: int
    names_a_file: bool


TABLE = {
    text_of(row.name): Option(text_of(row.group), row.scope, row.type == library.TL_OPTION_PATH)
    for row in listed(library.tl_option_at)
}


def in_scope(scope: int) -> frozenset[str]:
    return frozenset(name for name, option in TABLE.items() if option.scope & scope)


def in_groups(*groups: str) -> frozenset[str]:
    return frozenset(name for name, option in TABLE.items() if option.group in groups)


OF_MODEL = in_scope(library.TL_SCOPE_HUB | library.TL_SCOPE_MODEL | library.TL_SCOPE_ENGINE)
OF_REQUEST = in_scope(library.TL_SCOPE_REQUEST)


def nearest(typed: str, names: Collection[str]) -> str | None:
    strings = [c_string(name, "name") for name in names]
    found = library.tl_nearest_name(c_string(typed, "name"), strings, len(strings))
    return text_of(found) if found else None


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def json_text(value: object, name: str) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"{name}: {error}") from None
    return utf8(text, name)


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    return schema


def _new_adapter(kind: Any) -> tuple[Any, str]:
    import pydantic.json_schema  # it takes longer to import than a small model takes to load

    class Closed(pydantic.json_schema.GenerateJsonSchema):  # type: ignore[misc, unused-ignore]
        """Rules out the fields that parsing would drop, and documents that it would refuse."""

        def model_schema(self, schema: Any) -> Any:
            return _closed(super().model_schema(schema))

        def dataclass_schema(self, schema: Any) -> Any:
            return _closed(super().dataclass_schema(schema))

        def typed_dict_schema(self, schema: Any) -> Any:
            return _closed(super().typed_dict_schema(schema))

        def tagged_union_schema(self, schema: Any) -> Any:
            union = super().tagged_union_schema(schema)
            if "discriminator" in union:  # the tag picks the class, even one with a default for it
                union["required"] = [union["discriminator"]["propertyName"]]
            return union

        def dict_schema(self, schema: Any) -> Any:
            mapping = super().dict_schema(schema)
            if schema.get("keys_schema", {}).get("type") == "int":
                mapping["propertyNames"] = {"pattern": "^(0|-?[1-9][0-9]*)$"}
            return mapping

        def generate_inner(self, schema: Any) -> Any:
            inner = super().generate_inner(schema)
            # JSON Schema has no format such as uuid4, so any text would pass for one.
            if schema["type"] == "uuid" and (version := schema.get("version")):
                inner |= {"format": "uuid", "pattern": f"^.{{14}}{version}.{{4}}[89abAB]"}
            return inner

        def default_schema(self, schema: Any) -> Any:
            field = super().default_schema(schema)
            field.pop("default", None)  # no guide reads it, and JSON cannot hold an infinity
            return field

    try:
        adapter = pydantic.TypeAdapter(kind)
        return adapter, json.dumps(adapter.json_schema(schema_generator=Closed))
    except pydantic.PydanticUserError as error:
        raise ArgumentError(f"schema: {error.message}") from None


_known_adapter = functools.lru_cache(maxsize=64)(_new_adapter)


def _adapter(kind: Any) -> tuple[Any, str]:
    try:
        hash(kind)
    except TypeError:  # Annotated may hold anything
        return _new_adapter(kind)
    return _known_adapter(kind)


def _is_type(schema: object) -> bool:
    # list[int] has an origin, and the alias of a `type` statement has a value.
    is_form = hasattr(schema, "__origin__") or hasattr(schema, "__value__")
    return is_form or isinstance(schema, type | types.UnionType | NewType)


def plain_schema(schema: object) -> object:
    """The text of a class's JSON Schema; anything else as it is."""
    return _adapter(schema)[1] if _is_type(schema) else schema


def parse(text: str, schema: object) -> Any:
    """A document as an instance of `schema` if that is a class, else as plain values."""
    return _adapter(schema)[0].validate_json(text) if _is_type(schema) else json.loads(text)


def _set(options: Any, name: str, value: Any) -> None:
    if isinstance(value, os.PathLike) and name in ("schema", "grammar", "chat_template", "tools"):
        raise ArgumentError(f"{name}: expected the text itself, not a path; use read_text()")
    if name == "schema":
        value = plain_schema(value)
    elif name == "logit_bias" and isinstance(value, Mapping):
        value = {str(token): bias for token, bias in value.items()}
    if isinstance(value, float):  # JSON has no NaN, which the library refuses by name
        call(library.tl_options_set_number, options, c_string(name, "option"), value)
    else:
        field = json_text({name: value}, name)
        call(library.tl_options_set_json, options, field, len(field))


def make(given: Mapping[str, Any], accepted: Collection[str], taker: str) -> Any:
    """A tl_options. The library passes over those of other steps, so they are refused here."""
    options = create("tl_options", library.tl_options_new)
    for name, value in given.items():
        if name in TABLE and name not in accepted and value is not None:
            place = "generate, chat, stream and batch" if name in OF_REQUEST else "Model()"
            raise ArgumentError(f"{name} is not an option of {taker}; it is one of {place}")
        _set(options, name, value)
    return options


def checked(options: Any) -> dict[str, Any]:
    """The values of a tl_options as the library holds them, once they are known to fit together."""
    call(library.tl_options_check, options)
    text = create("char", library.tl_options_get_json, options, free=library.tl_free)
    return dict(json.loads(ffi.string(text)))


def _displaces(name: str, value: object, default: str) -> bool:
    # Of a value, only a number or a truth is looked at.
    text = json_text(value if isinstance(value, int | float | np.number) else None, name)
    return bool(library.tl_option_displaces(c_string(name, "name"), text, default.encode()))


def over_defaults(own: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A row's options over a job's."""
    kept = (name for name in defaults if not any(_displaces(*it, name) for it in own.items()))
    return {name: defaults[name] for name in kept} | dict(own)
