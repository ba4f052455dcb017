from competitions.catalog.columns import PROGRAM_SPEED, columns_of
from competitions.catalog.models import ScoringSetup, Task


def test_programs_time_is_shown_plainly_with_two_digits():
    assert [PROGRAM_SPEED.formatted(value) for value in (0.3456, 11.84, 1234.5)] == ["0.35", "12", "1,200"]


def test_programs_time_comes_before_the_breakdowns():
    declared = [{"key": key, "label": ""} for key in ("accuracy", "by_class.Uncial")]
    setup = ScoringSetup(declared_columns=declared, sample_count=10)
    keys = [column.key for column in columns_of(Task(accepts="programs"), setup)]
    assert keys == ["accuracy", "seconds_per_1000_images", "by_class.Uncial"]
