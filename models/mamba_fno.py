"""MambaFNO (Masliaev et al.): a selective scan between the lifting and the Fourier blocks."""

from dataclasses import replace
from typing import Literal

from einops import rearrange

from bench.models.fno import FNO
from bench.models.layers.pointwise import Frames, Lifting
from bench.models.layers.product import Linear
from bench.models.layers.scan import Mamba
from bench.models.problem import Problem
from bench.models.sizes import Depth, Gain, Width


class MambaFNO(FNO):
    """Each frame is lifted alone, so the scan has a time axis on which to be causal."""

    def __init__(
        self,
        problem: Problem,
        width: Width = 128,
        blocks: Depth = 4,
        modes: Width = 64,
        scan_width: Width = 32,
        state: Width = 32,
        scan: Literal["time", "space"] = "time",
        projection_width: Width = 128,
        coordinates: bool = True,
        spectral_gain: Gain = 0,
    ) -> None:
        super().__init__(
            problem, width, blocks, modes, projection_width, coordinates, spectral_gain
        )
        self.scan = scan
        self.lifting = Lifting(
            replace(problem, input_frames=1), scan_width, coordinates=coordinates
        )
        self.mamba = Mamba(scan_width, state=state)
        self.join_frames = Linear(problem.input_frames * scan_width, width)

    def forward(self, history: Frames) -> Frames:
        batch, _, _, *grid = history.shape
        lifted = self.lifting(history.flatten(0, 1)[:, None]).flatten(0, -3)
        layout = "time (point batch) d" if self.scan == "time" else "point (batch time) d"
        sizes = {"batch": batch, "point": len(lifted)}
        sequences = rearrange(lifted, f"point (batch time) d -> {layout}", **sizes).contiguous()
        scanned = sequences + self.mamba(sequences)
        joined = rearrange(scanned, f"{layout} -> point batch (time d)", **sizes)
        return self.operate(self.join_frames(joined).view(*grid, batch, -1))
