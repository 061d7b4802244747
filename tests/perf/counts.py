"""What a call costs, in quantities that no other process can change."""

import warnings
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from bench.models.layers import product


class Tally(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = {"calls": 0, "operations": 0, "bytes": 0}

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        given, made = (
            [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]
            for tree in ((args, kwargs), result)
        )
        held = {tensor.untyped_storage().data_ptr() for tensor in given}
        self.counts["calls"] += 1
        self.counts["bytes"] += sum(
            tensor.untyped_storage().nbytes()
            for tensor in made
            if tensor.untyped_storage().data_ptr() not in held
        )
        if not operator.is_view:
            self.counts["operations"] += _operations(operator, args, kwargs, result, given + made)
        return result


def counts_of(call):
    """Count torch's operator calls, their arithmetic and the bytes that they allocate."""
    # Every processor then takes the same route.
    with (
        mock.patch.object(product, "LARGE", float("inf")),
        warnings.catch_warnings(),
        Tally() as tally,
    ):
        warnings.simplefilter("ignore")
        call()
    return tally.counts


def _operations(operator, args, kwargs, result, tensors):
    """Products have torch's own formulas. Anything else counts one for each element."""
    name = operator.overloadpacket.__name__
    if formula := flop_registry.get(getattr(torch.ops.aten, name.rstrip("_"), None)):
        return formula(*args, **(kwargs or {}), out_val=result)
    return max((tensor.numel() for tensor in tensors), default=0)
