from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from perception_core.articulation.outline.coco import outline_in
from perception_core.articulation.outline.detection import box_around, corners_of
from perception_core.articulation.outline.detectors import make_detector
from perception_core.articulation.outline.polygons import overlap
from perception_core.camera.region import Box
from perception_core.errors import InputError

COVER = np.array([(200, 90), (150, 330), (340, 370), (370, 120)])


@pytest.fixture(scope="module")
def table():
    """Tiles, and a book with a bold band, its pages showing and a finger over one side."""
    rgb = np.full((440, 600, 3), (170, 140, 100), np.uint8)
    rgb[::70] = rgb[:, ::70] = 90
    cv2.fillConvexPoly(rgb, np.array([COVER[1], COVER[1] + (2, 22), COVER[2] + (-2, 22), COVER[2]]), (225, 220, 205))
    cv2.fillConvexPoly(rgb, COVER, (120, 60, 60))
    cv2.fillConvexPoly(rgb, np.array([(190, 138), (180, 186), (358, 220), (364, 170)]), (250, 250, 250))
    cv2.line(rgb, (330, 280), (480, 300), (220, 170, 140), 24)
    return cv2.GaussianBlur(rgb, (0, 0), 0.8)


@pytest.mark.parametrize("scale", [1, 3])
def test_edges_outline_the_whole_cover_without_its_pages(table, scale):
    best = make_detector()(cv2.resize(table, None, fx=scale, fy=scale))[0]
    assert overlap(best.outline, COVER * scale) > 0.97
    assert cv2.contourArea(best.outline.astype(np.float32), oriented=True) < 0
    assert (best.name, best.box) == ("object", box_around(best.outline))


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (240, 320)])
def test_blank_and_noisy_pictures_hold_nothing(shape):
    assert make_detector("edges")(np.zeros((*shape, 3), np.uint8)) == []
    assert make_detector("edges")(np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)) == []


def test_outlines_that_share_sides_overlap_by_their_areas():
    half = np.array([COVER[0], COVER[1], COVER[1:3].mean(axis=0), COVER[::3].mean(axis=0)])
    share = cv2.contourArea(half.astype(np.float32)) / cv2.contourArea(COVER.astype(np.float32))
    assert [overlap(half, COVER), overlap(COVER[::-1], half)] == pytest.approx([share, share])
    assert overlap(COVER, COVER + 500) == 0


def test_a_box_around_nothing_rectangular_is_its_own_outline():
    box = Box(0, 10, 80, 100)
    assert (outline_in(np.zeros((100, 100, 3), np.uint8), box) == corners_of(box)).all()


def test_unknown_detectors_are_refused(tmp_path):
    with pytest.raises(InputError, match="no detector 'yolo'; give edges"):
        make_detector("yolo")
    with pytest.raises(InputError, match="not a model folder"):
        make_detector(str(tmp_path))


def test_a_converted_network_names_a_box_and_edges_outline_it(table, tmp_path):
    torch = pytest.importorskip("torch")
    from perception_core.articulation.outline.hub import convert

    class Network(torch.nn.Module):
        """Two queries see the same book, if the picture is normalised, and a third sees nothing."""

        config = SimpleNamespace(id2label={0: "cup", 1: "book"})

        def forward(self, pixel_values):
            logits = torch.tensor([[(0.0, 6, 0), (0, 5, 0), (0, 0, 6)]]) * -pixel_values.mean()
            return SimpleNamespace(logits=logits, pred_boxes=torch.tensor([[(0.435, 0.54, 0.38, 0.68)] * 3]))

    processor = SimpleNamespace(do_normalize=True, image_mean=[1.0] * 3, image_std=[0.5] * 3)
    assert convert(Network(), processor, "some/name", tmp_path, side=32) == ["cup", "book"]
    (found,) = make_detector(str(tmp_path))(table)
    assert found.name == "book"
    assert found.box == pytest.approx((147, 88, 375, 387.2), abs=0.1)
    assert overlap(found.outline, COVER) > 0.97
