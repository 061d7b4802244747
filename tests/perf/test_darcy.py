"""Darcy flow from neuraloperator's files: our FNO beside the library's, trained for as long."""

import time

import torch

import bench
from bench.metrics import relative_l2
from bench.models.layers.guest import neuralop
from tests.readers.test_real_files import FOLDER, pytestmark  # noqa: F401

TRAIN, *TESTS = (FOLDER / f"darcy_{name}.pt" for name in ("train_16", "test_16", "test_32"))


def pairs(path, **choice):
    data = bench.load_dataset(path, **choice)
    return torch.from_numpy(data.constants), torch.from_numpy(data.fields[:, 0])


def library_errors(seconds, loss, rate):
    """Its FNO, optimiser and losses, with a cosine schedule that ends when the time does."""
    torch.manual_seed(0)
    library, (inputs, targets) = neuralop(), pairs(TRAIN)
    mean, deviation = targets[:900].mean(), targets[:900].std()
    model = library.models.FNO(n_modes=(16, 16), in_channels=1, out_channels=1, hidden_channels=24)
    optimizer = library.training.AdamW(model.parameters(), lr=rate, weight_decay=1e-4)
    measure, start = getattr(library, loss)(d=2), time.perf_counter()
    while (done := (time.perf_counter() - start) / seconds) < 1:
        optimizer.param_groups[0]["lr"] = rate * torch.tensor(done * torch.pi / 2).cos().item() ** 2
        batch = torch.randint(900, (16,))
        optimizer.zero_grad()
        measure(model(inputs[batch]), (targets[batch] - mean) / deviation).backward()
        optimizer.step()
    with torch.no_grad():
        sets = [(inputs[900:], targets[900:]), *map(pairs, TESTS)]
        return [relative_l2(model(x) * deviation + mean, y).mean().item() for x, y in sets]


def test_against_neuraloperator(tmp_path, empty_cache):
    results = bench.run(data=TRAIN, test_data=TESTS, models="fno", jobs=1, out=tmp_path / "out")
    scores = results.metrics.set_index(["model", "metric", "evaluation"])["value"].sort_index()
    seconds = scores["fno", "train_seconds", "train"]
    print(f"\n{seconds:.0f} s each; validation, 16 x 16 and 32 x 32")
    for model in ("fno", "linear", "mean"):
        print(
            model,
            scores[model, "rel_l2"][["validation", "test", "darcy_test_32"]].round(4).tolist(),
        )
    for loss in ("LpLoss", "H1Loss"):
        for rate in (3e-3, 1e-2):
            print("library", loss, rate, [round(e, 4) for e in library_errors(seconds, loss, rate)])
    assert scores["fno", "rel_l2", "test"] < scores["mean", "rel_l2", "test"] / 2
