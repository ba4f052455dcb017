"""Running the migrations on rows that were stored under an earlier schema."""

from contextlib import contextmanager

from django.db import connection
from django.db.migrations.executor import MigrationExecutor


@contextmanager
def before(app, migration):
    """Yields the models as they were before the migration, and then migrates. It needs `transactional_db`."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    executor.migrate([parent for parent in graph.nodes[app, migration].dependencies if parent[0] == app])
    loader = MigrationExecutor(connection).loader
    try:
        yield loader.project_state(list(loader.applied_migrations)).apps
    finally:
        MigrationExecutor(connection).migrate(graph.leaf_nodes())
