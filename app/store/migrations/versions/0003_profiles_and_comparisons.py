"""Profiles, the audits and schedules that use or make them, and comparisons."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _create_owned(table: str, *columns: sa.Column[object]) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("team", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(["team"], ["teams.name"], name=f"fk_{table}_team"),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
    )
    op.create_index(f"ix_{table}_team", table, ["team"])


def upgrade() -> None:
    """Adds the tables of profiles and comparisons, and the columns that name a profile."""
    _create_owned(
        "profiles",
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("error", sa.JSON()),
        sa.Column("summary", sa.JSON()),
        sa.Column("content", sa.String()),
    )
    _create_owned(
        "comparisons",
        sa.Column("models", sa.JSON(), nullable=False),
        sa.Column("result", sa.String()),
    )
    op.add_column("audits", sa.Column("profile", sa.String()))
    op.add_column("audits", sa.Column("calibrates", sa.String()))
    op.add_column("schedules", sa.Column("profile", sa.String()))
