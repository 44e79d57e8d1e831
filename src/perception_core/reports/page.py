"""One HTML file with its pictures inside it. All text is escaped."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import jinja2
import numpy as np
from numpy.typing import NDArray

from perception_core.files import write_bytes


@dataclass(frozen=True)
class Picture:
    caption: str
    media_type: str
    content: bytes

    @classmethod
    def of_frame(cls, caption: str, rgb: NDArray[np.uint8]) -> "Picture":
        return cls(caption, "image/jpeg", cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes())

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Section:
    title: str
    success: bool | None
    """None where there is no pass mark."""
    summary: str
    figures: dict[str, str] = field(default_factory=dict)
    charts: Sequence[Picture] = ()
    frames: Sequence[Picture] = ()
    tables: Sequence[Table] = ()


def write_report(path: Path, title: str, introduction: str, sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("page.html.j2").render(title=title, introduction=introduction, sections=sections)
    write_bytes(path, page.encode(errors="replace"))  # A file name need not be valid UTF-8.
