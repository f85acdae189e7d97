import os
import stat

import pytest

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o077, 0o600)])
def test_weights_are_as_readable_as_any_other_file(umask, mode, tmp_path):
    from franka_vla_policy.learning.tensor_files import write_tensors

    path, earlier = tmp_path / "model.safetensors", os.umask(umask)
    try:
        write_tensors(path, {"weight": torch.ones(2)}, {})
    finally:
        os.umask(earlier)
    assert stat.S_IMODE(path.stat().st_mode) == mode
