"""Separates runs (a model and a start) from the records of their audits, and orders the queue.

The records are in the table `looks`. Only the tables change here: `runs.catch_up` then files each
record under its run.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Moves the old runs to `looks`, and adds the new runs and the columns of the queue."""
    _turn_runs_into_looks()
    _create_runs()
    _order_the_queue()
    op.add_column("batches", sa.Column("pooled", sa.JSON()))
    op.add_column("batches", sa.Column("pooled_from", sa.String()))


def _turn_runs_into_looks() -> None:
    op.drop_index("ix_runs_team", "runs")
    op.drop_index("ix_runs_team_model_start", "runs")
    op.rename_table("runs", "looks")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE looks RENAME CONSTRAINT pk_runs TO pk_looks")
        op.execute("ALTER TABLE looks RENAME CONSTRAINT fk_runs_team TO fk_looks_team")
    for column in (
        sa.Column("status", sa.String(), nullable=False, server_default="audited"),
        sa.Column("is_filed", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("stands", sa.Boolean(), nullable=False, server_default=sa.true()),
        sa.Column("batch", sa.String()),
        sa.Column("time", sa.DateTime()),
        sa.Column("made_up_by", sa.String()),
        sa.Column("headlines", sa.String(), nullable=False, server_default=""),
    ):
        op.add_column("looks", column)
    op.execute(
        "UPDATE looks SET batch = audits.batch, time = audits.time FROM audits "
        "WHERE audits.id = looks.id AND (audits.batch IS NOT NULL OR audits.time IS NOT NULL)"
    )
    op.execute(
        "INSERT INTO looks (id, team, created_at, model, start, time, status, setup, verdict, "
        "summary) SELECT id, team, finished_at, model, time, time, "
        "CASE WHEN error ->> 'code' = 'missed' THEN 'missed' ELSE 'failed' END, "
        "'', 'inconclusive', '{}' FROM audits WHERE status = 'failed' AND time IS NOT NULL"
    )
    for columns in (
        ["team"],
        ["is_filed"],
        ["team", "model", "start"],
        ["team", "model", "time"],
        ["team", "model", "setup", "stands", "start"],
    ):
        op.create_index(f"ix_looks_{'_'.join(columns)}", "looks", columns)


def _create_runs() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("team", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("start", sa.DateTime(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("verdict", sa.String(), nullable=False),
        sa.Column("audit", sa.String(), nullable=False),
        sa.Column("audited_at", sa.DateTime(), nullable=False),
        sa.Column("setup", sa.String()),
        sa.Column("audits", sa.JSON(), nullable=False),
        sa.Column("findings", sa.JSON(), nullable=False),
        sa.Column("headlines", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["team"], ["teams.name"], name="fk_runs_team"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.UniqueConstraint("team", "model", "start", name="uq_runs_team_model_start"),
    )
    op.create_index("ix_runs_team", "runs", ["team"])


def _order_the_queue() -> None:
    op.add_column("datasets", sa.Column("started_at", sa.DateTime()))
    for column in (
        sa.Column("is_bulk", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("series", sa.String()),
        sa.Column("series_time", sa.DateTime()),
        sa.Column("lacking", sa.String()),
    ):
        op.add_column("audits", column)
    op.execute("UPDATE audits SET series = schedule, series_time = time")
    op.execute("UPDATE audits SET is_bulk = TRUE WHERE batch IS NOT NULL")
    op.execute("UPDATE audits SET series = batch WHERE batch IS NOT NULL AND model IS NOT NULL")
    op.create_index("ix_audits_series", "audits", ["series"])
    for table in ("audits", "datasets"):
        op.create_index(f"ix_{table}_team_started_at", table, ["team", "started_at"])
