"""CUDA graphs. A small model's step is mostly kernel launches, which a graph replays at once."""

import gc
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

Loss = Callable[[Tensor], Tensor]

# Each graph keeps its activations for good. A step that needs more is not bound by launches.
MOST_MEMORY_SHARE = 0.04


def graph_of(loss: nn.Module, batches: Sequence[Tensor]) -> Loss | None:
    """Return the loss as a graph, if it can be one and gives the same gradients on other data."""
    example, *others = batches
    try:
        graph = _capture(loss, example)
    except RuntimeError:
        return None
    weights = [weight for weight in loss.parameters() if weight.requires_grad]

    def gradient(function: Loss, batch: Tensor) -> Tensor:
        torch.manual_seed(0)
        parts = torch.autograd.grad(function(batch), weights, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    for batch in others:
        plain = gradient(loss, batch)
        if not (gradient(graph, batch) - plain).norm() <= 1e-4 * plain.norm():
            return None
    return graph


def _capture(loss: nn.Module, example: Tensor) -> Loss:
    # An earlier job's graphs must not be freed in the middle of this capture.
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    # Waiting for the host would break a capture half-way, so it is looked for beforehand.
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        loss(example).backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    if (
        torch.cuda.max_memory_allocated() - before
        > MOST_MEMORY_SHARE * torch.cuda.mem_get_info()[1]
    ):
        raise RuntimeError("too large to gain from a graph")
    # A graph is recorded on a stream of its own, and its gradients are summed there by design.
    torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)
    # The library replaces the module's `forward`, so it gets one of its own.
    graph: Any = torch.cuda.make_graphed_callables(
        nn.Sequential(loss), (example.clone(),), allow_unused_input=True
    )
    return graph  # type: ignore[no-any-return]
