"""What --rig means to the commands that take their contract from data."""

from pathlib import Path

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig


def require_rig_fits(contract: Contract, rig: Rig, data: Path, *, cameras: bool = False) -> None:
    """Refuse a rig with another interface or, if `cameras`, with cameras that `run` refuses."""
    mismatches = contract.interface_mismatches(rig)
    if mismatches := mismatches or (contract.camera_mismatches(rig) if cameras else []):
        raise InputError(
            f"The contract of {data} does not match --rig: {mismatches[0]}. Give the rig that the "
            "data was made with, make new data with this one, or leave --rig out."
        )
