"""The time, and how fast the machine is going at the moment."""

import time

import torch

REFERENCE_SECONDS = 0.02


def clock(device: str) -> float:
    """Return the time once the device has finished its work."""
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def reference_seconds(device: str, duration: float = REFERENCE_SECONDS) -> float:
    """Time a small network's step that no release may change. It draws no random numbers."""
    inputs = torch.linspace(-1, 1, 1024 * 32, device=device).view(-1, 32)
    weight = (inputs[:32] / 32).requires_grad_()

    def step() -> None:
        hidden = inputs
        for _ in range(4):
            hidden = hidden + torch.nn.functional.gelu(hidden @ weight)
        torch.autograd.grad(hidden.square().mean(), weight)

    step()
    start, steps = clock(device), 0
    while (seconds := clock(device) - start) < duration or not steps:
        step()
        steps += 1
    return seconds / steps
