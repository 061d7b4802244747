"""What `data inspect` tells of a data set."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from bench.datasets.collection import Collection, View
from bench.datasets.dataset import Dataset
from bench.datasets.readers.containers import open_container
from bench.datasets.readers.plain import Ambiguous
from bench.datasets.readers.recognition import open_recording
from bench.datasets.readers.recording import SPACE
from bench.datasets.splits import Files
from bench.errors import BadInput

# The ranges come from no more than this.
BYTES_READ = 2**27


def inspect(files: Files) -> dict[str, Any]:
    """Of arrays whose meaning is not known, return their shapes and what to add."""
    first = files.listing()["train"][0]
    try:
        sets = files.open()
    except Ambiguous as advice:
        with open_container(first) as container:
            arrays = [_array(name, array) for name, array in container.numbers().items()]
        return {"layout": "unknown", "arrays": arrays, "remarks": [str(advice)]}
    whole = sets["train"]
    metadata, part = whole.describe(View(frames=range(whole.frames))), _first_part(whole)
    with open_recording(first, files.hints) as recording:
        arrays = [_array(v.name, v.array) | {"axes": v.axes} for v in recording.variables]
        layout, parameters = recording.layout, dict(recording.parameters)
    values = [*np.moveaxis(part.fields, 2, 0), *np.moveaxis(part.constants, 1, 0)]
    names = metadata.channels + metadata.constant_channels
    return {
        "layout": layout,
        "source": metadata.source,
        "arrays": arrays,
        "samples": whole.samples,
        "held_out": {name: each.samples for name, each in sets.items() if name != "train"},
        "frames": whole.frames,
        "steady": metadata.steady,
        "times": _span(metadata.times),
        "grid": list(metadata.grid),
        "coordinates": {a: _span(c) for a, c in zip(SPACE, metadata.coordinates, strict=False)},
        "periodic": metadata.periodic,
        "channels": list(metadata.channels),
        "constant_channels": list(metadata.constant_channels),
        "parameters": parameters,
        "ranges": {n: [float(v.min()), float(v.max())] for n, v in zip(names, values, strict=True)},
        "ranges_from": f"the first {len(part.fields):,} samples, at {len(part.times)} time(s)",
        "remarks": [remark for each in sets.values() for remark in each.remarks],
    }


def as_text(facts: dict[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} {shown(item)}" for key, item in value.items())
        if isinstance(value, list):
            return f"[{', '.join(map(shown, value))}]"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    lines = []
    for key, value in facts.items():
        if key == "arrays":
            value = [
                f"{a['name']} {tuple(a['shape'])} {a['dtype']} {a.get('axes', '')}" for a in value
            ]
        elif key in ("ranges", "coordinates"):
            value = [f"{name}: {shown(item)}" for name, item in value.items()]
        elif key != "remarks":
            value = [shown(value)] if value not in ([], {}) else []
        labels = [key.replace("_", " "), *[""] * len(value)]
        lines += [f"{label:18}{text}".rstrip() for label, text in zip(labels, value, strict=False)]
    return "\n".join(lines)


def draw_sample(files: Files, sample: int, path: Path) -> None:
    from bench.reporting.figures.canvas import save
    from bench.reporting.figures.data_sample import sample_figure

    whole = files.open()["train"]
    if not 0 <= sample < whole.samples:
        raise BadInput(f"{whole.path}: has the samples 0 to {whole.samples - 1}, not {sample}")
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise BadInput(f"--draw takes a .png, .pdf or .svg file, not {path}")
    data = _first_part(whole.part(sample, sample + 1))
    save(lambda: sample_figure(data, f"Sample {sample} of {whole.path}"), [path])


def _first_part(whole: Collection) -> Dataset:
    size = whole.describe(View(frames=range(whole.frames))).sample_bytes
    view = View(frames=range(0, whole.frames, math.ceil(size / BYTES_READ)))
    return whole.part(0, max(1, BYTES_READ // size)).load(view)


def _array(name: str, array: Any) -> dict[str, Any]:
    return {"name": name, "shape": list(array.shape), "dtype": str(array.dtype)}


def _span(axis: np.ndarray) -> dict[str, Any]:
    steps = np.diff(axis)
    uniform = not len(steps) or bool(np.allclose(steps, steps.mean(), rtol=1e-2, atol=0))
    step = float(steps.mean()) if len(steps) else 0.0
    return {"from": float(axis[0]), "to": float(axis[-1]), "step": step, "uniform": uniform}
