from competitions.submissions.models import Submission
from tests.competitions.cast import api_of, browser_of, drain
from tests.competitions.submissions.uploads import broken_file, in_minutes, split_phase


def pick(cast, submission, verb="PUT"):
    return api_of(cast.participant).generic(verb, f"/api/v1/submissions/{submission.pk}/final").status_code


def finals():
    return list(Submission.objects.filter(is_final=True).order_by("pk"))


def test_team_picks_no_more_than_its_share(cast):
    phase = split_phase(cast, final_count=2)
    first, second, third = (cast.queue(phase=phase) for _ in range(3))
    assert [pick(cast, entry) for entry in (first, second, second, third)] == [200, 200, 200, 409]
    assert (pick(cast, first, "DELETE"), pick(cast, third), finals()) == (200, 200, [second, third])


def test_single_pick_moves_and_leaves_a_rivals_alone(cast):
    phase = split_phase(cast)
    rivals, first, second = (cast.queue(phase=phase, by=by) for by in (cast.rival, None, None))
    for user, entry in [(cast.rival, rivals), (cast.participant, first), (cast.participant, second)]:
        browser_of(user).post(f"/submissions/{entry.pk}/final/", {"pick": ""})
    assert finals() == [rivals, second]


def test_pick_that_is_then_rejected_frees_its_place(cast):
    phase = split_phase(cast, final_count=2)
    broken, first, second = cast.queue(phase=phase, files=[broken_file()]), *(cast.queue(phase=phase) for _ in "12")
    pick(cast, broken)
    drain()
    assert [pick(cast, entry) for entry in (first, second, broken)] == [200, 200, 409]
    assert finals() == [first, second]


def test_picks_are_fixed_by_the_deadline_or_the_reveal(cast):
    phase = split_phase(cast)
    picked, other = cast.queue(phase=phase), cast.queue(phase=phase)
    pick(cast, picked)
    for closes_at, reveal_at in [(in_minutes(-1), None), (None, in_minutes(-1))]:
        phase.closes_at, phase.reveal_at = closes_at, reveal_at
        phase.save()
        assert (pick(cast, other), pick(cast, picked, "DELETE"), finals()) == (409, 409, [picked])


def test_phase_with_no_split_has_no_finals(cast):
    submission = cast.submit()
    assert pick(cast, submission) == 409
    assert "Pick as final" not in browser_of(cast.participant).get(submission.get_absolute_url()).text


def test_hidden_board_does_not_tell_the_best_entry_from_the_worst(cast):
    phase = split_phase(cast, board="hidden")
    reports = []
    for right in ("123456", ""):
        report = api_of(cast.participant).get(f"/api/v1/submissions/{cast.submit(right, phase=phase).pk}").json()
        reports.append({key: value for key, value in report.items() if key not in ("id", "receipt", "received_at")})
    assert reports[0] == reports[1]
