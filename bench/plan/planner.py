"""Lay out the jobs of a run. Methods that start from the same pretraining share its job."""

from collections.abc import Sequence
from itertools import product

from bench.errors import BadInput
from bench.fingerprint import code_version, digest, module_fingerprint
from bench.methods import ADAPTERS, EVERYTHING, METHODS, Step
from bench.plan.curriculum import Curriculum
from bench.plan.jobs import Cell, EvaluateJob, Job, Lesson, ModelSpec, SimilarityJob, TrainJob
from bench.plan.plan import Environment, Experiment, ModelFacts, Origin, Plan, Row
from bench.registry import MODELS
from bench.resolving.command import command_of
from bench.resolving.request import Request
from bench.settings import Settings


def make_plan(request: Request, environment: Environment) -> Plan:
    board = JobBoard(environment)
    experiments = tuple(_experiment(settings, board) for settings in request.resolve())
    if request.suite and not (request.models or request.methods or request.tasks or request.files):
        _refuse_impossible_rows(request.suite, experiments)
    origin = Origin(
        command=command_of(request), code_version=code_version(), environment=environment
    )
    return Plan(
        name=request.name,
        profile=request.profile,
        origins=(origin,),
        experiments=experiments,
        jobs=board.jobs,
    )


class JobBoard:
    """The jobs of a run, and where they are to run."""

    def __init__(self, environment: Environment) -> None:
        self.device, self.precision = environment.device, environment.precision
        code = module_fingerprint("bench.training.jobs")
        self.environment = digest(environment.model_dump_json(), code)
        self.jobs: dict[str, Job] = {}

    def add(self, job: Job) -> str:
        self.jobs[job.key] = job
        return job.key


def _experiment(settings: Settings, board: JobBoard) -> Experiment:
    rows, facts = [], {}
    for name, model in settings.models.items():
        entrants = list(product(model.methods, range(settings.seeds)))
        if why := _unsuited(model.base, settings):
            rows += [Row(model=name, method=m, seed=s, not_applicable=why) for m, s in entrants]
            facts[name] = ModelFacts()
            continue
        for trial, changed in enumerate(settings.trials(name)):
            planner = ModelPlanner(Curriculum(settings, changed), board)
            rows += [
                planner.row(Row(model=name, method=m, seed=s, trial=trial)) for m, s in entrants
            ]
            facts.setdefault(name, planner.curriculum.facts())
    similarity = board.add(_similarity(settings, board)) if settings.similarity else None
    return Experiment(settings=settings, models=facts, rows=tuple(rows), similarity=similarity)


def _refuse_impossible_rows(suite: str, experiments: Sequence[Experiment]) -> None:
    """Some rows may be n/a, but a suite that can train nothing is a mistake."""
    rows = [row for e in experiments for row in e.rows if not e.models[row.model].yardstick]
    if rows and all(row.not_applicable for row in rows):
        row = rows[0]
        raise BadInput(
            f"{suite}: compare.{row.model}: {row.method} cannot run: {row.not_applicable}"
        )


def _unsuited(model: str, settings: Settings) -> str:
    if settings.dims not in MODELS[model].dims:
        return f"{model} does not work in {settings.dims}D"
    steady = settings.data[settings.tasks[0]].problem.steady
    return f"{model} needs earlier frames" * (steady and MODELS[model].yardstick == "evolving")


def _similarity(settings: Settings, board: JobBoard) -> SimilarityJob:
    sets = [{spec.evaluation: spec for spec in settings.data[t].held_out} for t in settings.tasks]
    pairs = [(first["test"], second["test"]) for first, second in product(sets, sets)]
    code = module_fingerprint("bench.training.similarity")
    return SimilarityJob(
        model=ModelSpec(name="data", architecture={}, predicts_change=False, code=code),
        parents=(),
        device="cpu",
        environment=board.environment,
        pairs=(*pairs, *((own["test"], own["ood"]) for own in sets if "ood" in own)),
    )


class ModelPlanner:
    """Lays out the jobs of one model."""

    def __init__(self, curriculum: Curriculum, board: JobBoard) -> None:
        self.curriculum, self.board = curriculum, board
        self.settings, self.model = curriculum.settings, curriculum.model

    def row(self, row: Row) -> Row:
        if obstacle := self._obstacle(row.method):
            return row.model_copy(update={"not_applicable": f"{row.model} {obstacle}"})
        method, settings, seed = METHODS[row.method], self.settings, row.seed
        first = settings.pretraining_tasks if method.new_task else settings.tasks
        alone = method.pretraining.stores == EVERYTHING
        learned: dict[str, TrainJob] = {}
        for group in [(task,) for task in first] if alone else [first]:
            learned |= dict.fromkeys(group, self.train(group, method.pretraining, seed))
        # Each task is predicted from the weights of this job and its parents.
        current = dict(learned)
        evaluations = {settings.stage_learned(first[-1]): self.evaluate(current, seed)}

        if step := method.new_task:
            base = None if alone else learned[first[-1]]
            for stage, task in enumerate(settings.new_tasks, start=1):
                job = self.train((task,), step, seed, base, self._memory(step, list(learned)))
                learned[task] = current[task] = job
                if step.changes_shared_parts:
                    base, current = job, dict.fromkeys(current, job)
                evaluations[stage] = self.evaluate(current, seed)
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
            device=self.board.device,
            environment=self.board.environment,
            lessons=tuple(curriculum.lesson(task) for task in tasks),
            memory=memory,
            step=step,
            template=self.settings.pretraining_tasks[-1] if adapting else None,
            optimisation=curriculum.optimisation(
                self.board.precision, tasks=len(tasks), adapting=adapting
            ),
            rank=curriculum.training.lora_rank if "low_rank" in step.trains else 0,
            ewc_strength=curriculum.training.ewc_strength if step.protection == "importance" else 0,
            seed=0 if curriculum.entry.yardstick else seed,
        )
        self.board.add(job)
        return job

    def evaluate(self, current: dict[str, TrainJob], seed: int) -> str:
        """The further evaluations, and what figures need, wait until every task is learned."""
        curriculum, latest = self.curriculum, list(current)[-1]
        final = len(current) == len(curriculum.tasks) and not self.settings.variation
        cells = []
        for name, task in curriculum.tasks.items():
            owner = name if name in current else latest
            if curriculum.alike([name, owner]):
                source, sets = current[owner], self.settings.data[name].held_out
                cell = Cell(
                    task=task,
                    owner=owner,
                    rank=source.rank,
                    needs=(*source.parents, source.key),
                    data=sets if final else sets[:2],
                    illustrated=final and seed == 0 and not curriculum.entry.yardstick,
                )
                cells.append(cell)
        job = EvaluateJob(
            model=self.model,
            parents=tuple(dict.fromkeys(key for cell in cells for key in cell.needs)),
            device=self.board.device,
            environment=self.board.environment,
            cells=tuple(cells),
        )
        return self.board.add(job)

    def _obstacle(self, name: str) -> str:
        method, settings, curriculum = METHODS[name], self.settings, self.curriculum
        if missing := [part for part in method.needs if part not in curriculum.anatomy.parameters]:
            return f"has no {' or '.join(missing)}"
        if not curriculum.anatomy.trained_by_gradient and name not in ("scratch", "joint"):
            return "is not trained by gradient, so it can only be fitted anew"
        steps = [(method.pretraining, settings.pretraining_tasks)]
        for step, tasks in [*steps, (method.new_task or method.pretraining, settings.tasks)]:
            if step.stores == EVERYTHING and step.fresh:
                continue
            if not curriculum.alike(tasks) and not step.fits_any_shape:
                return "needs a lifting and projection for each task, as their shapes differ"
            if not curriculum.share_all_but(ADAPTERS, tasks):
                return "has a core that depends on the tasks' shapes, which differ"
        return ""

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
