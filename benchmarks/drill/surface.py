"""The API against its OpenAPI document and across teams, and a Dask cluster against local runs."""

import re
import sys

from tests.support import servers
from tests.support.comparison import largest_difference
from tests.support.conformance import fuzz, one_of_everything, reach_across_teams
from tests.support.deployment import end_process
from tests.support.forecasts import QUICK, write_forecast


def fuzz_and_teams(stage):
    # The root of the document's example template. With no worker or scheduler, nothing reads it.
    with stage.deployed(roles=["api", "worker"], source_roots="shared:/runs") as deployment:
        finished = deployment.audit(deployment.dataset, model="private", options=QUICK)
        deployment.report(finished)
        end_process(deployment.roles["worker"])
        ids = one_of_everything(deployment, "/runs") | {"audits": finished}
        tries, leaks = reach_across_teams(deployment, ids, deployment.create_key("other"))
        phases = "examples,coverage,fuzzing,stateful"
        done = fuzz(deployment, ids, stage.arguments.examples, phases)
    if done.returncode:
        print(done.stdout, file=sys.stderr)
    return done.returncode == 0 and not leaks, {
        "schemathesis": re.findall(r"\d+ generated.*", done.stdout),
        "tries_across_teams": tries,
        "leaks": leaks,
    }


def cluster_agreement(stage):
    with stage.deployed() as deployment:
        forecast, reference = (
            deployment.upload(
                write_forecast(stage.folder / "f.nc", seed=seed, leads=range(0, 24, 3))
            )
            for seed in (1, 2)
        )
        local = deployment.report(deployment.audit(forecast, reference=reference))
        end_process(deployment.roles["worker"])
        with servers.dask_cluster(2) as cluster:
            deployment.start("worker", dask_scheduler=cluster.scheduler.address)
            spread = deployment.report(deployment.audit(forecast, reference=reference))
            tasks = servers.tasks_run(cluster)
    difference = largest_difference(local, spread)
    figures = {"rows": len(local["results"]), "tasks_by_worker": tasks, "difference": difference}
    return all(tasks) and difference < 1e-9, figures
