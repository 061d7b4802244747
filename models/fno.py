"""The Fourier neural operator (Li et al., 2021), as first published."""

from bench.models.layers.fourier_block import FourierBlock
from bench.models.layers.stack import OperatorStack
from bench.models.problem import Problem
from bench.models.sizes import Depth, Gain, Width


class FNO(OperatorStack):
    def __init__(
        self,
        problem: Problem,
        width: Width = 64,
        blocks: Depth = 4,
        modes: Width = 16,
        projection_width: Width = 128,
        coordinates: bool = True,
        spectral_gain: Gain = 0,
    ) -> None:
        layers = [
            FourierBlock(problem.grid, width=width, modes=modes, gain=spectral_gain)
            for _ in range(blocks)
        ]
        super().__init__(
            problem, layers, width=width, projection_width=projection_width, coordinates=coordinates
        )
