from tests.competitions.catalog.stored import held

__all__ = ["held"]
