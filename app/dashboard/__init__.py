"""The dashboard: static files that call the public API from the browser."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, Request, Response

from ..problems import Refusal

# A report is shown from a blob, so that fetching it can carry the key. It inherits this policy.
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-src blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'"
)
MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
HEADERS = {"Content-Security-Policy": POLICY, "Cache-Control": "no-cache"}


def mount(app: FastAPI) -> None:
    """Adds the dashboard's page and static files to the application."""
    home = files("wxaudit.app.dashboard")
    index = (home / "index.html").read_text(encoding="utf-8")
    shared = files("wxaudit.physics.report.page") / "templates" / "base.css"
    assets = {file.name: file.read_bytes() for file in (*(home / "static").iterdir(), shared)}

    @app.get("/", include_in_schema=False)
    async def dashboard(request: Request) -> Response:
        access = "open" if request.state.team else "keyed"
        return Response(index.replace("{access}", access), 200, HEADERS, "text/html")

    @app.get("/static/{name}", include_in_schema=False)
    async def dashboard_asset(name: str) -> Response:
        if name not in assets:
            raise Refusal("not_found", "The dashboard has no such file.")
        return Response(assets[name], 200, HEADERS, MEDIA_TYPES.get(PurePath(name).suffix))
