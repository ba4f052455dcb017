"""A board as JSON, for the API and the export alike."""

import msgspec

from competitions.leaderboards.boards import Board
from competitions.leaderboards.paging import Page
from competitions.leaderboards.rows import Row


def as_json(board: Board, page: Page) -> bytes:
    items = [_item(row, page.rank_ranges.get(row.score_id)) for row in page.rows]
    shown = {"phase": board.phase.slug, "subset": board.sight.subset.value, "ranking": board.ranking.metric}
    return msgspec.json.encode({"items": items, "count": page.count, **shown, "frozen_at": board.sight.frozen_at})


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
