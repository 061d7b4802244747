"""What a model is told about the data."""

from dataclasses import dataclass


class UnsupportedGrid(ValueError):
    """A model cannot work on this grid. It could with the `smaller` settings, if any are given."""

    def __init__(self, message: str, **smaller: object) -> None:
        super().__init__(message)
        self.smaller = smaller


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
    steady: bool = False
    """The inputs are then other fields than the outputs. Otherwise they start with the outputs."""
    tasks: int = 1
    """How many labels there are, for a model whose `forward` takes `task`."""

    @property
    def dims(self) -> int:
        return len(self.grid)

    @property
    def channels(self) -> int:
        """How many fields there are in all: the outputs, and the inputs that never change."""
        return self.input_channels + self.steady * self.output_channels
