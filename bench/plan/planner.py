"""Lay out the jobs of a run. Methods that start from the same pretraining share its job."""

import importlib.metadata
from collections.abc import Sequence
from itertools import product

from bench.fingerprint import digest, module_fingerprint, package_fingerprint
from bench.methods import EVERYTHING, METHODS, Step
from bench.plan.curriculum import Curriculum
from bench.plan.environment import describe_environment
from bench.plan.jobs import Cell, EvaluateJob, Job, Lesson, TrainJob
from bench.plan.plan import Environment, ModelFacts, Plan, Row
from bench.registry import MODELS
from bench.settings import Settings


def make_plan(settings: Settings, device: str = "auto") -> Plan:
    environment = describe_environment(device)
    rows, facts, jobs = [], {}, {}
    for name, model in settings.models.items():
        entrants = list(product(model.methods, range(settings.seeds)))
        if settings.dims in MODELS[name].dims:
            planner = ModelPlanner(Curriculum(settings, name), environment)
            rows += [planner.row(method, seed) for method, seed in entrants]
            facts[name] = planner.curriculum.facts()
            jobs.update(planner.jobs)
        else:
            why = f"{name} does not work in {settings.dims}D"
            rows += [Row(model=name, method=m, seed=s, not_applicable=why) for m, s in entrants]
            facts[name] = ModelFacts()
    return Plan(
        code_version=f"{importlib.metadata.version('operator-bench')}+{package_fingerprint()}",
        environment=environment,
        settings=settings,
        models=facts,
        rows=tuple(rows),
        jobs=jobs,
    )


class ModelPlanner:
    """Collects the jobs of one model."""

    def __init__(self, curriculum: Curriculum, environment: Environment) -> None:
        self.curriculum = curriculum
        self.settings, self.model = curriculum.settings, curriculum.model
        self.device = environment.device
        code = module_fingerprint("bench.training.jobs")
        self.environment = digest(environment.model_dump_json(), code)
        self.jobs: dict[str, Job] = {}

    def row(self, method_name: str, seed: int) -> Row:
        row = Row(model=self.model.name, method=method_name, seed=seed)
        method, settings = METHODS[method_name], self.settings
        if missing := [p for p in method.needs if p not in self.curriculum.anatomy.parameters]:
            reason = f"{self.model.name} has no {' or '.join(missing)}"
            return row.model_copy(update={"not_applicable": reason})
        if not self.curriculum.anatomy.trained_by_gradient and method_name not in (
            "scratch",
            "joint",
        ):
            reason = f"{self.model.name} is not trained by gradient, so it can only be fitted anew"
            return row.model_copy(update={"not_applicable": reason})

        first = settings.pretraining_tasks if method.new_task else settings.tasks
        alone = method.pretraining.stores == EVERYTHING
        learned: dict[str, TrainJob] = {}
        for group in [(task,) for task in first] if alone else [first]:
            learned |= dict.fromkeys(group, self.train(group, method.pretraining, seed))
        # Each task is predicted from the weights of this job and its parents.
        current = dict(learned)
        evaluations = {settings.stage_learned(first[-1]): self.evaluate(current)}

        if step := method.new_task:
            base = None if alone else learned[first[-1]]
            for stage, task in enumerate(settings.new_tasks, start=1):
                job = self.train((task,), step, seed, base, self._memory(step, list(learned)))
                learned[task] = current[task] = job
                if step.changes_shared_parts:
                    base, current = job, dict.fromkeys(current, job)
                evaluations[stage] = self.evaluate(current)
        trainings = {task: job.key for task, job in learned.items()}
        return row.model_copy(update={"trainings": trainings, "evaluations": evaluations})

    def train(
        self,
        tasks: Sequence[str],
        step: Step,
        seed: int,
        base: TrainJob | None = None,
        memory: tuple[Lesson, ...] = (),
    ) -> TrainJob:
        curriculum = self.curriculum
        adapting = base is not None and not step.fresh
        job = TrainJob(
            model=self.model,
            parents=(*base.parents, base.key) if base else (),
            device=self.device,
            environment=self.environment,
            lessons=tuple(curriculum.lesson(task) for task in tasks),
            memory=memory,
            step=step,
            template=self.settings.pretraining_tasks[-1] if adapting else None,
            optimisation=curriculum.optimisation(tasks=len(tasks), adapting=adapting),
            rank=curriculum.training.lora_rank if "low_rank" in step.trains else 0,
            ewc_strength=curriculum.training.ewc_strength if step.protection == "importance" else 0,
            seed=0 if MODELS[self.model.name].yardstick else seed,
        )
        self.jobs[job.key] = job
        return job

    def evaluate(self, current: dict[str, TrainJob]) -> str:
        latest = list(current)[-1]
        cells = []
        for name, task in self.curriculum.tasks.items():
            owner = name if name in current else latest
            source, data = current[owner], self.curriculum.held_out(name)
            needs = (*source.parents, source.key)
            cells.append(Cell(task=task, owner=owner, rank=source.rank, needs=needs, data=data))
        job = EvaluateJob(
            model=self.model,
            parents=tuple(dict.fromkeys(key for cell in cells for key in cell.needs)),
            device=self.device,
            environment=self.environment,
            cells=tuple(cells),
        )
        self.jobs[job.key] = job
        return job.key

    def _memory(self, step: Step, learned: list[str]) -> tuple[Lesson, ...]:
        training, stage = self.curriculum.training, self.settings.stage_learned
        if step.protection == "none":
            return ()
        if step.protection == "replay":
            tasks, samples = learned, training.replay_samples
        else:
            # The importances of the stages before the last are already among the weights.
            tasks = [task for task in learned if stage(task) == stage(learned[-1])]
            samples = training.ewc_samples
        return tuple(self.curriculum.lesson(task, at_most=samples) for task in tasks)
