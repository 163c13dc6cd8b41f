"""Audits are submitted and run while processes are killed at random."""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from benchmarks.drill.stage import restart
from tests.support.deployment import subprocesses, until
from tests.support.forecasts import QUICK
from tests.support.servers import webhook_receiver

# Paced by progress, so that a slow machine is hit as often as a fast one.
AUDITS_BETWEEN_KILLS = (1, 6)
STUCK_SECONDS = 180


def _submit(deployment, count, webhook_url):
    """As a careful client would: repeat with the same key until there is an answer."""
    body = {"forecast": deployment.dataset, "model": "m", "options": QUICK}

    def post(number):
        with suppress(httpx.TransportError):
            headers = {"Idempotency-Key": str(number)}
            request = body | {"webhook_url": webhook_url}
            return deployment.call("POST", "/v1/audits", 202, json=request, headers=headers)["id"]

    accepted = []
    for number in range(count):
        accepted.append(until(lambda number=number: post(number)))
        time.sleep(1)
    return accepted


def _victims(deployment, chance):
    """Shuffled rounds, so that each kind is sure to be hit."""
    kinds = ["api", "worker", "scheduler", "subprocess", *(["redis"] if deployment.redis else [])]
    while True:
        yield from chance.sample(kinds, len(kinds))


def _kill(deployment, victim, chance):
    if victim == "redis":
        deployment.redis.kill()
        time.sleep(chance.uniform(0, 3))
        deployment.redis.start()
    elif victim != "subprocess":
        restart(deployment, victim)
    else:
        try:
            chance.choice(subprocesses(deployment.roles["worker"])).kill()
        except (IndexError, psutil.NoSuchProcess):
            return False
    return True


def _audits(deployment):
    return {audit["id"]: audit for audit in deployment.get("/v1/audits", limit=1000)["items"]}


def random_kills(stage):
    count, chance = stage.arguments.audits, random.Random(stage.arguments.seed)
    kills, interrupted, resumed_after = Counter(), {}, []
    with (
        webhook_receiver() as (url, notices),
        stage.deployed(audit_slots=3, webhook_private_networks="127.0.0.0/8") as deployment,
        ThreadPoolExecutor(1) as client,
    ):
        submitting, victims = (
            client.submit(_submit, deployment, count, url),
            _victims(deployment, chance),
        )
        began = last_finish = time.monotonic()
        finished = next_kill = 0
        while finished < count and time.monotonic() - last_finish < STUCK_SECONDS:
            time.sleep(chance.uniform(0, 3))
            audits = _audits(deployment)
            for (id, attempt), since in list(interrupted.items()):
                if audits[id]["attempts"] > attempt:
                    resumed_after.append(time.monotonic() - since)
                if audits[id]["attempts"] > attempt or audits[id]["finished_at"]:
                    del interrupted[id, attempt]
            if (now_finished := sum(bool(a["finished_at"]) for a in audits.values())) > finished:
                finished, last_finish = now_finished, time.monotonic()
            if next_kill <= finished < count:
                victim = next(victims)
                kills[victim] += _kill(deployment, victim, chance)
                if victim in ("worker", "subprocess"):
                    for id, audit in audits.items():
                        if audit["status"] == "running":
                            interrupted.setdefault((id, audit["attempts"]), time.monotonic())
                next_kill = finished + chance.randint(*AUDITS_BETWEEN_KILLS)
        seconds = time.monotonic() - began

        accepted, audits = submitting.result(), _audits(deployment)
        succeeded = [id for id in accepted if audits.get(id, {}).get("status") == "succeeded"]
        until(lambda: not deployment.get("/v1/webhooks/deliveries", status="pending")["items"])
        told = {(json.loads(body)["data"]["id"], head["webhook-id"]) for head, body in notices}
        history = deployment.get("/v1/models/m/history", limit=1000)["items"]
        results = {json.dumps(deployment.report(id)["results"]) for id in succeeded}

    counts = {
        "accepted": len(set(accepted)),
        "stored": len(audits),
        "succeeded": len(succeeded),
        "in_history": sum(len(run["audits"]) for run in history),
        "notices": len(told),
        "notified": len({id for id, _ in told}),
    }
    slowest = max(resumed_after, default=None)
    holds = (
        set(counts.values()) == {count}
        and len(results) == len(history) == 1
        and (slowest or 60) < 60
    )
    return holds, counts | {
        "distinct_results": len(results),
        "kills": kills,
        "repeated_attempts": sum(audit["attempts"] - 1 for audit in audits.values()),
        "slowest_resume_s": slowest and round(slowest, 1),
        "seconds": round(seconds),
    }
