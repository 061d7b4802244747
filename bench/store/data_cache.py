"""Generated data, solved once and then read from the cache."""

from pathlib import Path

from filelock import FileLock

from bench.datasets.dataset import Dataset
from bench.plan.jobs import DataSpec
from bench.registry import DATASETS
from bench.store.files import cache_folder, replacing


def data_path(spec: DataSpec) -> Path:
    return cache_folder() / "data" / f"{spec.key}.h5"


def cached_dataset(spec: DataSpec) -> Dataset:
    path = data_path(spec)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        try:
            return Dataset.read(path)
        except (OSError, KeyError):
            # Missing or damaged: either way it can be solved again.
            dataset = generate(spec)
            with replacing(path) as temporary:
                dataset.write(temporary)
            return dataset


def generate(spec: DataSpec) -> Dataset:
    dataset: Dataset = DATASETS[spec.name].load()().generate(**spec.model_dump(exclude={"code"}))
    return dataset
