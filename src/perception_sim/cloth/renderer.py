"""Draws a cloth, solids and a backdrop with headless OpenGL, on a GPU or on Mesa's software rasteriser."""

from collections.abc import Mapping
from typing import Any, cast

import cv2
import moderngl
import numpy as np

from perception_core.errors import PerceptionError
from perception_sim.cloth import shaders
from perception_sim.cloth.patterns import Textile
from perception_sim.cloth.solids import SHAPES, Solids, shape_mesh
from perception_sim.cloth.stage import Stage
from perception_sim.cloth.surface import SAMPLES, surface_triangles, surface_vertices
from perception_sim.cloth.view import View, axes_towards

_TEXTURE_UNITS = {"depths": 0, "backdrop": 1, "table": 2, "spare": 3, "pattern": 4, "wrinkles": 5}
_SHAPE_LAYOUT = ("3f 3f 1f", "offset", "facing", "at_end")
_INSTANCE_LAYOUT = ("3f 3f 3f 3f 3f 3f 4f/i", "start", "end", "x", "y", "z", "srgb", "style")
_CLOTH_LAYOUT = ("3f 3f 3f 2f", "point", "along_u", "along_v", "place")
_MOST_SOLIDS = 256
_SHADOW_CENTRE = np.array([0, 0, 0.15])


def _open_context() -> moderngl.Context:
    try:
        settings: dict[str, Any] = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
        return moderngl.create_context(standalone=True, require=330, **settings)
    except Exception as error:  # glcontext raises nothing narrower
        raise PerceptionError(
            f"cannot start headless OpenGL ({error}); run `sudo apt-get install libegl1 libgl1 libgl1-mesa-dri`"
        ) from error


def _orthographic(towards_light: np.ndarray, reach: float) -> np.ndarray:
    rows = axes_towards(-towards_light) / np.array([[reach], [reach], [shaders.DEPTH_REACH]])
    return np.vstack([np.c_[rows, -rows @ _SHADOW_CENTRE], [0, 0, 0, 1]])


class Renderer:
    """Draws frames of up to `size`. More `lights` and `contact_taps` give softer shadows, and take longer.

    Use it inside `with renderer.context:`, from one thread at a time.
    """

    def __init__(self, size: tuple[int, int], lights: int, contact_taps: int, jitter: bool, tile: int = 512) -> None:
        self.size, self.lights, self._tile = size, lights, tile
        self.context = gl = _open_context()
        gl.enable(moderngl.DEPTH_TEST)
        self._frame = gl.framebuffer(gl.renderbuffer(size), gl.depth_renderbuffer(size))
        depths = gl.depth_texture((tile * shaders.TILES,) * 2)
        depths.use(_TEXTURE_UNITS["depths"])
        self._atlas = gl.framebuffer(depth_attachment=depths)
        self._textures: dict[str, moderngl.Texture] = {}
        self._backdrop = gl.vertex_array(gl.program(shaders.BACKDROP_VERTEX, shaders.BACKDROP_FRAGMENT), [])
        self._instances = {shape: gl.buffer(reserve=_MOST_SOLIDS * 22 * 4, dynamic=True) for shape in SHAPES}
        self._surface = gl.buffer(reserve=SAMPLES * SAMPLES * 11 * 4, dynamic=True)
        self._lit = self._meshes(*shaders.lit_fragments(lights, contact_taps, jitter))
        self._depth_only = self._meshes(shaders.DEPTH_FRAGMENT, shaders.DEPTH_FRAGMENT)
        self._set(_TEXTURE_UNITS, np.int32)
        self._light_views: list[bytes] = []
        gl.__exit__(None, None, None)

    def _meshes(self, solid_fragment: str, cloth_fragment: str) -> dict[str, moderngl.VertexArray]:
        gl = self.context
        solid = gl.program(shaders.SOLID_VERTEX, solid_fragment)
        meshes = {
            shape: gl.vertex_array(
                solid,
                [(gl.buffer(shape_mesh(shape)), *_SHAPE_LAYOUT), (self._instances[shape], *_INSTANCE_LAYOUT)],
                skip_errors=True,  # the depth pass has no use for some attributes
            )
            for shape in SHAPES
        }
        cloth = gl.program(shaders.CLOTH_VERTEX, cloth_fragment)
        content = [(self._surface, *_CLOTH_LAYOUT)]
        return {"cloth": gl.vertex_array(cloth, content, gl.buffer(surface_triangles()), skip_errors=True), **meshes}

    def _set(self, uniforms: Mapping[str, Any], dtype: type = np.float32) -> None:
        for mesh in (self._lit["cloth"], self._lit["box"], self._backdrop):
            for name, value in uniforms.items():
                if isinstance(uniform := mesh.program.get(name, None), moderngl.Uniform):
                    uniform.write(np.ascontiguousarray(value, dtype).tobytes())

    def _upload(self, name: str, image: np.ndarray, mipmaps: bool = False) -> None:
        height, width, channels = image.shape
        texture = self._textures.get(name)
        if texture is None or texture.size != (width, height):
            if texture is not None:
                texture.release()
            texture = self._textures[name] = self.context.texture((width, height), channels)
            texture.repeat_x = texture.repeat_y = name in ("table", "spare")
        texture.write(cv2.convertScaleAbs(np.ascontiguousarray(image, np.float32), alpha=255))
        if mipmaps:
            texture.build_mipmaps()
            texture.anisotropy = 8
        texture.use(_TEXTURE_UNITS[name])

    def dress(self, stage: Stage, textile: Textile) -> None:
        """Set what stays the same from frame to frame."""
        self._textile, lighting = textile, stage.lighting
        self._upload("backdrop", stage.backdrop)
        self._upload(
            "table", np.pad(stage.table_top, [(0, side) for side in (*stage.table_top.shape[:2], 0)], "symmetric")
        )
        self._upload("spare", stage.spare_texture)
        self._upload("pattern", textile.pattern, mipmaps=True)
        self._upload("wrinkles", np.clip(textile.slopes / 2 + 0.5, 0, 1), mipmaps=True)
        views = [_orthographic(direction, shaders.SHADOW_REACH) for direction in lighting.directions]
        views.append(_orthographic(np.array([0, 0, 1.0]), shaders.HEIGHT_REACH))
        self._light_views = [view.T.astype(np.float32).tobytes() for view in views]
        self._set(
            {
                "tile_T_world": np.transpose(views, (0, 2, 1)),
                "light_direction": lighting.directions,
                "light_colour": lighting.colours,
                "sky": lighting.sky,
                "bounce": lighting.bounce,
                "contact": lighting.contact,
                "table_scale": stage.table_scale / 2,
                "reverse": textile.reverse,
                "translucency": textile.translucency,
            }
        )

    def draw(
        self, view: View, size: tuple[int, int], solids: Solids, cloth: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The RGB frame and each pixel's Part. `cloth` is the simulated grid of vertices, or None for no cloth."""
        counts = {"cloth": int(cloth is not None)}
        if cloth is not None:
            self._surface.write(surface_vertices(cloth, self._textile))
        for shape in SHAPES:
            instances = solids.instances(shape)
            self._instances[shape].write(instances.tobytes())
            counts[shape] = len(instances)
        self._atlas.use()
        self._atlas.clear()
        for light, matrix in enumerate(self._light_views):
            is_height_map = light == self.lights
            row, column = divmod(shaders.MAX_LIGHTS if is_height_map else light, shaders.TILES)
            self._atlas.viewport = (column * self._tile, row * self._tile, self._tile, self._tile)
            self._pass(self._depth_only, matrix, {"cloth": counts["cloth"]} if is_height_map else counts)
        self._frame.use()
        self._frame.clear()
        self._frame.viewport = (0, 0, *size)
        self._set({"eye": view.eye})
        self._pass(self._lit, view.clip_T_world().T.astype(np.float32).tobytes(), counts)
        self._backdrop.render(vertices=3)
        pixels = np.frombuffer(self._frame.read((0, 0, *size), components=4), np.uint8).reshape(size[1], size[0], 4)
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), pixels[..., 3]

    @staticmethod
    def _pass(meshes: dict[str, moderngl.VertexArray], clip_T_world: bytes, counts: dict[str, int]) -> None:
        for name, count in counts.items():
            if count:
                cast(moderngl.Uniform, meshes[name].program["clip_T_world"]).write(clip_T_world)
                meshes[name].render(instances=count)

    def close(self) -> None:
        self.context.release()
