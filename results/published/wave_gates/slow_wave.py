"""A second wave equation, so that the core has met waves before its gates try the paper's."""

import bench
from bench.datasets.equations.wave import Wave


@bench.register_dataset("slow_wave_1d")
def slow_wave() -> bench.Simulation:
    return bench.Simulation(equation=Wave(speed_squared=0.05))
