"""GLSL for the cloth renderer: shadow maps for many lights, and contact shadows from a height map of the cloth."""

from perception_core.cloth.parts import Part

MAX_LIGHTS = 15
TILES = 4  # the depth atlas is 4x4 tiles: one for each light, and the last for the height map
SHADOW_REACH = 0.9  # m, half the side of the box that casts shadows
HEIGHT_REACH = 0.55
DEPTH_REACH = 2.0

_HEADER = "#version 330\n" + "".join(f"#define {part.name} {part.value}.0\n" for part in Part)

SOLID_VERTEX = """#version 330
uniform mat4 clip_T_world;
layout(location = 0) in vec3 offset;
layout(location = 1) in vec3 facing;
layout(location = 2) in float at_end;
layout(location = 3) in vec3 start;
layout(location = 4) in vec3 end;
layout(location = 5) in vec3 x;
layout(location = 6) in vec3 y;
layout(location = 7) in vec3 z;
layout(location = 8) in vec3 srgb;
layout(location = 9) in vec4 style;
out vec3 position, normal;
flat out vec3 colour, material;
void main() {
    position = mix(start, end, at_end) + mat3(x, y, z) * offset * mix(1.0, style.x, at_end);
    normal = normalize(mat3(x / dot(x, x), y / dot(y, y), z / dot(z, z)) * facing);
    colour = srgb;
    material = style.yzw;
    gl_Position = clip_T_world * vec4(position, 1);
}"""

CLOTH_VERTEX = """#version 330
uniform mat4 clip_T_world;
layout(location = 0) in vec3 point;
layout(location = 1) in vec3 along_u;
layout(location = 2) in vec3 along_v;
layout(location = 3) in vec2 place;
out vec3 position, tangent_u, tangent_v;
out vec2 uv;
void main() {
    position = point; tangent_u = along_u; tangent_v = along_v; uv = place;
    gl_Position = clip_T_world * vec4(point, 1);
}"""

DEPTH_FRAGMENT = "#version 330\nvoid main() {}"

BACKDROP_VERTEX = """#version 330
out vec2 uv;
void main() {
    uv = 2.0 * vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2.0 * uv - 1.0, 0.99999, 1);
}"""

BACKDROP_FRAGMENT = (
    _HEADER
    + """
uniform sampler2D backdrop;
in vec2 uv;
out vec4 pixel;
void main() { pixel = vec4(textureLod(backdrop, uv, 0.0).rgb, BACKGROUND / 255.0); }"""
)

# The counts are compiled in, so that the loops unroll; a software rasteriser is several times faster for it.
_LIGHTING = f"""
uniform sampler2DShadow depths;
uniform mat4 tile_T_world[LIGHTS + 1];
uniform vec3 light_direction[LIGHTS];
uniform vec4 light_colour[LIGHTS];  // and the penumbra's radius in metres
uniform vec3 eye, sky, bounce;
uniform vec2 contact;  // radius in metres, strength
out vec4 pixel;

float unblocked(int light, int tile, vec3 point) {{
    vec3 at = (tile_T_world[light] * vec4(point, 1)).xyz * 0.5 + 0.5;
    vec2 corner = vec2(tile % {TILES}, tile / {TILES});
    float lit = texture(depths, vec3((corner + clamp(at.xy, 0.0, 1.0)) / {TILES}.0, at.z));
    return mix(lit, 1.0, smoothstep(0.42, 0.49, max(abs(at.x - 0.5), abs(at.y - 0.5))));
}}

vec3 shade(vec3 srgb, vec3 point, vec3 surface, vec3 bumped, float gloss, float translucency) {{
    vec3 side = normalize(cross(surface, vec3(0.8, 0.59, 0.11))), other = cross(surface, side);
    float turn = 6.2832 * fract(52.98 * fract(dot(gl_FragCoord.xy, vec2(0.0671, 0.00584)))) * JITTER;
    vec3 first = cos(turn) * side + sin(turn) * other, second = cross(surface, first);
    vec3 light = mix(bounce, sky, 0.5 + 0.5 * bumped.z), shine = vec3(0), view = normalize(eye - point);
    for (int i = 0; i < LIGHTS; i++) {{
        vec3 spread = (cos(2.4 * i) * first + sin(2.4 * i) * second) * light_colour[i].a;
        float lit = unblocked(i, i, point + spread + 0.007 * surface), facing = dot(bumped, light_direction[i]);
        light += light_colour[i].rgb * (lit * max(facing, 0.0) + translucency * max(-facing, 0.0));
        if (i < 2) {{
            float mirror = max(dot(bumped, normalize(view + light_direction[i])), 0.0);
            shine += light_colour[i].rgb * lit * pow(mirror, 24.0);
        }}
    }}
    float covered = 0.0;
    for (int i = 0; i < CONTACT_TAPS; i++) {{
        float radius = contact.x * (i + 1.0) / CONTACT_TAPS;
        vec3 tap = point + (cos(2.4 * i) * first + sin(2.4 * i) * second) * radius + (0.0012 + 0.1 * radius) * surface;
        covered += 1.0 - unblocked(LIGHTS, {MAX_LIGHTS}, tap);
    }}
    // Only what lies low and faces up is darkened, and less when the cloth above it is far away.
    float close = 0.25 + 0.75 * unblocked(LIGHTS, {MAX_LIGHTS}, point + vec3(0, 0, 0.07));
    light *= 1.0 - contact.y * close * smoothstep(0.2, 0.8, surface.z) * covered / CONTACT_TAPS;
    vec3 radiance = srgb * srgb * light + 2.0 * gloss * shine;
    vec3 squared = radiance * radiance;
    return sqrt(radiance * inversesqrt(sqrt(1.0 + 0.8 * squared * squared)));
}}
"""

_SOLID = """
uniform sampler2D table, spare;
uniform float table_scale;
in vec3 position, normal;
flat in vec3 colour, material;
void main() {
    vec3 n = normalize(normal), srgb = colour;
    if (material.y == 1.0) srgb *= textureLod(table, (position.xy + position.z) * table_scale, 0.0).rgb;
    if (material.y == 2.0) srgb *= textureLod(spare, (position.xz + 0.5 * position.y) * 2.5, 0.0).rgb;
    pixel = vec4(shade(srgb, position, n, n, material.x, 0.0), material.z / 255.0);
}"""

_CLOTH = """
uniform sampler2D pattern, wrinkles;
uniform vec4 reverse;  // the colour of the back, and how much of the print it hides
uniform float translucency;
in vec3 position, tangent_u, tangent_v;
in vec2 uv;
void main() {
    vec3 n = normalize(cross(tangent_u, tangent_v));
    // Beside a triangle seen edge-on, uv runs far out of range, and Mesa's anisotropic filter then takes minutes.
    vec2 place = clamp(uv, 0.0, 1.0), slope = texture(wrinkles, place).rg * 2.0 - 1.0;
    vec3 bumped = normalize(n - slope.x * tangent_u - slope.y * tangent_v), srgb = texture(pattern, place).rgb;
    float part = CLOTH_LYING;
    if (gl_FrontFacing) {  // the image's rows run downwards, which swaps OpenGL's front and back
        n = -n; bumped = -bumped; part = CLOTH_TURNED_OVER;
        srgb = mix(srgb, reverse.rgb, reverse.a);
    }
    if (position.z > 0.045) part = CLOTH_RAISED;
    if (length(0.5 - abs(uv - 0.5)) < 0.13) part = CLOTH_CORNER;
    pixel = vec4(shade(srgb, position, n, bumped, 0.0, translucency), part / 255.0);
}"""


def lit_fragments(lights: int, contact_taps: int, jitter: bool) -> tuple[str, str]:
    """The fragment shaders for solids and for cloth. `jitter` turns banding into noise, for supersampling."""
    counts = f"#define LIGHTS {lights}\n#define CONTACT_TAPS {contact_taps}\n#define JITTER {float(jitter)}\n"
    return _HEADER + counts + _LIGHTING + _SOLID, _HEADER + counts + _LIGHTING + _CLOTH
