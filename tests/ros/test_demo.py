import json
import subprocess
import sys


def test_every_demo_passes_and_they_write_one_report(tmp_path):
    command = [sys.executable, "-m", "perception", "demo", "--json", "--out", tmp_path / "a report"]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=600, check=False)
    cloth, pour, book = map(json.loads, finished.stdout.splitlines())
    assert (cloth["demo"], cloth["success"], pour["demo"], pour["success"]) == ("cloth", True, "pour", True)
    assert abs(pour["metrics"]["error_percent"]) <= 3
    assert (book["demo"], book["success"]) == ("book", True)
    assert book["metrics"]["opened_degrees"] > 120
    assert finished.returncode == 0
    page = (tmp_path / "a report/report.html").read_text()
    assert pour["report"] == str(tmp_path / "a report/report.html")
    assert page.count("data:image/svg+xml") == 3
    assert page.count("data:image/jpeg") >= 16
