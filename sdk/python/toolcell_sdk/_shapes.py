"""From a type hint to its JSON Schema, and to the function that turns such JSON into a value of that type."""

import dataclasses
import json
import types
import typing
from collections import abc
from collections.abc import Callable
from dataclasses import MISSING, dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal, NotRequired, Required, TypeVar, Union, get_args, get_origin
from uuid import UUID

from . import _docstring
from ._errors import InvalidArguments
from ._field import annotate
from ._json import dumps, field_names

Schema = dict[str, Any]
T = TypeVar("T")


class Mismatch(Exception):
    """The value is not of this shape. In a union, that means to try the next branch."""


@dataclass(frozen=True)
class Shape:
    schema: Schema
    decode: Callable[[Any], Any]


@dataclass(frozen=True)
class Member:
    """A parameter, or a field of a class."""

    name: str
    hint: Any
    required: bool
    default: Any


def _expect(kind: type[T], value: object) -> T:
    # Exact, since a bool is an int.
    if type(value) is not kind:
        raise Mismatch(f"expected a {kind.__name__}")
    return value


def _exactly(kind: type, name: str) -> Shape:
    return Shape({"type": name}, lambda value: _expect(kind, value))


def _number(value: object) -> float:
    if type(value) is int:
        # An integer that a float would round stays an integer.
        return float(value) if float(value) == value else value
    return _expect(float, value)


def _text(parse: Callable[[str], object], **keywords: str) -> Shape:
    def decode(value: object) -> object:
        try:
            return parse(_expect(str, value))
        except (ValueError, ArithmeticError) as error:
            raise Mismatch(f"{value!r} cannot be read: {error}") from None

    return Shape({"type": "string", **keywords}, decode)


_SCALARS: dict[object, Shape] = {
    Any: Shape({}, lambda value: value),
    object: Shape({}, lambda value: value),
    None: _exactly(types.NoneType, "null"),
    types.NoneType: _exactly(types.NoneType, "null"),
    bool: _exactly(bool, "boolean"),
    int: _exactly(int, "integer"),
    str: _exactly(str, "string"),
    float: Shape({"type": "number"}, _number),
    date: _text(date.fromisoformat, format="date"),
    UUID: _text(UUID, format="uuid"),
    Decimal: _text(Decimal, pattern=r"^-?[0-9]+(\.[0-9]+)?$"),
    # The format `time` demands an offset, which a time of day seldom has.
    time: _text(time.fromisoformat, pattern=r"^[0-9]{2}:[0-9]{2}"),
    datetime: _text(lambda text: datetime.fromisoformat(text.upper()), format="date-time"),
}
_COLLECTIONS: dict[object, Callable[[Any], object]] = {
    list: list,
    set: set,
    frozenset: frozenset,
    abc.Sequence: list,
    abc.Collection: list,
    abc.Set: set,
}


class Shapes:
    """Builds the shapes of one schema. Only a recursive type makes a `$ref`."""

    def __init__(self, *, output: bool = False) -> None:
        self._output = output
        self._open: set[Any] = set()
        self._done: dict[Any, Shape] = {}
        self._names: dict[Any, str] = {}

    def root(self, shape: Shape) -> Schema:
        definitions = {name: self._done[hint].schema for hint, name in self._names.items()}
        return {**shape.schema, "$defs": definitions} if definitions else shape.schema

    def of(self, hint: Any) -> Shape:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if origin is Annotated:
            shape = self.of(arguments[0])
            for note in arguments[1:]:
                shape = Shape(annotate(shape.schema, note), shape.decode)
            return shape
        if origin in (Required, NotRequired):
            return self.of(arguments[0])
        if origin is datetime and self._output:
            return _SCALARS[str]
        if origin in _SCALARS:
            return _SCALARS[origin]
        if origin is Literal:
            return _choice(arguments)
        if origin in (Union, types.UnionType):
            return _union([self.of(branch) for branch in arguments])
        if origin is tuple and arguments and arguments[-1] is not ...:
            return _fixed([self.of(item) for item in arguments])
        if origin is tuple or origin in _COLLECTIONS:
            return _array(self.of(arguments[0] if arguments else Any), _COLLECTIONS.get(origin, tuple))
        if origin in (dict, abc.Mapping):
            key, value = arguments or (str, Any)
            if key is not str:
                raise TypeError(f"the keys of {hint} must be `str`, as those of JSON are")
            return _mapping(self.of(value))
        if isinstance(hint, typing.NewType):
            return self.of(hint.__supertype__)
        if isinstance(hint, type) and issubclass(hint, Enum):
            return _choice(tuple(hint))
        if type(hint).__name__ == "TypeAliasType":
            return self._named(hint, lambda: self.of(hint.__value__))
        if isinstance(hint, type) and (dataclasses.is_dataclass(hint) or typing.is_typeddict(hint)):
            return self._named(hint, lambda: self._record(hint))
        raise TypeError(f"{getattr(hint, '__name__', hint)} has no JSON form; use a dataclass or a built-in type")

    def members(self, members: list[Member], descriptions: dict[str, str], make: Callable[..., Any]) -> Shape:
        properties: Schema = {}
        decoders = {}
        for member in members:
            try:
                shape = self.of(member.hint)
                properties[member.name] = schema = dict(shape.schema)
                if member.default is not MISSING and not self._output:
                    schema["default"] = json.loads(dumps(member.default))
            except (TypeError, ValueError) as error:
                raise TypeError(f"`{member.name}`: {error}") from None
            if member.name in descriptions and get_origin(member.hint) is not Annotated:
                schema["description"] = descriptions[member.name]
            elif member.name in descriptions:
                schema.setdefault("description", descriptions[member.name])
            decoders[member.name] = shape.decode
        required = [member.name for member in members if member.required]

        def decode(value: Any) -> Any:
            if not (_expect(dict, value).keys() <= decoders.keys() and all(name in value for name in required)):
                raise Mismatch(f"expected the fields {', '.join(decoders)}")
            fields = {name: decoders[name](item) for name, item in value.items()}
            try:
                return make(**fields)
            except ValueError as error:
                # A dataclass that checks itself in `__post_init__`.
                raise InvalidArguments(str(error)) from None

        schema = {"type": "object", "properties": properties}
        if required:
            schema["required"] = required
        if not self._output:
            schema["additionalProperties"] = False
        return Shape(schema, decode)

    def _record(self, kind: Any) -> Shape:
        hints = typing.get_type_hints(kind, include_extras=True)
        if typing.is_typeddict(kind):
            members = [Member(name, hint, _is_required(kind, name, hint), MISSING) for name, hint in hints.items()]
        else:
            if any(isinstance(hint, dataclasses.InitVar) for hint in hints.values()):
                raise TypeError(f"{kind.__name__} has an `InitVar`, which has no JSON form")
            # Cached now, so that no call has to find them.
            field_names(kind)
            members = [
                Member(
                    field.name,
                    hints[field.name],
                    self._output or (field.default is MISSING and field.default_factory is MISSING),
                    field.default,
                )
                for field in dataclasses.fields(kind)
                if field.init or self._output
            ]
        # A dataclass with no docstring gets its signature for one.
        text = kind.__doc__ or ""
        summary, descriptions = _docstring.parse("" if text.startswith(f"{kind.__name__}(") else text)
        shape = self.members(members, descriptions, kind)
        return Shape({"description": summary, **shape.schema}, shape.decode) if summary else shape

    def _named(self, hint: Any, build: Callable[[], Shape]) -> Shape:
        if hint in self._open:
            name = self._names.setdefault(hint, f"{hint.__name__}{len(self._names) or ''}")
            return Shape({"$ref": f"#/$defs/{name}"}, lambda value: self._done[hint].decode(value))
        if hint not in self._done:
            self._open.add(hint)
            self._done[hint] = build()
            self._open.remove(hint)
        return self._done[hint]


def _is_required(kind: Any, name: str, hint: Any) -> bool:
    # `__required_keys__` misses these markers where annotations are strings.
    marker = get_origin(get_args(hint)[0] if get_origin(hint) is Annotated else hint)
    return marker is Required or (marker is not NotRequired and name in kind.__required_keys__)


def _choice(options: tuple[object, ...]) -> Shape:
    by_text = {dumps(option): option for option in options}
    values = [json.loads(text) for text in by_text]
    kinds = {type(value) for value in values}
    only = _SCALARS.get(kinds.pop()) if len(kinds) == 1 else None

    def decode(value: object) -> object:
        for known, option in zip(values, by_text.values(), strict=True):
            if known == value and isinstance(known, bool) == isinstance(value, bool):
                return option
        raise Mismatch(f"expected one of {', '.join(by_text)}")

    return Shape({**(only.schema if only else {}), "enum": values}, decode)


def _union(branches: list[Shape]) -> Shape:
    # `float` takes an integer too, so `int` goes first.
    in_order = sorted(branches, key=lambda branch: branch.schema.get("type") != "integer")

    def decode(value: object) -> object:
        reasons = []
        for branch in in_order:
            try:
                return branch.decode(value)
            except Mismatch as reason:
                reasons.append(str(reason))
        raise Mismatch(", or ".join(reasons))

    return Shape({"anyOf": [branch.schema for branch in branches]}, decode)


def _array(item: Shape, make: Callable[[Any], object]) -> Shape:
    unique = {"uniqueItems": True} if make in (set, frozenset) else {}
    schema = {"type": "array", "items": item.schema, **unique}
    return Shape(schema, lambda value: make(map(item.decode, _expect(list, value))))


def _fixed(items: list[Shape]) -> Shape:
    def decode(value: Any) -> object:
        if len(_expect(list, value)) != len(items):
            raise Mismatch(f"expected {len(items)} items")
        return tuple(shape.decode(item) for shape, item in zip(items, value, strict=True))

    schemas = [item.schema for item in items]
    # More providers know `items` than `prefixItems`.
    each = {"items": schemas[0]} if all(schema == schemas[0] for schema in schemas) else {"prefixItems": schemas}
    return Shape({"type": "array", **each, "minItems": len(items), "maxItems": len(items)}, decode)


def _mapping(item: Shape) -> Shape:
    schema = {"type": "object", "additionalProperties": item.schema or True}
    return Shape(schema, lambda value: {key: item.decode(each) for key, each in _expect(dict, value).items()})
