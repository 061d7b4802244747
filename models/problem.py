"""What a model is told about the data."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The shapes of one model call.

    A model maps `(batch, input_frames, input_channels, *grid)` to
    `(batch, output_frames, output_channels, *grid)`.
    """

    grid: tuple[int, ...]
    input_frames: int
    output_frames: int
    input_channels: int = 1
    output_channels: int = 1
    periodic: bool = True
    tasks: int = 1
    """How many labels there are, for a model whose `forward` takes `task`."""

    @property
    def dims(self) -> int:
        return len(self.grid)
