"""A small pretrained text encoder, which is never trained and is no part of a checkpoint."""

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, BertModel
from transformers.utils import logging

from franka_vla_core.errors import InputError

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH = 384
MAX_TOKENS = 64
_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
_WEIGHTS_SHA256 = "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"


def token_features(prompts: Sequence[str]) -> tuple[Tensor, Tensor]:
    """Return (prompts, tokens, `WIDTH`), and which of those tokens are only padding.

    A sentence's pooled embedding would not tell "the cube on the bowl" from its reverse.
    """
    each = [_encoded(prompt) for prompt in prompts]
    lengths = torch.tensor([len(tokens) for tokens in each])
    padded = pad_sequence(each, batch_first=True).float()
    return padded, torch.arange(padded.shape[1]) >= lengths[:, None]


@lru_cache(maxsize=20_000)
def _encoded(prompt: str) -> Tensor:
    """One at a time, so that no prompt's features depend on its neighbours in a batch."""
    tokenizer, model = load_text_encoder()
    tokens = tokenizer(
        prompt[: 20 * MAX_TOKENS], truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
    )
    with torch.no_grad():
        features: Tensor = model(**tokens).last_hidden_state[0].half()
    return features


@cache
def load_text_encoder() -> tuple[Any, Any]:
    """Return the tokenizer and the model, from the Hub's cache or else from the Hub."""
    folder = _folder()
    with (folder / "model.safetensors").open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != _WEIGHTS_SHA256:
            raise InputError(
                f"The weights of {REPOSITORY} are not those that policies here are trained with, "
                f"so prompts would mean something else. Delete {folder.parents[1]}, and try again."
            )
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    with torch.random.fork_rng(devices=[]):
        model: Any = BertModel.from_pretrained(folder, add_pooling_layer=False)
    return AutoTokenizer.from_pretrained(folder), model.eval()


def _folder() -> Path:
    problem: object = "some of its files are missing"
    for is_offline in (True, False):
        try:
            folder = Path(
                snapshot_download(
                    REPOSITORY, allow_patterns=list(_FILES), local_files_only=is_offline
                )
            )
        except (OSError, HfHubHTTPError) as error:
            problem = error
            continue
        if all((folder / name).is_file() for name in _FILES):
            return folder
    raise InputError(
        f"This policy reads prompts through {REPOSITORY} (91 MB), which cannot be downloaded: "
        f"{' '.join(str(problem).split()):.160}. Connect once, or copy ~/.cache/huggingface from "
        "a computer that has it."
    )
