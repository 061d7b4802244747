"""The wavelet neural operator (Tripura and Chakraborty, 2023)."""

from bench.models.layers.stack import OperatorStack
from bench.models.layers.wavelet_block import Mixing, WaveletBlock
from bench.models.layers.wavelets import Padding
from bench.models.problem import Problem
from bench.models.sizes import Depth, Gain, Level, Width


class WNO(OperatorStack):
    """m-PhOeNIX's block with one expert, no gate and GELU."""

    def __init__(
        self,
        problem: Problem,
        width: Width = 64,
        blocks: Depth = 4,
        wavelet: str | None = None,
        level: Level | None = None,
        projection_width: Width = 128,
        coordinates: bool = True,
        padding: Padding = "symmetric",
        mixing: Mixing = "coefficient",
        expert_gain: Gain = 0,
    ) -> None:
        wavelet = wavelet or ("db6", "near_sym_b/qshift_b")[problem.dims - 1]
        layers = [
            WaveletBlock(
                [wavelet],
                problem,
                width=width,
                level=level,
                padding=padding,
                mixing=mixing,
                gain=expert_gain,
            )
            for _ in range(blocks)
        ]
        super().__init__(
            problem, layers, width=width, projection_width=projection_width, coordinates=coordinates
        )
