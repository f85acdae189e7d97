"""Typed YAML and JSON documents, with messages that name the key at fault."""

import difflib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
    model_validator,
)

from franka_vla_core.errors import InputError
from franka_vla_core.support.field_types import FieldType, fields_of, keys_as_meant
from franka_vla_core.support.problems import describe, shown
from franka_vla_core.support.yaml_files import read_yaml

__all__ = ["Document", "InvalidValue", "SparseDocument", "differences", "read_yaml", "validated"]


class InvalidValue(InputError, ValueError):
    """A `Document` was given a value that it does not take."""


class Document(BaseModel):
    """An immutable record that refuses unknown keys, NaN and infinity, with an `InvalidValue`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        known = fields_of(cls)
        if cls.model_config.get("extra") == "forbid":
            for key in data:
                if key not in known:
                    close = difflib.get_close_matches(str(key).lower(), known, n=1)
                    hint = f"did you mean '{close[0]}'?" if close else f"use {', '.join(known)}"
                    raise ValueError(f"unknown key {shown(key)}; {hint}")
        return keys_as_meant(cls, data)

    # Each way in says what is wrong in our words. Type checkers keep pydantic's signatures.
    if not TYPE_CHECKING:

        def __init__(self, /, **data: Any) -> None:
            _worded(type(self), super().__init__, **data)

        # Unmarked, it would also be called for nested records, whose keys would lose their place.
        __init__.__pydantic_base_init__ = True

        def __setattr__(self, name: str, value: Any) -> None:
            _worded(type(self), super().__setattr__, name, value)

        @classmethod
        def model_validate(cls, *arguments: Any, **options: Any) -> Any:
            return _worded(cls, super().model_validate, *arguments, **options)

        @classmethod
        def model_validate_json(cls, *arguments: Any, **options: Any) -> Any:
            return _worded(cls, super().model_validate_json, *arguments, **options)


class SparseDocument(Document):
    """A `Document` whose dump omits keys at their defaults, as files stored without them do."""

    @model_serializer(mode="wrap")
    def _without_defaults(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        return {
            key: v for key, v in dump(self).items() if getattr(self, key) != fields[key].default
        }


def left_out_if_none(*keys: str) -> Any:
    """Return a class's serializer, whose dumps equal those stored before these keys existed."""

    def as_stored(self: BaseModel, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: v for key, v in dump(self).items() if v is not None or key not in keys}

    return model_serializer(mode="wrap")(as_stored)


def _worded(model: type[BaseModel], call: Any, /, *arguments: Any, **options: Any) -> Any:
    try:
        return call(*arguments, **options)
    except ValidationError as error:
        raise InvalidValue(describe(error, model)) from None


def validated[Model: BaseModel](model: type[Model], data: object, source: object) -> Model:
    """Build `model` from `data`, or say what is wrong in `source`."""
    try:
        built: Model = _worded(model, model.model_validate, FieldType(model).as_meant(data))
    except InvalidValue as error:
        raise InputError(f"{source}: {error}") from None
    except RecursionError:
        raise InputError(f"{source}: its values are nested too deeply.") from None
    return built


def differences(first: object, second: object, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield the dotted key and both values of each place where two dumped documents differ."""
    if isinstance(first, dict) and isinstance(second, dict):
        for name in first | second:
            yield from differences(first.get(name), second.get(name), f"{key}.{name}".lstrip("."))
    elif first != second:
        yield key, first, second
