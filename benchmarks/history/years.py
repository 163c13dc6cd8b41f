"""A data folder in the first revision's tables, so that every release can open it."""

import json
from datetime import UTC, datetime, timedelta

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine

from tests.support.geometries import regional
from wxaudit.app.store.database import MIGRATIONS
from wxaudit.app.store.tables import new_id
from wxaudit.physics.audit.request import Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.report.history.summary import summarise
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import SampledForecast
from wxaudit.physics.synthetic.waves import Weather

FIRST = datetime(2018, 1, 1)


def _summary():
    """Of a real audit, with every check, of a synthetic storm."""
    storm = Vortex(latitude=55.0, longitude=3.0, depth_hpa=26.0, radius_km=400.0)
    box = regional(1, south=35, north=70, west=-20, east=25)
    forecast = SampledForecast(Atmosphere((Jet(), storm, Weather(0))), box, leads=(0, 6))
    with run(Inputs(Source([forecast]))) as outcome:
        summary = summarise(outcome.report, FIRST.replace(tzinfo=UTC))
    return summary.model_dump(mode="json", exclude_defaults=True, exclude={"scope"})


def write(data_dir, runs, batched):
    """Six-hourly runs of the model `m`, all alike. Gives the ids of the batch and of an audit."""
    data_dir.mkdir(parents=True)
    summary, batch = _summary(), new_id()
    engine = create_engine(f"sqlite:///{data_dir}/state.sqlite")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0001")
        (schema := MetaData()).reflect(connection)

        def insert(table, **row):
            connection.execute(schema.tables[table].insert(), row)

        insert("teams", name="default", webhook_secret="")
        common = {"team": "default", "model": "m", "created_at": FIRST}
        insert("batches", id=batch, finished_at=FIRST, **common)
        done = {"status": "succeeded", "stage": "succeeded", "progress": 1, "finished_at": FIRST}
        done |= {"attempts": 1, "interruptions": 0, "forecast_name": "f.nc", "outputs": []}
        for number in range(runs):
            own = common | {"id": new_id(), "verdict": summary["verdict"]}
            insert("audits", batch=batch if number < batched else None, options={}, **own, **done)
            start = FIRST + timedelta(hours=6 * number)
            dated = summary | {"start": f"{start.isoformat()}Z"}
            insert("runs", start=start, setup=summary["setup"], summary=dated, **own)
    engine.dispose()
    return batch, own["id"], len(json.dumps(summary))
