"""Seeds, each derived from the run's seed and a purpose, so that none depends on job order."""

import random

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
