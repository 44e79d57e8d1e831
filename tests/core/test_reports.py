import re

import numpy as np

from perception_core.reports.charts import line_chart, timeline_chart
from perception_core.reports.page import Picture, Section, write_report


def test_a_report_is_one_file_and_text_stays_text(tmp_path):
    text = '"><script>alert(1)</script>'
    charts = [
        timeline_chart(text, [0, 1, 2], {"truth": ["a", "a", "b"]}, {"a": "first", "b": "second", "c": "absent"}),
        line_chart(text, "fill", {"seen": ([0, 1, 2], [0, np.nan, 1])}, 0.5),
    ]
    frames = [Picture.of_frame(text, np.zeros((8, 8, 3), np.uint8))]
    write_report(tmp_path / "report.html", text, text, [Section(text, False, text, {text: text}, charts, frames)])
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 4
    assert b"b: second" in charts[0].content
    assert b"absent" not in charts[0].content
