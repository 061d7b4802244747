"""How much a generated data set changes when its solver is made twice as fine."""

from dataclasses import replace

import numpy as np

from bench.datasets.catalogue import CATALOGUE

SETS = [(name, "test") for name in CATALOGUE]
SETS += [(name, "ood") for name, generator in CATALOGUE.items() if generator.out_of_distribution]


def tolerance(name):
    return 1e-3 if name.startswith(("navier_stokes", "gray_scott", "darcy")) else 1e-5


def changes(name, split, samples, threads=1):
    """Return each sample's relative change, at the papers' grid and frames."""
    usual = CATALOGUE[name]
    usual = usual.out_of_distribution if split == "ood" else usual
    doubled = [key for key in ("solver_points", "steps_per_frame") if hasattr(usual, key)]
    finer = replace(usual, **{key: 2 * getattr(usual, key) for key in doubled})
    frames, points = (30, 257) if usual.dims == 1 else (20, 64)
    choice = {"split": "test", "frames": frames, "points": points, "seed": 0}
    ours, better = (
        np.concatenate(
            [b.fields for b in g.blocks(name, samples=samples, threads=threads, **choice)]
        )
        for g in (usual, finer)
    )
    ours, better = (fields.reshape(samples, -1).astype(float) for fields in (ours, better))
    return np.linalg.norm(ours - better, axis=1) / np.linalg.norm(better, axis=1)
