"""Any other arrays. The user names them and their axes, and nothing is guessed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.datasets.errors import BadInput
from bench.datasets.readers.arrays import Array
from bench.datasets.readers.containers import Container
from bench.datasets.readers.recording import SPACE, Recording, Variable

WORDS = {"sample": "n", "batch": "n", "b": "n", "time": "t", "frame": "t", "channel": "c"}
WORDS |= {"depth": "d", "height": "h", "width": "w"}
# The likely readings of an array, by its number of axes.
READINGS = {
    2: ["nx"],
    3: ["ntx", "nxt", "nxy"],
    4: ["ntxy", "nxyt", "ntcx", "ntxc", "ncxy"],
    5: ["ntcxy", "ntxyc", "ntxyz"],
    6: ["ntcxyz", "ntxyzc"],
}
LISTED = 12


class Ambiguous(BadInput):
    """The file is sound, but does not say what its arrays mean."""


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What a user says about a file. A key may give its own axes, as in `a:nxy`."""

    keys: Sequence[str] = ()
    input_keys: Sequence[str] = ()
    axes: str | None = None
    periodic: bool | None = None

    @property
    def name_arrays(self) -> bool:
        return bool(self.keys or self.input_keys or self.axes)


def read(container: Container, hints: Hints) -> Recording:
    arrays = container.numbers()
    if not arrays:
        raise BadInput("holds no arrays of numbers")
    inputs = [_parse(key, arrays) for key in hints.input_keys]
    fields = [_parse(key, arrays) for key in hints.keys] or [_only_field(arrays, inputs, hints)]
    if len(names := [name for name, _ in fields + inputs]) > len(set(names)):
        raise BadInput(f"{max(names, key=names.count)} is named twice")
    variables = []
    for name, own in fields:
        if not (axes := own or hints.axes):
            raise Ambiguous(f"{_listing({name: arrays[name]})}; {_ask_for_axes(arrays[name])}")
        variables.append(Variable(name, arrays[name], _letters(axes)))
    constants = [_constant(name, arrays[name], own, variables[0].axes) for name, own in inputs]
    if len({"t" in variable.axes for variable in variables}) > 1:
        raise BadInput("only some keys have a time axis; give the others with --input-key")
    if len({frozenset(v.axes) & set(SPACE) for v in variables + constants}) > 1:
        raise BadInput("its arrays are given different axes of space")
    return Recording(layout=f"plain {container.kind}", fields=variables, constants=constants)


def _parse(key: str, arrays: Mapping[str, Array]) -> tuple[str, str | None]:
    name, _, axes = (key, "", "") if key in arrays or ":" not in key else key.rpartition(":")
    if (name := name.removeprefix("/")) not in arrays:
        raise BadInput(f"has no array {name!r}; it {_listing(arrays)}")
    return name, axes or None


def _only_field(
    arrays: Mapping[str, Array], inputs: list[tuple[str, str | None]], hints: Hints
) -> tuple[str, None]:
    others = {name: array for name, array in arrays.items() if name not in dict(inputs)}
    fields = [name for name, array in others.items() if sum(n > 1 for n in array.shape) > 1]
    if len(fields) == 1:
        return fields[0], None
    example = max(fields or arrays, key=lambda name: len(arrays[name].shape))
    axes = "" if hints.axes else f", and {_ask_for_axes(arrays[example])}"
    raise Ambiguous(
        f"{_listing(arrays)}; name what to predict, as in --key {example} (and any inputs that do "
        f"not change in time with --input-key){axes}"
    )


def _constant(name: str, array: Array, own: str | None, field_axes: str) -> Variable:
    axes = _letters(own) if own else field_axes.replace("t", "")
    if "t" in axes:
        raise BadInput(f"the input {name} cannot have a time axis")
    if len(axes) != len(array.shape) and not own:
        raise Ambiguous(f"{_listing({name: array})}; give its axes too: --input-key {name}:AXES")
    return Variable(name, array, axes)


def _letters(axes: str) -> str:
    """Read `ntx`, `N,T,H,W` or `(sample, time, x)`."""
    words = re.findall(r"\w+", axes.lower())
    parts = words if len(words) != 1 else words[0]
    letters = "".join(WORDS.get(part.removesuffix("s") or part, part) for part in parts)
    if pictured := "".join(letter for letter in "dhw" if letter in letters):
        letters = letters.translate(str.maketrans(pictured, SPACE[: len(pictured)]))
    space = "".join(sorted(letter for letter in letters if letter not in "ntc"))
    if space not in ("x", "xy", "xyz") or letters.count("t") > 1 or len(letters) != len(parts):
        raise BadInput(
            f"the axes {axes!r} should be n (sample), t (time), c (channel) and x, xy or xyz, "
            "in the array's order, as in ntxy"
        )
    return letters


def _ask_for_axes(array: Array) -> str:
    options = " or ".join(f"--axes {axes}" for axes in READINGS.get(len(array.shape), ["AXES"]))
    return f"add {options} (n is the sample, t time, c the channel and x, y, z space; any order)"


def _listing(arrays: Mapping[str, Array]) -> str:
    listed = [f"{name} {array.shape}" for name, array in arrays.items()]
    more = f" and {len(listed) - LISTED} more" * (len(listed) > LISTED)
    return f"holds {', '.join(listed[:LISTED])}{more}"
