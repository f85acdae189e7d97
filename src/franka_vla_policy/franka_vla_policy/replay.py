"""A stand-in for a learned policy that plays one recorded episode back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from franka_vla_core.embodiment.vectors import VectorLayout
from franka_vla_core.errors import InputError
from franka_vla_core.policy import Announcement, Replay
from franka_vla_core.rig import Rig, load_rig
from franka_vla_core.support.polyline import subdivided
from franka_vla_data.description import CORRECTION_NOTE
from franka_vla_data.info import STATE
from franka_vla_data.reader import Dataset, Episode
from franka_vla_policy.episode_cursor import EpisodeCursor
from franka_vla_policy.foreign.dataset import fitting_state_key, states_in
from franka_vla_policy.request import read_state
from franka_vla_policy.rig_check import require_rig_fits
from franka_vla_policy.server import PolicyServer

CHUNK_STEPS = 50
_SCENE_NOTES = (
    "scene_version",
    "stage",
    "physics",
    "looks",
    "start_rad",
    "arm_flaws",
    "floor_plan",
)


class ReplayPolicy:
    """A `Policy` that answers with the recorded actions from the frame that the arm has reached.

    Action i is the target that the arm moved to from state i. It looks at no image and no prompt.
    """

    def __init__(
        self,
        states: NDArray[np.floating[Any]],
        actions: NDArray[np.floating[Any]],
        vectors: VectorLayout,
        answering: VectorLayout | None = None,
    ) -> None:
        """`vectors` describes the episode. `answering` may have another action convention."""
        _check_episode(states, actions, vectors)
        self._vectors = answering = answering or vectors
        self._grippers = vectors.gripper_values(actions.astype(np.float64))
        recorded = states.astype(np.float64)
        self._places = vectors.recorded_places(recorded, actions.astype(np.float64))
        if answering.interface.hand_pose != vectors.interface.hand_pose:
            self._places = answering.convention.places(self._places)
        commanded_m = vectors.to_opening_m(self._grippers)
        # Under hand poses the client chooses the elbow, so only the hand tells where the arm is.
        self._cursor = EpisodeCursor(
            answering.convention.landmarks(answering.state_places(recorded)),
            vectors.state_opening_m(recorded),
            closed=commanded_m < vectors.threshold_m,
            reach=CHUNK_STEPS,
        )

    def infer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Return a chunk, padded with the last action, and the frame that it starts at."""
        vectors, convention = self._vectors, self._vectors.convention
        state = read_state(vectors, request)
        (place,) = vectors.state_places(state[None])
        opening_m = float(vectors.state_opening_m(state))
        frames = self._cursor.advance(convention.landmarks(place), opening_m)
        places, grippers = self._places[frames], self._grippers[frames]
        if np.isfinite(convention.max_step_rad):  # A faster step takes several, on the same path.
            corners = np.vstack([place, places])
            steps_rad = np.abs(np.diff(corners, axis=0)).max(axis=1)
            counts = (steps_rad // convention.max_step_rad).astype(np.int64) + 1
            places, grippers = subdivided(corners, counts)[1:], grippers.repeat(counts)
        actions = vectors.with_gripper(convention.encode(places, place), grippers).astype(
            np.float32
        )
        return {vectors.interface.actions_key: actions, "replay_frame": int(frames[0])}


def replay_server(
    dataset: Path,
    episode: int = 0,
    port: int = 0,
    *,
    host: str = "127.0.0.1",
    api_key: str | None = None,
    rig: Rig | None = None,
) -> PolicyServer:
    """Return a server, yet to be entered.

    The rig stands in for a contract that the dataset lacks. If the dataset holds joint targets, the
    rig may ask for them in another action convention.
    """
    data = Dataset(dataset)
    recorded, announcement = data.episode(episode), replay_announcement(data, episode)
    if recorded.details and CORRECTION_NOTE in recorded.details.notes:
        raise InputError(
            f"Episode {episode} of {dataset} is a correction, which begins in the middle of its "
            "scene and so cannot be replayed. Serve a dataset that `generate` wrote."
        )
    vectors = answering = (data.contract or rig or load_rig()).vectors
    key = fitting_state_key(data, rig) if rig and not data.contract else STATE
    states = states_in(recorded, key)
    _check_episode(states, recorded.actions, vectors)
    if rig and (contract := data.contract):
        if contract.policy.action_mode == "absolute":
            asked = {"action_mode": rig.policy.action_mode, "hand_pose": rig.policy.hand_pose}
            contract = contract.model_copy(
                update={"policy": contract.policy.model_copy(update=asked)}
            )
        require_rig_fits(contract, rig, dataset)
        answering = contract.vectors
        announcement = announcement.model_copy(update={"contract": contract})
    return PolicyServer(
        lambda: ReplayPolicy(states, recorded.actions, vectors, answering),
        announcement,
        host,
        port,
        api_key,
    )


def replay_announcement(data: Dataset, episode: int) -> Announcement:
    """Return what a replay says of itself, which holds no path of the computer that recorded it."""
    recorded = data.episode(episode)
    return Announcement(
        label=f"a replay of episode {episode} of {data.root.resolve().name}, not a learned policy",
        contract=data.contract,
        replay=Replay(
            episode=episode,
            steps=len(recorded.actions),
            prompt=recorded.prompt,
            scene=_without_folders(recorded.scene),
        ),
        replay_details=_without_folders(_scene_details(recorded)) or None,
    )


def _scene_details(recorded: Episode) -> dict[str, JsonValue]:
    notes = recorded.details.notes if recorded.details and recorded.scene else {}
    details = {key: notes[key] for key in _SCENE_NOTES if key in notes}
    names, poses = notes.get("objects"), recorded.columns.get("extra.object_poses")
    if "stage" not in details and isinstance(names, list) and poses is not None:
        details["first_poses"] = {
            str(name): {"translation": pose[:3], "quaternion_xyzw": pose[3:]}
            for name, pose in zip(names, poses[0].reshape(-1, 7).tolist(), strict=False)
        }
    return details


def _without_folders(value: Any) -> Any:
    """The first release stored the full paths of a user's task file, objects and textures."""
    if isinstance(value, dict):
        return {key: _without_folders(each) for key, each in value.items()}
    return Path(value).name if isinstance(value, str) and value.startswith(("/", "~")) else value


def _check_episode(states: NDArray[Any], actions: NDArray[Any], vectors: VectorLayout) -> None:
    steps, state_size = len(actions), len(vectors.state_labels)
    if (
        not steps
        or states.shape != (steps, state_size)
        or actions.shape[1:] != (vectors.action_size,)
    ):
        raise InputError(
            f"The episode has states of shape {states.shape} and actions of shape {actions.shape}, "
            f"and a replay needs (steps, {state_size}) and (steps, {vectors.action_size}). Give a "
            "--rig whose arm.model and policy.state_layout describe the dataset."
        )
    if not (np.isfinite(states).all() and np.isfinite(actions).all()):
        raise InputError("The episode holds NaN or infinity. Choose another --episode.")
    vectors.require_recordable()
