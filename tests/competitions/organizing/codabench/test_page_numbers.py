from competitions.organizing.bundles.opening import open_any_bundle
from tests.competitions.organizing.codabench.writing import written


def test_a_span_or_a_start_that_is_no_plain_number_is_ignored(tmp_path):
    page = '<ol start="½"><li>a</li></ol><ol start="3"><li>b</li></ol><table><tr><td colspan="²">c</td></tr></table>'

    with open_any_bundle(written(tmp_path, files={"pages/overview.html": page})) as opened:
        assert " ".join(opened.bundle.manifest.description.split()) == "1. a 3. b | c | | --- |"
