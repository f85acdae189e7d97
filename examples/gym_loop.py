"""Trace a small circle with the hand, then close the gripper.

python examples/gym_loop.py                    # in simulation
python examples/gym_loop.py --real lab.yaml    # on the real arm that this rig describes
"""

import argparse

import numpy as np

from franka_vla_bringup import FrankaEnv

STEP_M = 0.0015


def trace_circle(sim, config=None, steps=60):
    """Return the state after each step."""
    with FrankaEnv(sim=sim, config=config, actions="end_effector", image_size=(64, 48)) as env:
        gripper, states = env.rig.policy.gripper, []
        observation, info = env.reset()
        radius_m = STEP_M * steps / (2 * np.pi)
        centre_m = info["tcp_pose"][:3, 3] - [radius_m, 0, 0]
        for step, angle in enumerate(np.linspace(0, 2 * np.pi, steps), start=1):
            wanted_m = centre_m + radius_m * np.array([np.cos(angle), np.sin(angle), 0])
            shift_m = wanted_m - info["target_tcp_pose"][:3, 3]
            action = [*shift_m, 0, 0, 0, gripper.open if step < steps else gripper.closed]
            observation, _reward, terminated, _truncated, info = env.step(action)
            states.append(observation[env.rig.policy.state_key])
            if terminated:
                break
        return np.array(states)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--real", metavar="RIG", help="move the real arm")
    config = parser.parse_known_args()[0].real  # ROS reads the other arguments.
    states = trace_circle(sim=config is None, config=config)
    print(f"After {len(states)} steps, the state is {states[-1].round(3)}.")
