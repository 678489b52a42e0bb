"""Training a small network."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.core.progress import progress


def fit[M: nn.Module](
    network: M, loss: Callable[[Tensor], Tensor], count: int, steps: int, size: int, rate: float
) -> M:
    """Lower the `loss` of batches of `size` rows, out of `count`, and return the network frozen.

    It draws from torch's global generator, so call it under `isolated`.
    """
    weights = [each for each in network.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(weights, rate, fused=True)
    network.train()
    with progress("training", steps, "step") as bar:
        for step in range(steps):
            warm = min((step + 1) / (0.1 * steps), 1)
            optimiser.param_groups[0]["lr"] = rate * warm * (1 - step / steps)
            optimiser.zero_grad()
            loss(torch.randperm(count)[:size]).backward()
            optimiser.step()
            bar.update()
    finite = all(each.isfinite().all() for each in weights)
    require(finite, f"The training diverged at rate={rate:g}. Lower it.")
    return network.requires_grad_(False).eval()
