"""Opening a corpus's store, whichever release wrote it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from enface.corpus.runner import ledger, ownership
from enface.corpus.runner.database import connect, explaining
from enface.corpus.store import migration, schema
from enface.corpus.store.facts import Store
from enface.datasets.record import FORMAT_VERSION, check_version, store_path

_TABLES = (
    ledger.SCHEMA,
    ownership.SCHEMA,
    schema.FACTS,
    schema.REVIEW,
    schema.INDEX,
    schema.LOOKUPS,
    schema.SWAP,
)


@contextmanager
def open_store(corpus: Path) -> Iterator[Store]:
    """Open or start it. Several processes may have it open, but only one may run or publish."""
    path = store_path(corpus)
    with explaining(path, corpus), closing(connect(path)) as database:
        store = Store(database, corpus)
        if database.value("PRAGMA user_version") != FORMAT_VERSION:
            with database.transaction():
                _bring_up_to_date(store, path)
        migration.remove_old_files(corpus)
        yield store


def _bring_up_to_date(store: Store, path: Path) -> None:
    database = store.database
    version = database.value("PRAGMA user_version")
    check_version(path, version)
    if version == FORMAT_VERSION:  # another process was first
        return
    if version:
        migration.set_old_tables_aside(database, version)
    for tables in _TABLES:
        database.run(tables)
    if version:
        migration.migrate(store, version)
    migration.adopt_review_marks(store)
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
