"""The names of the files behind each audit and profile, which outlive their datasets."""

import sqlalchemy as sa
from alembic import op

from wxaudit.physics.core.redaction import redact

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Adds the columns, and fills them from the datasets that are still there."""
    op.add_column("audits", sa.Column("forecast_files", sa.String()))
    op.add_column("profiles", sa.Column("files", sa.String()))
    lists = (sa.column(name, sa.JSON()) for name in ("files", "uris", "description"))
    datasets = sa.table("datasets", sa.column("id", sa.String()), *lists)
    connection, rows = op.get_bind(), []
    for id, files, uris, description in connection.execute(sa.select(datasets)):
        found = (description or {}).get("files", []) if uris else []
        names = [*(file["name"] for file in files or ()), *(uris or ()), *found]
        rows.append({"id": id, "names": "\n".join(dict.fromkeys(map(redact, names)))})
    if rows:
        fill = sa.text("UPDATE audits SET forecast_files = :names WHERE forecast = :id")
        connection.execute(fill, rows)
    op.execute(
        "UPDATE profiles SET files = "
        "(SELECT max(forecast_files) FROM audits WHERE calibrates = profiles.id)"
    )
