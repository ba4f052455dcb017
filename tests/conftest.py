import gc

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# By default, the garbage collector takes a tenth of the tests' time.
gc.set_threshold(20_000)


def pytest_collection_modifyitems(items):
    """These take long. At the end, they would keep one core busy and the others waiting."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/released/test_opening.py"))


def pytest_collection_finish():
    """What the tests have imported lives as long as the process, so the collector need not scan it."""
    gc.freeze()
