"""Where a network runs."""

import platform

import torch


def prepared_device() -> str:
    """Return `cuda` if there is a GPU and otherwise `cpu`, having set PyTorch up for it."""
    # On Arm, oneDNN has only a reference implementation of a convolution's gradient.
    torch.backends.mkldnn.enabled = platform.machine() != "aarch64"  # type: ignore[assignment]
    if not torch.cuda.is_available():
        return "cpu"
    torch.set_float32_matmul_precision("high")
    return "cuda"
