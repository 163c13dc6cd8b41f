"""`wxaudit keys`: create, list and revoke API keys, directly in the service's database."""

import sys
from argparse import Namespace

from sqlalchemy import select

from wxaudit.app.settings import load_settings
from wxaudit.app.store import teams
from wxaudit.app.store.database import Database, now
from wxaudit.app.store.tables import ApiKey
from wxaudit.physics.core.errors import InputError

SECOND_TEAM = (
    "There are now two teams. A root in WXAUDIT_SOURCE_ROOTS is closed from now on, also to "
    "schedules, unless it has {team} in it or is written as team:NAME:ROOT or shared:ROOT."
)


def _create(database: Database, args: Namespace) -> None:
    with database.write() as session:
        row, key = teams.create_key(session, args.team, args.name)
        keyed = set(session.scalars(select(ApiKey.team)))
        is_first_key = len(session.scalars(select(ApiKey.id).filter_by(team=row.team)).all()) == 1
    if is_first_key and len(keyed) == 2:
        print(SECOND_TEAM, file=sys.stderr)
    print(f"Key {row.id} for team {row.team}. It is shown only this once:", file=sys.stderr)
    print(key)


def _list(database: Database, args: Namespace) -> None:
    with database.read() as session:
        for key in session.scalars(select(ApiKey).order_by(ApiKey.id)):
            state = "revoked" if key.revoked_at else "active"
            print(key.id, key.team, f"{key.created_at:%Y-%m-%d}", state, key.name, sep="\t")


def _revoke(database: Database, args: Namespace) -> None:
    with database.write() as session:
        key = session.get(ApiKey, args.id)
        if key is None:
            raise InputError(f"no key has the id {args.id!r}; `wxaudit keys list` shows the ids")
        key.revoked_at = key.revoked_at or now(session)


def main(args: Namespace) -> int:
    """Creates, lists or revokes keys."""
    action = {"create": _create, "list": _list, "revoke": _revoke}[args.action]
    action(Database(load_settings(data_dir=args.data_dir)), args)
    return 0
