"""ACT behind a small network that finds, from the prompt, where the gripper is to act.

Each picture becomes a grid of features, which knows nothing of the prompt. The prompt becomes a
query for where the gripper next closes, and one for where it lets go. Each query's best cell is
followed along its ray to a point in the frame of the hand, and of any mobile base. ACT gets those
points, and what the cameras show there.
"""

from typing import Any

import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import ACTConfig, get_policy_class
from lerobot.utils.constants import OBS_ENV_STATE
from torch import Tensor, nn
from torch.nn import functional

from franka_vla_data.info import ACTION, STATE
from franka_vla_policy.learning.grounding.jitter import jittered, moved_pixels, relit
from franka_vla_policy.learning.grounding.text_encoder import WIDTH
from franka_vla_policy.learning.grounding.views import Views
from franka_vla_policy.learning.grounding.wordings import takes_sides
from franka_vla_policy.learning.small_backbone import convolution

WORDS, PADDING, CAMERA_POSES, MOVER_POSES = "words", "padding", "camera poses", "mover poses"
TRUE_PIXELS, TRUE_HEIGHTS = "true pixels", "true heights"
"""For training: of the two points, and then of each thing that `NAME_WORDS` asks for."""
NAME_WORDS, NAME_PADDING = "name words", "name padding"

_CELL = 8
_FEATURES, _TEXT, _OVERVIEW, _SUMMARY = 64, 96, 10, 256
_POINTS = 2
_FINE_M, _HEIGHT_M = 0.02, 0.1
_RAY_M = (0.02, 1.5)
_EDGE_CELLS = 1.5
"""A point this far outside a picture counts as on its edge. The fingertips often are."""
_WORD_NOISE, _TOLD_SHARE, _FINDING_WEIGHT = 0.3, 0.5, 0.3


class GroundedAct(nn.Module):
    """It has the two methods of lerobot's policies that training and serving call."""

    def __init__(self, config: Any, views: Views) -> None:
        super().__init__()
        self.config, self._image_keys = config, list(config.image_features)
        _, height, width = config.image_features[self._image_keys[0]].shape
        cameras, states = len(self._image_keys), config.robot_state_feature.shape[0]
        self.register_buffer("rays", torch.tensor(views.lenses).inverse().float(), persistent=False)
        # A fixed camera's whole picture would mostly help to learn the scenes by heart.
        self._overviews = [
            i for i in range(cameras) if views.is_on_the_arm[i] or not any(views.is_on_the_arm)
        ]
        self.near = nn.Sequential(
            convolution(3, 32, 4, 4), convolution(32, 48, 3, 2), convolution(48, 48, 3, 1)
        )
        self.place_embedding = nn.Parameter(
            0.1 * torch.randn(cameras, 48, height // _CELL, width // _CELL)
        )
        self.far = nn.Sequential(convolution(48, 80, 3, 2), convolution(80, 80, 3, 1))
        self.context, self.mixing = nn.Conv2d(80, 48, 1), convolution(48, 96, 1, 1)
        self.features, self.overview = nn.Conv2d(96, _FEATURES, 1), nn.Conv2d(80, _OVERVIEW, 1)
        self.reader = _PromptReader()
        self.unseen = nn.Linear(_FEATURES + 80, 1)
        seen = cameras * _FEATURES
        self.height = nn.Sequential(nn.Linear(seen + _FEATURES, 64), nn.GELU(), nn.Linear(64, 1))
        overview = len(self._overviews) * _OVERVIEW * (height // 16) * (width // 16)
        self.appearance = nn.Sequential(
            nn.Linear(_POINTS * seen + overview, 128), nn.LayerNorm(128), nn.GELU()
        )
        places = _POINTS * cameras * (6 * views.mover_count + 1)
        self.summary = nn.Sequential(
            nn.Linear(128 + _FEATURES + states + places, _SUMMARY), nn.GELU(),
            nn.Linear(_SUMMARY, _SUMMARY), nn.GELU(),
        )  # fmt: skip
        inputs = {
            STATE: config.robot_state_feature,
            OBS_ENV_STATE: PolicyFeature(FeatureType.ENV, (_SUMMARY,)),
        }
        self.act: Any = get_policy_class("act")(
            ACTConfig(
                input_features=inputs,
                output_features=config.output_features,
                chunk_size=config.chunk_size,
                n_action_steps=config.chunk_size,
                dim_model=128,
                n_heads=4,
                dim_feedforward=192,
                n_encoder_layers=1,
                pre_norm=True,
                use_vae=False,
                dropout=0.0,
                device="cpu",
                push_to_hub=False,
            )
        )
        for parameter in self.act.model.action_head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, batch: dict[str, Any]) -> tuple[Tensor, dict[str, float]]:
        summary, finding_loss = self._understood(batch)
        told = {key: batch[key] for key in (STATE, ACTION, "action_is_pad")}
        loss, parts = self.act(told | {OBS_ENV_STATE: summary})
        return loss + _FINDING_WEIGHT * finding_loss, parts | {
            "finding": float(finding_loss.detach())
        }

    @torch.no_grad()
    def predict_action_chunk(self, batch: dict[str, Any]) -> Tensor:
        inputs = {STATE: batch[STATE], OBS_ENV_STATE: self._understood(batch)[0]}
        actions: Tensor = self.act.predict_action_chunk(inputs)
        return actions

    def _understood(self, batch: dict[str, Any]) -> tuple[Tensor, Tensor]:
        """Return what ACT is told, and the loss of any side targets."""
        pictures, to_true = self._pictures(batch)
        grid, far = self._seen(pictures)
        count, cameras, _, rows, columns = grid.shape
        read = self.reader(batch[WORDS], batch[PADDING])
        queries = read[:, :_POINTS]
        if TRUE_PIXELS in batch:
            named = self.reader(batch[NAME_WORDS], batch[NAME_PADDING])[:, 0]
            queries = torch.cat([queries, named.view(count, -1, _FEATURES)], dim=1)
        # The axes are now (frames, cameras, queries, cells), and a last cell means "not in view".
        scores = queries[:, None] @ grid.flatten(3) / _FEATURES**0.5
        whole = far.mean(dim=(3, 4))[:, :, None].expand(-1, -1, queries.shape[1], -1)
        unseen = self.unseen(
            torch.cat([queries[:, None].expand(-1, cameras, -1, -1), whole], dim=3)
        )
        log_odds = torch.cat([scores, unseen + 3], dim=3).log_softmax(dim=3)
        cells = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1).to(grid)
        odds, loss = log_odds[:, :, :_POINTS, :-1].detach().exp(), grid.new_zeros(())
        best = odds.argmax(dim=3)
        confidence = (odds * _around(cells, best)).sum(dim=3, keepdim=True)
        if TRUE_PIXELS in batch:
            truth = _true_odds(moved_pixels(batch[TRUE_PIXELS], to_true.inverse()), cells)
            is_known = batch[TRUE_HEIGHTS].isfinite()
            errors = (truth.xlogy(truth) - truth * log_odds).sum(dim=3).mean(dim=1)
            loss = (errors * is_known).sum() / is_known.sum().clamp(min=1)
            if self.training:  # Or ACT would learn to distrust a finder that is still learning.
                truth, is_told = (
                    truth[:, :, :_POINTS],
                    torch.rand(count, 1, 1).to(grid) < _TOLD_SHARE,
                )
                is_told = is_told & is_known[:, None, :_POINTS] & (truth[..., -1] == 0)
                best = torch.where(is_told, truth[..., :-1].argmax(dim=3), best)
        near = (
            scores[:, :, :_POINTS]
            .detach()
            .masked_fill(~_around(cells, best), -torch.inf)
            .softmax(dim=3)
        )
        found = near @ grid.flatten(3).transpose(2, 3) * confidence.sqrt()
        found = found.transpose(1, 2).flatten(2)
        heights_m = _HEIGHT_M * self.height(torch.cat([found, read[:, :_POINTS]], dim=2))[..., 0]
        if TRUE_PIXELS in batch:
            off_m = (heights_m - batch[TRUE_HEIGHTS][:, :_POINTS].nan_to_num()).abs()
            loss = loss + (off_m * is_known[:, :_POINTS]).mean() / _HEIGHT_M
        pixels = moved_pixels((near @ cells + 0.5) * _CELL - 0.5, to_true)
        offsets_m = self._from_movers(batch, pixels, heights_m.detach())
        places = torch.cat([torch.asinh(offsets_m / _FINE_M), 5 * offsets_m], dim=3)
        overview = self.overview(far[:, self._overviews].flatten(0, 1)).reshape(count, -1)
        inputs = (
            self.appearance(torch.cat([found.flatten(1), overview], dim=1)),
            torch.cat([places * (3 * confidence).clamp(max=1), 2 * confidence], dim=3).flatten(1),
            read[:, _POINTS],
            batch[STATE],
        )
        return self.summary(torch.cat(inputs, dim=1)), loss

    def _pictures(self, batch: dict[str, Any]) -> tuple[Tensor, Tensor]:
        """Return (frames, cameras, 3, height, width), and matrices back to the cameras' pixels."""
        pictures = [batch[key] for key in self._image_keys]
        to_true = torch.eye(3).to(pictures[0]).repeat(len(pictures[0]), len(pictures), 1, 1)
        if self.training:
            may_mirror = torch.tensor([not takes_sides(prompt) for prompt in batch["task"]])
            for camera in range(len(pictures)):
                if camera not in self._overviews:
                    pictures[camera], to_true[:, camera] = jittered(pictures[camera], may_mirror)
                pictures[camera] = relit(pictures[camera])
        return torch.stack(pictures, dim=1), to_true

    def _seen(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Return features (frames, cameras, channels, rows, columns) of cells, and coarser ones."""
        both = pictures.shape[:2]
        near = self.near(pictures.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        near = (near.unflatten(0, both) + self.place_embedding).flatten(0, 1)
        far = self.far(near.contiguous(memory_format=torch.channels_last))
        context = functional.interpolate(self.context(far), scale_factor=2)
        return self.features(self.mixing(near + context)).unflatten(0, both), far.unflatten(0, both)

    def _from_movers(self, batch: dict[str, Any], pixels: Tensor, heights_m: Tensor) -> Tensor:
        """Return where each pixel's ray reaches its height, in the frame of each mover in turn."""
        cameras, movers = batch[CAMERA_POSES], batch[MOVER_POSES][:, None].unbind(dim=2)
        to_base = cameras[..., :3, :3] @ self.get_buffer("rays")
        rays = functional.pad(pixels, (0, 1), value=1.0) @ to_base.transpose(2, 3)
        eyes_m = cameras[:, :, None, :3, 3]
        depths_m = (eyes_m[..., 2] - heights_m[:, None]) / (-rays[..., 2]).clamp(min=0.01)
        points_m = eyes_m + depths_m.clamp(*_RAY_M)[..., None] * rays
        offsets_m = [(points_m - each[:, :, None, :3, 3]) @ each[..., :3, :3] for each in movers]
        return torch.cat(offsets_m, dim=3)


class _PromptReader(nn.Module):
    """From a prompt's tokens to the two queries, and to what the prompt asks for as a whole."""

    def __init__(self) -> None:
        super().__init__()
        self.narrowing = nn.Linear(WIDTH, _TEXT)
        self.question_embedding = nn.Parameter(torch.randn(1, _POINTS + 1, _TEXT))
        self.attention = nn.MultiheadAttention(_TEXT, 4, batch_first=True)
        self.answering = nn.Sequential(
            nn.LayerNorm(_TEXT), nn.Linear(_TEXT, 128), nn.GELU(), nn.Linear(128, _FEATURES)
        )

    def forward(self, words: Tensor, padding: Tensor) -> Tensor:
        words = functional.layer_norm(words, (WIDTH,))
        if self.training:
            words = words + _WORD_NOISE * torch.randn(words.shape[1:]).to(words)
        words, questions = self.narrowing(words), self.question_embedding.expand(len(words), -1, -1)
        heard = self.attention(questions, words, words, padding, need_weights=False)[0]
        answers: Tensor = self.answering(heard + 0.3 * questions)
        return answers


def _around(cells: Tensor, chosen: Tensor) -> Tensor:
    return (cells - cells[chosen][..., None, :]).abs().amax(dim=-1) <= 1


def _true_odds(pixels: Tensor, cells: Tensor) -> Tensor:
    """Share each point among its four cells, so that their mean is where it is."""
    places, last = (pixels + 0.5) / _CELL - 0.5, cells[-1]
    inside = places.clamp(0 * last, last)
    is_seen = ((places - inside).abs() <= _EDGE_CELLS).all(dim=-1, keepdim=True)
    shares = (1 - (inside[..., None, :] - cells).abs()).clamp(min=0).prod(dim=-1)
    return torch.cat([shares * is_seen, ~is_seen], dim=-1)
