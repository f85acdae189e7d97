"""Typed YAML and JSON documents, with messages that name the key at fault."""

import difflib
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from franka_vla_core.errors import InputError

MAX_YAML_BYTES = 256_000
MAX_PROBLEMS_SHOWN = 4


class Document(BaseModel):
    """An immutable record that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping) or cls.model_config.get("extra") != "forbid":
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in known:
                close = difflib.get_close_matches(str(key).lower(), known, n=1)
                hint = f"did you mean '{close[0]}'?" if close else f"use {', '.join(known)}"
                raise ValueError(f"unknown key '{key}'; {hint}")
            if isinstance(data[key], bool) and _is_number(cls, key):
                raise ValueError(f"{key} must be a number, not {data[key]}")
        return {key: _as_choice(cls, key, value) for key, value in data.items()}


def _as_choice(model: type[BaseModel], key: str, value: Any) -> Any:
    """Read `Panda` as the choice `panda`."""
    choices = get_args(model.model_fields[key].annotation) if key in model.model_fields else ()
    return value.lower() if isinstance(value, str) and value.lower() in choices else value


def _is_number(model: type[BaseModel], key: str) -> bool:
    """pydantic reads YAML's `yes` and `on` as 1, which for a limit scale means full speed."""
    return key in model.model_fields and model.model_fields[key].annotation in (int, float)


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, which would hide an edited limit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in a YAML file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_YAML_BYTES + 1)
        if len(content) > MAX_YAML_BYTES:
            raise InputError(f"{path} is larger than {MAX_YAML_BYTES} bytes. Is it the right file?")
        data = yaml.load(content, _UniqueKeyLoader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}. Correct the YAML there.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} cannot be read as YAML ({cause}). Save it as UTF-8.") from error
    if not isinstance(data, dict):
        raise InputError(f"{path} holds no 'key: value' lines. Is it the right file?")
    _require_modest(data, path)
    return data


def _require_modest(data: object, path: Path) -> None:
    """Aliases let a small file stand for a huge or endless one."""
    waiting = [data]
    for _ in range(MAX_YAML_BYTES):
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        if not waiting:
            return
    raise InputError(f"{path} expands to over {MAX_YAML_BYTES} values. Remove its aliases.")


def validated[Model: BaseModel](model: type[Model], data: object, source: object) -> Model:
    """Build `model` from `data`, or say what is wrong in `source`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = "; ".join(_describe(each) for each in error.errors()[:MAX_PROBLEMS_SHOWN])
        raise InputError(f"{source}: {problems}") from error


def _describe(problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    text = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str | int | float | None):
        text += f", not {problem['input']!r:.60}"
    return f"{key}: {text}" if key else text


def differences(first: object, second: object, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield the dotted key and both values of each place where two dumped documents differ."""
    if isinstance(first, dict) and isinstance(second, dict):
        for name in first | second:
            yield from differences(first.get(name), second.get(name), f"{key}.{name}".lstrip("."))
    elif first != second:
        yield key, first, second
