"""Seeds, each derived from the run's seed and a purpose, so that none depends on job order."""

import random
from typing import Any

import numpy as np
import torch

from bench.fingerprint import digest


def derive_seed(seed: int, *purpose: str) -> int:
    return int(digest(str(seed), *purpose), 16)


def seed_everything(seed: int) -> None:
    """A user's model may draw from any of the three global generators."""
    torch.manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)


def random_state(device: str) -> dict[str, Any]:
    """Return the state of every global generator, as tensors and plain values."""
    kind, words, *rest = np.random.get_state()
    return {
        "torch": torch.get_rng_state(),
        "cuda": [torch.cuda.get_rng_state()] if device == "cuda" else [],
        "numpy": (kind, np.asarray(words).tolist(), *rest),
        "python": random.getstate(),
    }


def restore_random_state(state: dict[str, Any]) -> None:
    torch.set_rng_state(state["torch"])
    for own in state["cuda"]:
        torch.cuda.set_rng_state(own)
    np.random.set_state(state["numpy"])
    random.setstate(state["python"])
