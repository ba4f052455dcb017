FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def as_text(cell: str) -> str:
    """A CSV cell that no spreadsheet runs as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell
