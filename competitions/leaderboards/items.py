"""A board as JSON, for the API and the export alike."""

from collections.abc import Iterable, Iterator

import msgspec

from competitions.leaderboards.boards import Board
from competitions.leaderboards.paging import Page
from competitions.leaderboards.rows import Row


def as_json(board: Board, page: Page) -> bytes:
    return b"".join(json_chunks(board, [page]))


def json_chunks(board: Board, pages: Iterable[Page]) -> Iterator[bytes]:
    """One document, with the rows of all the pages."""
    yield b'{"items":['
    for index, page in enumerate(pages):
        items = msgspec.json.encode([_item(row, page.rank_ranges.get(row.score_id)) for row in page.rows])
        yield (b"," if index else b"") + items[1:-1]
    visibility = board.visibility
    shown = {"phase": board.phase.slug, "subset": visibility.subset.value, "ranking": board.ranking.metric}
    view = {"frozen_at": visibility.frozen_at, "view": "full" if visibility.privileged else "public"}
    notice = board.setup.upgrade_notice or None
    yield b"]," + msgspec.json.encode({"count": board.count, **shown, **view, "notice": notice})[1:]


def _item(row: Row, rank_range: tuple[int, int] | None) -> dict[str, object]:
    return {
        "rank": row.rank,
        "team": row.names.team,
        "method": row.names.method,
        "metrics": row.metrics(row.board.all_columns),
        "interval": row.interval,
        "rank_range": rank_range,
        "submission": row.submission_id,
        "submitted_at": row.received_at,
        "paper_url": row.names.paper_url,
        "code_url": row.names.code_url,
        "anonymous": row.is_anonymous,
        "baseline": row.names.is_baseline,
        "original": row.is_original,
    }
