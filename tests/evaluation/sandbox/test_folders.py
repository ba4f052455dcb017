import os

from evaluation.sandbox.folders import staging_folder


def test_next_run_removes_what_a_killed_worker_left_but_not_a_live_run(tmp_path):
    abandoned, unrelated = tmp_path / "rubric-run-abandoned", tmp_path / "unrelated"
    with staging_folder(tmp_path) as live:
        (abandoned / "images").mkdir(parents=True)
        unrelated.mkdir()
        for folder in (live, abandoned, unrelated):
            os.utime(folder, (0, 0))
        with staging_folder(tmp_path) as new:
            assert set(tmp_path.iterdir()) == {live, new, unrelated}
    assert list(tmp_path.iterdir()) == [unrelated]
