import subprocess
import sys

from tests.stack.site import ROOT, clean_environment

SCRIPT = """
import ast, pathlib, sys
from portal.cli.manage import start_django
start_django()
from portal.celery import warm_up
warm_up()
for path in pathlib.Path("evaluation").rglob("*.py"):
    functions = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.FunctionDef)]
    for node in (inner for function in functions for inner in ast.walk(function)):
        if isinstance(node, ast.Import | ast.ImportFrom) and "reports" not in path.parts and "view" not in path.stem:
            name = getattr(node, "module", node.names[0].name)
            if name not in sys.modules and not name.startswith("evaluation"):
                print(path, name)
"""


def test_a_warm_worker_has_every_library_that_scoring_imports_late(tmp_path):
    environment = clean_environment(RUBRIC_DATA=str(tmp_path))
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("", "")
