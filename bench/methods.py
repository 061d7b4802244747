"""Ways to learn tasks one after another. A method is data: which parts train, and which are kept.

A model names its parts by its attributes `lifting`, `projection` and `gates`; the rest is its
core. The runner adds three more: the scaling (statistics that normalise the data), low-rank changes
to the core, and the prompt of a model that takes example pairs, which every task has for itself.
"""

from dataclasses import dataclass
from typing import Literal, cast

Part = Literal["core", "gates", "lifting", "projection", "low_rank", "scaling", "prompt"]
Parts = tuple[Part, ...]

ADAPTERS: Parts = ("lifting", "projection")
WEIGHTS: Parts = ("core", "gates", *ADAPTERS)
EVERYTHING: Parts = (*WEIGHTS, "scaling")

PROMPT_SAMPLES = 10


@dataclass(frozen=True, kw_only=True)
class Step:
    """What one training changes."""

    trains: Parts = WEIGHTS
    stores: Parts = ()
    """Each task gets its own copy of these parts, and shares the others."""
    fresh: bool = False
    """The copies start from random weights, not from the last pretraining task's."""
    protection: Literal["none", "replay", "importance"] = "none"
    """How earlier tasks are defended while shared parts change."""

    @property
    def changes_shared_parts(self) -> bool:
        return not set(self.trains) <= set(self.stores)

    @property
    def fits_any_shape(self) -> bool:
        """Whether a task has for itself the parts that depend on its channels and frames."""
        return set(ADAPTERS) <= set(self.stores)


@dataclass(frozen=True)
class Method:
    description: str
    pretraining: Step
    new_task: Step | None
    """None if all tasks are learned at once."""
    needs: Parts = ()


def _own(*parts: Part, fresh: bool = False) -> Step:
    return Step(trains=parts, stores=(*parts, "scaling"), fresh=fresh)


METHODS = {
    "gates": Method(
        "Train and store the gates for each new task", Step(), _own("gates"), needs=("gates",)
    ),
    "adapters": Method(
        "Train and store a lifting and projection for each task, around a pretrained core",
        Step(stores=(*ADAPTERS, "scaling")),
        _own(*ADAPTERS),
        needs=ADAPTERS,
    ),
    "gates+adapters": Method(
        "Train and store the gates, lifting and projection for each new task",
        Step(),
        _own("gates", *ADAPTERS),
        needs=("gates", *ADAPTERS),
    ),
    **{
        f"gates+{part}": Method(
            f"Ablation: train and store the gates and the {part} for each new task",
            Step(),
            _own("gates", part),
            needs=("gates", part),
        )
        for part in ADAPTERS
    },
    "finetune": Method("Go on training the whole model on each new task", Step(), Step()),
    "replay": Method(
        "Fine-tune, mixing in a few stored samples of earlier tasks",
        Step(),
        Step(protection="replay"),
    ),
    "ewc": Method(
        "Fine-tune, holding back the weights that mattered to earlier tasks",
        Step(),
        Step(protection="importance"),
    ),
    "lora": Method(
        "Adapters, and low-rank changes to the core, stored for each new task",
        Step(stores=(*ADAPTERS, "scaling")),
        _own(*ADAPTERS, "low_rank"),
        needs=(*ADAPTERS, "core"),
    ),
    "adapters+core": Method(
        "Pretrain with adapters, then fine-tune a copy of the whole model for each new task",
        Step(stores=(*ADAPTERS, "scaling")),
        _own(*WEIGHTS),
        needs=ADAPTERS,
    ),
    "scratch": Method(
        "Train a separate model for each task",
        _own(*WEIGHTS, fresh=True),
        _own(*WEIGHTS, fresh=True),
    ),
    "joint": Method("Upper bound: train one model on all tasks at once", Step(), None),
    "random_core": Method(
        "Control: adapters around a core that is never trained",
        _own(*ADAPTERS, fresh=True),
        _own(*ADAPTERS, fresh=True),
        needs=ADAPTERS,
    ),
}


def part_of(name: str) -> Part:
    """Return the part to which a predictor's tensor belongs, given its dotted name."""
    holder, _, rest = name.partition(".")
    if holder != "model":
        return cast(Part, holder)
    return next((part for part in WEIGHTS if part == rest.partition(".")[0]), "core")
