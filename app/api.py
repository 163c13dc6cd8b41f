"""The FastAPI application."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from . import dashboard, errors
from .bodies import BatchBody, DatasetBody
from .gate import Gate
from .metrics import Metrics
from .problems import Problem
from .routes import (
    audits,
    batch_results,
    batches,
    catalogue,
    comparisons,
    datasets,
    health,
    maps,
    models,
    profiles,
    receiving,
    results,
    scheduled_runs,
    schedules,
    team,
    uploads,
    webhooks,
)
from .service import Service

SUMMARY = "Is this weather forecast physically possible, and where does it stop being so?"


async def _respond(_: Request, error: Exception) -> Response:
    return errors.respond(error)


def _complete(document: dict[str, Any]) -> None:
    """Adds what FastAPI cannot see: errors, bodies that routes read themselves, and the key."""
    components = document["components"]
    _, schemas = models_json_schema(
        [(model, "validation") for model in (Problem, DatasetBody, BatchBody)],
        ref_template="#/components/schemas/{model}",
    )
    components["schemas"] = schemas["$defs"] | components["schemas"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        if path.startswith("/v1/"):
            for operation in operations.values():
                operation["security"] = [{"key": []}]


def create_app(service: Service) -> FastAPI:
    """The FastAPI application, with every route and the dashboard."""
    app = FastAPIOffline(
        title="wxaudit",
        summary=SUMMARY,
        version=version("wxaudit"),
        redoc_url=None,
        dependencies=[Depends(receiving.refuse_repeated_keys)],
        responses=errors.documented(400, 403, 503),
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service
    app.state.metrics = Metrics(service)
    app.add_middleware(Gate, service=service, metrics=app.state.metrics)
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _respond)

    versioned = (audits, datasets, uploads, batches, schedules, models, webhooks, team, catalogue)
    for module in (*versioned, scheduled_runs, results, maps, profiles, comparisons, batch_results):
        app.include_router(module.router, responses=errors.documented(401, 404, 422))
    app.include_router(health.router)
    dashboard.mount(app)

    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        _complete(document)
        return document

    app.openapi = openapi  # type: ignore[method-assign]
    return app
