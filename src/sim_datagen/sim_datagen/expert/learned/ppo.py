"""Proximal policy optimization of a Gaussian policy, on the episodes of a batch."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from franka_vla_core.support.arrays import FloatArray
from sim_datagen.expert.learned.expert import LAYERS
from sim_datagen.goals.episodes import FAULTS, GoalEpisodes
from sim_datagen.goals.hand_servo import ACTION_SIZE

ROLLOUT_ACTIONS = 32
_DISCOUNT, _LAMBDA = 0.97, 0.85
_EPOCHS, _MINIBATCHES, _CLIP = 5, 8, 0.2
_RATE = 1e-3
_FIRST_SPREAD, _LAST_SPREAD = 0.18, 0.08
_VALUE_SCALE = 5.0
_HINT_WEIGHT, _HINTED_SHARE = 3.0, 0.3


class Ppo:
    """An actor and a critic, which improve by one rollout of all worlds at a time.

    Early on, the actor is also drawn towards `Progress.hint`. That spares it most of its blind
    exploration. The pull fades to nothing, and from there on only the reward counts.
    """

    def __init__(self, episodes: GoalEpisodes, device: str, seed: int) -> None:
        torch.manual_seed(seed)
        self._episodes, self._device, self._seed = episodes, device, seed
        self._actor, self._critic = _network(LAYERS), _network((*LAYERS[:-1], 1))
        self._both = nn.ModuleList([self._actor, self._critic]).to(device)
        self._optimizer = torch.optim.Adam(self._both.parameters(), _RATE, eps=1e-6, fused=True)
        self._returns = np.zeros(episodes.physics.size)
        self.endings, self.ended_return = Counter[str](), 0.0
        """How episodes have ended, and the sum of their returns. The caller clears both."""
        self.begin(0)

    def begin(self, step: int) -> None:
        """Start every world anew, in a way that depends on the step that training is at."""
        episodes = self._episodes
        self._random = episodes.physics.random = np.random.default_rng([self._seed, step])
        self._reset(np.arange(episodes.physics.size))

    def improve(self, share_done: float, is_hinted: bool) -> None:
        """Play one rollout and learn from it. The noise and the rate fall as training goes on."""
        spread = _FIRST_SPREAD + share_done * (_LAST_SPREAD - _FIRST_SPREAD)
        hint_weight = is_hinted * _HINT_WEIGHT * max(1 - share_done / _HINTED_SHARE, 0) ** 2
        self._optimizer.param_groups[0]["lr"] = (
            _RATE * (1 - 0.97 * share_done) * spread / _FIRST_SPREAD
        )
        seen, means, actions, hints, advantages, targets = self._rollout(spread)
        before = (actions - means).square().sum(dim=1)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
        for _ in range(_EPOCHS):
            for rows in (
                self._tensor(self._random.permutation(len(seen))).long().chunk(_MINIBATCHES)
            ):
                mean, gain = self._actor(seen[rows]), advantages[rows]
                log_ratio = (before[rows] - (actions[rows] - mean).square().sum(dim=1)) / (
                    2 * spread**2
                )
                ratio = log_ratio.clamp(max=5).exp()
                loss = -torch.min(ratio * gain, ratio.clamp(1 - _CLIP, 1 + _CLIP) * gain).mean()
                loss += hint_weight * (mean - hints[rows]).square().sum(dim=1).mean()
                # Beyond the range of an action nothing would bring the mean back.
                loss += (mean.abs() - 1.1).relu().square().sum(dim=1).mean()
                loss += (self._critic(seen[rows])[:, 0] - targets[rows]).square().mean()
                self._optimizer.zero_grad()
                loss.backward()
                for network in (self._actor, self._critic):
                    nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                self._optimizer.step()

    def actor_weights(self) -> list[NDArray[np.float32]]:
        return [each.detach().cpu().numpy() for each in self._actor.parameters()]

    def state(self) -> dict[str, NDArray[Any]]:
        """Return all that `restore` needs to go on."""
        tensors = dict(self._both.state_dict())
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"adam {index} {name}": value for name, value in moments.items()}
        return {name: value.cpu().numpy() for name, value in tensors.items()}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        tensors = {name: torch.tensor(value) for name, value in state.items()}
        self._both.load_state_dict({name: tensors[name] for name in self._both.state_dict()})
        moments = {
            index: {
                name: tensors[f"adam {index} {name}"] for name in ("step", "exp_avg", "exp_avg_sq")
            }
            for index, _ in enumerate(self._both.parameters())
        }
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})

    @torch.no_grad()
    def _rollout(self, spread: float) -> list[Tensor]:
        episodes, steps = self._episodes, []
        seen = episodes.progress.observation()
        for _ in range(ROLLOUT_ACTIONS):
            hint, mean = episodes.progress.hint(), self._actor(self._tensor(seen)).cpu().numpy()
            action = mean + spread * self._random.standard_normal((len(seen), ACTION_SIZE))
            outcome = episodes.step(action)
            after, has_ended = (
                episodes.progress.observation(),
                outcome.terminated | outcome.timed_out,
            )
            steps.append(
                (seen, mean, action, hint, after, outcome.reward, outcome.terminated, has_ended)
            )
            self._returns += outcome.reward
            seen = after
            if len(ended := np.flatnonzero(has_ended)):
                self.ended_return += self._returns[ended].sum()
                self.endings.update(
                    "success" if outcome.succeeded[i] else FAULTS[outcome.fault[i]] or "out of time"
                    for i in ended
                )
                self._reset(ended)
                seen = episodes.progress.observation()
        *kept, afters, rewards, terminated, ends = map(self._tensor, zip(*steps, strict=True))
        values, next_values = (self._critic(each)[..., 0] for each in (kept[0], afters))
        advantages = rewards / _VALUE_SCALE + _DISCOUNT * (1 - terminated) * next_values - values
        for step in reversed(range(ROLLOUT_ACTIONS - 1)):
            advantages[step] += _DISCOUNT * _LAMBDA * (1 - ends[step]) * advantages[step + 1]
        return [each.flatten(0, 1) for each in (*kept, advantages, advantages + values)]

    def _reset(self, worlds: NDArray[np.int64]) -> None:
        self._returns[worlds] = 0
        self._episodes.reset(
            worlds, self._random.integers(len(self._episodes.scenes), size=len(worlds))
        )

    def _tensor(self, values: FloatArray | Any) -> Tensor:
        return torch.as_tensor(np.asarray(values, np.float32), device=self._device)


def _network(sizes: tuple[int, ...]) -> nn.Sequential:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, 0.01 if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(*[each for layer in layers for each in (layer, nn.ReLU())][:-1])
