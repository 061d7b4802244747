"""How much memory a training step keeps for its backward pass."""

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef

from bench.plan.jobs import Task, TrainJob
from bench.training.predictor import Predictor, sample_shape


def activation_bytes(job: TrainJob) -> int:
    """Scale up from one call on one sample and on two, and keep nothing while doing so."""
    assert job.optimisation
    samples = min(job.optimisation.batch_size, max(each.train.samples for each in job.lessons))
    batches = 2 if job.step.protection == "replay" else 1
    tasks = {each.task.problem: each.task for each in job.lessons}.values()
    return batches * samples * max(task.calls * _of_one_sample(job, task) for task in tasks)


def _of_one_sample(job: TrainJob, task: Task) -> int:
    predictor = Predictor(job.model, task, job.rank)

    def kept(samples: int) -> int:
        sizes = {}

        def note(tensor: Tensor) -> None:
            sizes[StorageWeakRef(tensor.untyped_storage())] = tensor.untyped_storage().nbytes()

        history, _ = predictor.split(torch.randn(samples, *sample_shape(task.problem)))
        with torch.autograd.graph.saved_tensors_hooks(note, lambda nothing: nothing):
            predictor(history, task.problem.output_frames)
        return sum(sizes.values())

    return kept(2) - kept(1)
