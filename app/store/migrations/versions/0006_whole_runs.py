"""What each run held and why it stands as it does; a schedule's expectations and notices."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    """Adds the columns, and fills them from the audits and datasets that are still there."""
    texts = {
        "schedules": ("dashboard_url",),
        "audits": ("follows", "miss"),
        "looks": ("schedule", "terms", "miss", "reason", "regression", "told"),
        "runs": ("schedule", "miss", "reason", "regression"),
        "deliveries": ("address",),
    }
    for table, names in texts.items():
        for name in names:
            op.add_column(table, sa.Column(name, sa.String()))
    for table, name, kind, default in (
        ("schedules", "expect", sa.JSON(), None),
        ("schedules", "notify", sa.JSON(), None),
        ("schedules", "notify_on", sa.String(), "change"),
        ("schedules", "watch_hours", sa.Double(), "72"),
        ("schedules", "revision", sa.Integer(), "1"),
        ("audits", "next_watch_at", sa.DateTime(), None),
        ("looks", "contents", sa.JSON(), None),
        ("looks", "is_called_whole", sa.Boolean(), sa.false()),
        ("looks", "is_rewritten", sa.Boolean(), sa.false()),
        ("runs", "time", sa.DateTime(), None),
    ):
        op.add_column(
            table, sa.Column(name, kind, nullable=default is None, server_default=default)
        )
    op.create_index("ix_audits_next_watch_at", "audits", ["next_watch_at"])
    op.create_index("ix_audits_schedule_time", "audits", ["schedule", "time"])

    op.execute(
        "UPDATE looks SET schedule = audits.schedule, reason = audits.error ->> 'detail' "
        "FROM audits WHERE audits.id = looks.id AND audits.time IS NOT NULL"
    )
    op.execute(
        "UPDATE runs SET schedule = looks.schedule, time = looks.time, reason = looks.reason "
        "FROM looks WHERE looks.id = runs.audit"
    )
    _fill_contents()


def _fill_contents() -> None:
    """So that the first night after the upgrade is already held against the runs before it."""
    found = sa.text(
        "SELECT looks.id, datasets.description FROM looks JOIN audits ON audits.id = looks.id "
        "JOIN datasets ON datasets.id = audits.forecast WHERE looks.status = 'audited' "
        "AND looks.model IS NOT NULL AND audits.options -> 'input' -> 'forecast' IS NULL"
    ).columns(id=sa.String(), description=sa.JSON())
    looks = sa.table("looks", sa.column("id", sa.String()), sa.column("contents", sa.JSON()))
    connection = op.get_bind()
    rows = [{"own": id, "held": _contents(of)} for id, of in connection.execute(found) if of]
    if rows:
        fill = looks.update().where(looks.c.id == sa.bindparam("own"))
        connection.execute(fill.values(contents=sa.bindparam("held")), rows)


def _contents(description: dict[str, Any]) -> dict[str, Any]:
    times = [datetime.fromisoformat(time) for time in description["times"]]
    start = min([*map(datetime.fromisoformat, description.get("starts", [])), *times])
    return {
        "lead_hours": [round((time - start).total_seconds() / 3600, 4) for time in times],
        "members": len(description["members"]) or 1,
        "variables": description["variables"],
        "levels_hpa": description["levels_hpa"],
    }
