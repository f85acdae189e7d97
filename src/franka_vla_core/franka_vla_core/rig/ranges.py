"""The `randomization` section of a rig: how far each thing varies between simulated episodes.

A pair is the least and the most. `docs/randomization.md` explains every key.
"""

from typing import Annotated, Self

from pydantic import Field, model_validator

from franka_vla_core.cameras.camera import PoseRange
from franka_vla_core.support.documents import SparseDocument

type _Share = Annotated[float, Field(ge=0, le=1)]
type _Level = Annotated[float, Field(ge=-0.5, le=0.5)]
type _Factor = Annotated[float, Field(ge=0.05, le=10)]
type _Amount = Annotated[float, Field(ge=0, le=10)]
type _Degrees = Annotated[float, Field(ge=5, le=90)]
type _Kelvin = Annotated[float, Field(ge=2000, le=12000)]
type _Seconds = Annotated[float, Field(ge=0, le=0.2)]
type _Quality = Annotated[int, Field(ge=5, le=100)]
type _Count = Annotated[int, Field(ge=0, le=20)]
type _NoiseRadians = Annotated[float, Field(ge=0, le=0.001)]


class Ranges(SparseDocument):
    """What simulation draws from, while the axis that a key belongs to is switched on."""

    fixed_camera: PoseRange = PoseRange(translation_m=0.02, rotation_rad=0.035)
    wrist_camera: PoseRange = PoseRange(translation_m=0.005, rotation_rad=0.026)

    brightness: tuple[_Factor, _Factor] = (0.3, 1.1)
    key_lamp_share: tuple[_Share, _Share] = (0.25, 0.9)
    lamp_elevation_deg: tuple[_Degrees, _Degrees] = (22, 88)
    lamp_size_m: tuple[_Amount, _Amount] = (0.02, 1.0)
    lit_radius_m: tuple[_Factor, _Factor] = (0.8, 10.0)
    temperature_k: tuple[_Kelvin, _Kelvin] = (3000, 10000)
    window_share: _Share = 0.3

    pattern_contrast: tuple[_Share, _Share] = (0.1, 0.85)
    fading: tuple[_Share, _Share] = (0, 0.3)
    photo_texture_share: _Share = 0.4
    gloss: tuple[_Share, _Share] = (0, 1)
    metal_share: _Share = 0.12
    robot_shade: tuple[_Share, _Share] = (0.75, 1)
    dark_gripper_share: _Share = 0.6
    robot_lamp_share: _Share = 0.6

    table_margin_m: tuple[_Amount, _Amount] = (0.0, 0.35)
    clutter: tuple[_Share, _Share] = (0.15, 1)
    table_marks: tuple[_Share, _Share] = (0, 1)
    arm_cable_share: _Share = 0.7
    finger_fitting_share: _Share = 0.5
    distractors: tuple[_Count, _Count] = (0, 8)
    backdrop_share: _Share = 0.3

    exposure: tuple[_Factor, _Factor] = (0.7, 2.5)
    auto_exposure: tuple[_Share, _Share] = (0.2, 0.8)
    exposure_drift: tuple[_Share, _Share] = (0, 0.15)
    contrast: tuple[_Factor, _Factor] = (0.9, 2.3)
    black_level: tuple[_Level, _Level] = (-0.12, 0.1)
    white_balance_error: _Share = 0.2
    vignetting: tuple[_Share, _Share] = (0, 0.6)
    defocus_pixels: tuple[_Amount, _Amount] = (0.5, 2.4)
    sharpening_share: _Share = 0.4
    sharpening: tuple[_Amount, _Amount] = (0.3, 1.2)
    exposure_time_s: tuple[_Seconds, _Seconds] = (0.002, 0.025)
    noise_levels: tuple[_Amount, _Amount] = (0.5, 2.5)
    jpeg_share: _Share = 0.6
    jpeg_quality: tuple[_Quality, _Quality] = (30, 90)
    picture_delay_s: tuple[_Seconds, _Seconds] = (0, 0.05)

    mass_factor: tuple[_Factor, _Factor] = (0.5, 2.0)
    friction_factor: tuple[_Factor, _Factor] = (0.5, 1.25)
    fixture_friction_factor: tuple[_Factor, _Factor] = (1 / 1.4, 1.4)
    joint_friction_factor: tuple[_Amount, _Amount] = (0.4, 1.4)
    control_delay_s: tuple[_Seconds, _Seconds] = (0, 0.012)
    gripper_delay_s: tuple[_Seconds, _Seconds] = (0, 0.1)
    joint_noise_rad: tuple[_NoiseRadians, _NoiseRadians] = (0.00001, 0.00005)
    force_noise_n: tuple[_Amount, _Amount] = (0.05, 0.4)

    @model_validator(mode="after")
    def _pairs_rise(self) -> Self:
        for key, value in self:
            if isinstance(value, tuple) and value[0] > value[1]:
                raise ValueError(f"{key} is {list(value)}; give the least value first")
        return self
