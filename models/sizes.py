"""The ranges of settings that models share. A value outside is refused before any work."""

from typing import Annotated

from pydantic import Field

Width = Annotated[int, Field(ge=1, le=4096)]
Depth = Annotated[int, Field(ge=1, le=64)]
Level = Annotated[int, Field(ge=1, le=12)]
Gain = Annotated[float, Field(ge=0, le=100)]
Harmonics = Annotated[int, Field(ge=0, le=256)]
