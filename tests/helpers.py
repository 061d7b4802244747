import time

from bench.execution.attempt import _outcome
from bench.plan.environment import describe_environment
from bench.plan.planner import make_plan
from bench.resolving.request import Request
from bench.results import Results
from bench.store.job_store import JobStore


def plan_of(settings=None, device="cpu", **request):
    request = {"suite": "sequential_1d", "profile": "smoke"} | request
    request = Request(overrides=settings or {}, **request)
    return make_plan(request, describe_environment(device, request.precision))


def run_here(folder, settings=None, **request):
    """Carry out a plan in this process, with no workers and no report."""
    plan, store, records = plan_of(settings, **request), JobStore(folder), {}
    for key, job in plan.jobs.items():
        parents = {parent: records[parent] for parent in job.parents}
        records[key] = _outcome(job, store, parents, lambda steps: None)
        assert records[key].status == "ok", records[key].traceback or records[key].message
    return Results(folder, plan, records)


def errors(results, model, method, evaluation="test"):
    """The forgetting matrix of the first seed, straight from the tidy table."""
    rows = results.metrics.query(
        "model == @model and method == @method and evaluation == @evaluation "
        "and metric == 'rel_l2' and seed == 0"
    )
    return rows.pivot(index="stage", columns="task", values="value")


def rows_of(plan):
    return plan.experiments[0].rows


def settings_of(plan):
    return plan.experiments[0].settings


def without_timings(results):
    metrics = results.metrics
    return metrics[~metrics["metric"].str.contains("seconds")]


def wait_for(condition, *, while_running=None, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        assert while_running is None or while_running.poll() is None, "the command has ended"
        time.sleep(0.02)
    return result
