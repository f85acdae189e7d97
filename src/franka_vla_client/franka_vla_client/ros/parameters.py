"""A node's parameters, declared from a `Document` and checked by it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from franka_vla_core.documents import Document, validated
from franka_vla_core.errors import InputError
from franka_vla_core.yaml_files import home_expanded


class RigParameter(Document):
    rig: Annotated[str, Field(description="The rig file; empty is the packaged one")] = ""

    @property
    def rig_path(self) -> Path | None:
        return home_expanded(self.rig) if self.rig else None


def declare[Model: Document](
    node: Any, model: type[Model], read_only: bool = False
) -> Callable[[], Model]:
    """Declare a parameter for each field, and return a function that gives their present values."""
    for name, field in model.model_fields.items():
        # Types are left to the model, which says what is wrong and takes 1 for 1.0.
        descriptor = ParameterDescriptor(
            description=field.description, read_only=read_only, dynamic_typing=True
        )
        node.declare_parameter(name, field.default, descriptor)

    def read(**changes: object) -> Model:
        values = {name: node.get_parameter(name).value for name in model.model_fields}
        return validated(model, values | changes, "A parameter is wrong")

    def check(parameters: list[Any]) -> Any:
        try:
            read(
                **{each.name: each.value for each in parameters if each.name in model.model_fields}
            )
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    read()
    node.add_on_set_parameters_callback(check)
    return read
