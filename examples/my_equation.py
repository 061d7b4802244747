"""An equation for `--plugin`. docs/your-own-model.md walks through it."""

from dataclasses import dataclass

from torch import Tensor

import bench


@dataclass(frozen=True)
class KortewegDeVries(bench.NonlinearEquation):
    """u_t + u u_x + dispersion * u_xxx = 0."""

    dispersion: float = 1e-4

    def linear(self, grid: bench.SpectralGrid) -> Tensor:
        return -self.dispersion * grid.derivative * grid.laplacian

    def nonlinear(self, state: Tensor, grid: bench.SpectralGrid) -> Tensor:
        return -0.5 * grid.derivative * grid.to_spectrum(grid.to_field(state) ** 2)


@bench.register_dataset("kdv_1d")
def kdv() -> bench.Simulation:
    """Korteweg-de Vries, from smooth random fields."""
    return bench.Simulation(
        equation=KortewegDeVries(),
        initial=bench.GaussianField(sigma=0.1, length_scale=0.2),
        solver_points=128,
        steps_per_frame=20,
    )
