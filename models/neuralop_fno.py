"""neuraloperator's own current FNO, with its defaults."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from bench.models.layers.fourier_block import check_modes
from bench.models.layers.guest import neuralop
from bench.models.layers.pointwise import Frames
from bench.models.layers.positions import coordinates_of
from bench.models.problem import Problem
from bench.models.sizes import Depth, Width


class NeuralopFNO(nn.Module):
    """`modes` counts as in our FNO: the library's `n_modes` counts both signs."""

    def __init__(
        self,
        problem: Problem,
        width: Width = 64,
        blocks: Depth = 4,
        modes: Width = 16,
        coordinates: bool = True,
    ) -> None:
        super().__init__()
        check_modes(problem.grid[::-1], modes)
        self.shape, self.coordinates = (problem.output_frames, problem.output_channels), coordinates
        # The library's parts are held singly: its model's own state holds more than tensors.
        library = neuralop().models.FNO(
            n_modes=(*[2 * modes] * (problem.dims - 1), max(1, 2 * modes - 2)),
            in_channels=problem.input_frames * problem.input_channels,
            out_channels=problem.output_frames * problem.output_channels,
            hidden_channels=width,
            n_layers=blocks,
            positional_embedding="grid" if coordinates else None,
            conv_module=_corrected_convolution(),
        )
        self.lifting, self.projection = library.lifting, library.projection
        self.blocks = library.fno_blocks

    def forward(self, history: Frames) -> Frames:
        image = history.flatten(1, 2)
        if self.coordinates:
            positions = coordinates_of(image.shape[2:], image).movedim(-1, 0)
            image = torch.cat([image, positions.expand(len(image), *positions.shape)], dim=1)
        image = self.lifting(image)
        for index in range(self.blocks.n_layers):
            image = self.blocks(image, index)
        frames: Frames = self.projection(image).unflatten(1, self.shape)
        return frames


@cache
def _corrected_convolution() -> type[nn.Module]:
    base: Any = neuralop().layers.spectral_convolution.SpectralConv

    class Convolution(base):  # type: ignore[misc]
        def forward(self, x: Tensor, output_shape: None = None) -> Tensor:
            """Version 2.0.0 moves every mode by one along an odd axis that is not the last."""
            # CUDA has no transform in bfloat16.
            x = x.to(torch.promote_types(x.dtype, torch.float32))
            axes = tuple(range(2, x.ndim))
            odd = any(points % 2 for points in x.shape[2:-1])
            result: Tensor = self._on_odd_grid(x, axes) if odd else super().forward(x)
            return result

        def _on_odd_grid(self, x: Tensor, axes: tuple[int, ...]) -> Tensor:
            weight = self.weight.to_tensor()
            spectrum = torch.fft.rfftn(x, dim=axes)
            modes = [torch.arange(n, device=x.device) - n // 2 for n in weight.shape[2:-1]]
            modes.append(torch.arange(weight.shape[-1], device=x.device))
            kept: Any = (..., *torch.meshgrid(*modes, indexing="ij"))
            mixed = torch.zeros_like(spectrum)
            mixed[kept] = torch.einsum("bi...,io...->bo...", spectrum[kept], weight)
            result: Tensor = torch.fft.irfftn(mixed, s=x.shape[2:]) + self.bias
            return result

    return Convolution
