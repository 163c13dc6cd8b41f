"""A model that writes its runs into folders, and a schedule that audits them on a real service."""

from datetime import datetime, timedelta

from tests.support.deployment import until
from tests.support.forecasts import QUICK, small_forecast
from wxaudit.physics.synthetic.dataset import to_dataset

LEADS = (0, 6, 12)


def night(number):
    return datetime(2024, 1, 1) + timedelta(days=number)


def write_run(folder, start, leads=LEADS, change=lambda dataset: dataset, **arguments):
    """A file for each step. Each appears whole, by a rename."""
    folder.mkdir(parents=True, exist_ok=True)
    for lead in leads:
        dataset = to_dataset(small_forecast(start=start, leads=(lead,), **arguments))
        change(dataset).to_netcdf(folder / "step.part")
        (folder / "step.part").rename(folder / f"{lead:03}.nc")


class Nightly:
    """A schedule whose due time is far off, so that only the test asks for runs."""

    def __init__(self, service, model, path="{time:%Y%m%d}/*.nc", **terms):
        self.service, self.model, self.root = service, model, service.folder / "runs" / model
        body = {"model": model, "cron": "0 0 1 1 *", "forecast": f"{self.root}/{path}"}
        body |= {"options": QUICK, "settle_seconds": 0, "deadline_hours": 0}
        self.id = service.call("POST", "/v1/schedules", 201, json=body | terms)["id"]
        self.path = f"/v1/schedules/{self.id}"

    def folder(self, number):
        return self.root / f"{night(number):%Y%m%d}"

    def by_hour(self, hour, leads, **arguments):
        """Writes the run that starts so long after the first night, into a folder of its hour."""
        start = night(1 + hour / 24)
        folder = self.root / f"{start:%Y%m%d%H}"
        write_run(folder, **{"start": start, "leads": leads} | arguments)

    def write(self, number, **arguments):
        write_run(self.folder(number), **{"start": night(number)} | arguments)

    def run(self, number, **body):
        return self.service.post(f"{self.path}/run", 202, time=night(number).isoformat(), **body)

    def audited(self, number, **body):
        return self.service.finished(self.run(number, **body)["id"])

    def change(self, **fields):
        return self.service.call("PATCH", self.path, json=fields)

    def audits(self):
        return self.service.get("/v1/audits", schedule=self.id)["items"]

    def history(self):
        return self.service.get("/v1/models/history", name=self.model)["items"][::-1]

    def states(self):
        return [run["miss"] or run["verdict"] for run in self.history()]

    def lacking(self, audit, words):
        """Waits until the audit says that it lacks this."""
        until(lambda: words in (self.service.get(f"/v1/audits/{audit}")["lacking"] or ""), 60)
