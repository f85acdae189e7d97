"""Steps robosuite's Lift task at its default settings, and writes raw frames to standard output.

generation_speed.py runs this with the Python of .venv-robosuite. A byte on standard input asks for
one step: 9 float32 of state, then three RGB images of 640×480.
"""

import os
import sys

import numpy as np

CAMERAS = ["frontview", "agentview", "robot0_eye_in_hand"]


def main() -> None:
    frames = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.environ["MUJOCO_GL"] = "egl"
    import robosuite

    environment = robosuite.make(
        "Lift",
        robots="Panda",
        has_renderer=False,
        camera_names=CAMERAS,
        camera_widths=640,
        camera_heights=480,
        control_freq=30,
        ignore_done=True,
        # A hard reset leaves a second GL context, whose collection later spoils the pictures.
        hard_reset=False,
    )
    environment.reset()
    action = np.array([0.05, 0.05, -0.05, 0, 0, 0, -1])
    while sys.stdin.buffer.read(1):
        seen = environment.step(action)[0]
        frames.write(
            np.float32([*seen["robot0_joint_pos"], *seen["robot0_gripper_qpos"]]).tobytes()
        )
        for camera in CAMERAS:
            frames.write(seen[f"{camera}_image"][::-1].tobytes())
        frames.flush()
    environment.close()


if __name__ == "__main__":
    main()
