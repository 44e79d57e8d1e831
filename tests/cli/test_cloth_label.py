"""The labelling page, in a real browser."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from perception_core.cloth.labels import read_spans

NAME = "<b>run & co"
# The grey level of the picture on show, once it has loaded.
GREY = """level => {
    const picture = document.getElementById("picture"), canvas = new OffscreenCanvas(1, 1).getContext("2d");
    if (!picture.complete) return false;
    canvas.drawImage(picture, 0, 0);
    return Math.abs(canvas.getImageData(0, 0, 1, 1).data[0] - level) < 2;
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def server(tmp_path):
    (tmp_path / NAME).mkdir()
    for number in range(40):
        cv2.imwrite(str(tmp_path / NAME / f"{number}.png"), np.full((48, 64), 5 * number, np.uint8))
    command = [Path(sys.executable).with_name("perception"), "cloth", "label", NAME, "--no-browser"]
    # A test run in the background ignores Ctrl-C, and so would its child.
    with subprocess.Popen(
        ["env", "--default-signal=INT", *command], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as process:
        yield process
        process.kill()


@pytest.fixture
def page(browser, server):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(server.stdout.readline())
    expect(page.get_by_role("status")).to_contain_text("the model's guesses")
    yield page
    page.close()
    assert not errors


@pytest.fixture
def saved(page, tmp_path):
    def spans():
        expect(page.get_by_role("status")).to_have_text("Saved to labels.csv")
        return [span[:3] for span in read_spans(tmp_path / "labels.csv")[tmp_path / NAME]]

    return spans


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_scrub_mark_move_remove_undo_and_reload(page, saved, tmp_path):
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)
    expect(page.locator("#marks button")).to_have_text(["0: unknown no cloth in view"])
    assert not (tmp_path / "labels.csv").exists()

    press(page, "1", "Shift+ArrowRight", "ArrowRight", "ArrowRight", "4")
    page.wait_for_function(GREY, arg=5 * 12)
    page.get_by_label("Frame", exact=True).fill("30")
    page.wait_for_function(GREY, arg=5 * 30)
    page.get_by_role("button", name="folded sideways").click()
    assert saved() == [(0, 11, "S1"), (12, 29, "S4"), (30, 39, "S5")]

    press(page, "ArrowUp", "ArrowLeft", "m", "End", "x")
    assert saved() == [(0, 10, "S1"), (11, 29, "S4"), (30, 38, "S5")]
    press(page, "ArrowUp", "Delete")
    assert saved() == [(0, 10, "S1"), (11, 38, "S4")]
    press(page, "z")
    assert saved() == [(0, 10, "S1"), (11, 29, "S4"), (30, 38, "S5")]

    page.reload()
    expect(page.locator("#marks button")).to_contain_text(["0: S1", "11: S4", "30: S5", "39: leave out"])
    page.locator("#labels").click(position={"x": page.locator("#labels").bounding_box()["width"] * 0.51, "y": 5})
    page.wait_for_function(GREY, arg=5 * 20)
    press(page, "Space")
    page.wait_for_function(GREY, arg=5 * 39)


def test_an_edit_that_cannot_be_saved_says_so(page, saved, server, tmp_path):
    page.get_by_role("button", name="Save").click()
    assert saved() == [(0, 39, "unknown")]
    (tmp_path / "labels.csv").write_text(edited := f"file,first_frame,last_frame,state\n{NAME},0,5,S7\n")
    press(page, "1")
    expect(page.get_by_role("status")).to_contain_text("Not saved: labels.csv was changed elsewhere")
    assert (tmp_path / "labels.csv").read_text() == edited
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0
    press(page, "2")
    expect(page.get_by_role("status")).to_contain_text("no longer running")


def test_nothing_is_served_or_written_without_the_secret(page, tmp_path):
    root = page.url.rsplit("/", 2)[0]
    marks = {"marks": [[0, "S1"]], "revision": page.request.get(f"{page.url}marks").json()["revision"]}
    for address in (f"{root}/", f"{root}/frames/0", f"{root}/wrong/marks", f"{page.url}frames/40"):
        assert page.request.get(address).status == 404
    assert page.request.put(f"{root}/marks", data=marks).status == 404
    assert page.request.put(f"{page.url}marks", data={"marks": "S1"}).status == 400
    assert not (tmp_path / "labels.csv").exists()
