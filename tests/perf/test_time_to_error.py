"""Training time to an error: our FNO and recipe against neuraloperator's FNO and Trainer.

Both get the same samples, width, modes and batch, and the better of two learning rates. The goal is
the library's validation error after some epochs. Ours are added until it is reached.
"""

import contextlib
import io

import pytest
import torch
from torch.utils.data import DataLoader

import bench
from bench.metrics import relative_l2
from bench.models.layers.guest import neuralop
from tests.helpers import errors, run_here
from tests.perf.steps import seconds_of

RATES = (3e-3, 1e-2)
OUR_EPOCHS = (1, 2, 3, 4, 6, 9, 13, 19, 28)
# The quick profile's width and modes; the library counts both signs.
SIZES = {"burgers_1d": (32, (48,)), "navier_stokes_2d": (24, (16, 16))}


def library_trial(task, rate, epochs):
    """Its losses, optimiser, cosine schedule and normaliser, as in its own examples."""
    torch.manual_seed(0)
    library, (width, modes) = neuralop(), SIZES[task]
    train, validation = (
        torch.from_numpy(bench.load_dataset(task, split=split).fields[:, :, 0])
        for split in ("train", "validation")
    )
    mean, deviation = train.mean(), train.std()
    pairs = [{"x": u[:10], "y": u[10:]} for u in (train - mean) / deviation]
    model = library.models.FNO(modes, 10, train.shape[1] - 10, width)
    optimizer = library.training.AdamW(model.parameters(), lr=rate, weight_decay=1e-4)
    trainer = library.Trainer(model=model, n_epochs=epochs, device="cpu")
    with contextlib.redirect_stdout(io.StringIO()):
        seconds = seconds_of(
            lambda: trainer.train(
                DataLoader(pairs, batch_size=10, shuffle=True),
                {},
                optimizer,
                torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs),
                training_loss=library.LpLoss(d=len(modes) + 1),
            )
        )
    with torch.no_grad():
        forecast = model.eval()((validation[:, :10] - mean) / deviation) * deviation + mean
    return relative_l2(forecast, validation[:, 10:]).mean().item(), seconds


def our_trial(task, rate, epochs, folder):
    settings = {"training.learning_rate": rate, "training.epochs": epochs}
    results = run_here(
        folder, settings, profile="quick", models="fno", methods="scratch", tasks=task
    )
    seconds = results.metrics.query("model == 'fno' and metric == 'train_seconds'")["value"].item()
    return errors(results, "fno", "scratch", "validation")[task][0], seconds


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("task", SIZES)
def test_time_to_the_librarys_error(task, tmp_path):
    torch.set_flush_denormal(True)
    for epochs in (10, 40):
        goal, slow = min(library_trial(task, rate, epochs) for rate in RATES)
        for own in OUR_EPOCHS:
            error, fast = min(our_trial(task, rate, own, tmp_path) for rate in RATES)
            if error <= goal:
                break
        print(
            f"\n{task}: the library has {goal:.2%} after {epochs} epochs and {slow:.1f} s; we have "
            f"{error:.2%} after {own} and {fast:.1f} s: {slow / fast:.1f}x"
        )
