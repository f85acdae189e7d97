import pytest

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("shape", [(32, 8, 3, 3), (96, 40)])
def test_a_step_follows_the_gradients_directions_with_even_sizes(shape):
    from franka_vla_policy.learning.muon import Muon

    torch.manual_seed(0)
    weights = torch.nn.Parameter(torch.zeros(shape))
    weights.grad = torch.randn(shape) * torch.linspace(1, 10, shape[-1])
    optimizer = Muon([weights])
    optimizer.param_groups[0]["lr"] = 1.0
    optimizer.step()

    left, _, right = torch.linalg.svd(weights.grad.flatten(1), full_matrices=False)
    along = (
        -left.T
        @ weights.detach().flatten(1)
        @ right.T
        / (0.2 * max(len(left), right.shape[1]) ** 0.5)
    )
    assert torch.allclose(along, along.diag().diag(), atol=1e-3)
    assert 0.6 < along.diag().min() < along.diag().max() < 1.25
