"""Requests for maps, and the name of each audit's profile."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    """Adds the table of requests for maps, and gives each audit the name of its profile."""
    op.create_table(
        "map_requests",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("team", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("audit", sa.String(), nullable=False),
        sa.Column("view", sa.String(), nullable=False),
        sa.Column("worker", sa.String()),
        sa.Column("is_answered", sa.Boolean(), nullable=False),
        sa.Column("error", sa.JSON()),
        sa.Column("drawn", sa.String()),
        sa.ForeignKeyConstraint(["team"], ["teams.name"], name="fk_map_requests_team"),
        sa.ForeignKeyConstraint(
            ["audit"], ["audits.id"], name="fk_map_requests_audit", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_map_requests"),
        sa.UniqueConstraint("audit", "view", name="uq_map_requests_audit_view"),
    )
    op.create_index("ix_map_requests_team", "map_requests", ["team"])
    op.add_column("audits", sa.Column("profile_name", sa.String()))
    op.execute(
        "UPDATE audits SET profile_name = (SELECT name FROM profiles WHERE id = audits.profile) "
        "WHERE profile IS NOT NULL"
    )
