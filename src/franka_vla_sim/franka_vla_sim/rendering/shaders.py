"""The GLSL programs. Each finish compiles only what it uses: in software, every line costs."""

import moderngl

from franka_vla_sim.rendering.scenery import Finish

SHADOW_PIXELS = 1024

_FRAME = """
layout(std140, row_major) uniform Frame {
    mat4 clip_from_base;
    mat4 lamp_clip_from_base;
    vec4 eye, key_position, key_colour, fill_position, fill_colour, ambient_colour;
};
"""

_PLACE = """
uniform mat4 base_from_item;
in vec3 position;
vec4 place() {
    vec4 point = base_from_item * vec4(position, 1.0);
    gl_Position = clip_from_base * point;
#ifdef PRINT
    gl_Position.z -= 4e-6 / max(gl_Position.w, 0.01);  // 0.2 mm nearer, to win over a table
#endif
    return point;
}
"""

_COLOUR_VERTEX = """
uniform float tiles_per_m;
in vec3 normal, colour;
in vec2 place_m;
out vec3 to_key, to_eye, surface_normal, soft_light, albedo;
out vec4 in_lamp;
out vec2 uv;
void main() {
    vec3 point = place().xyz;
    vec3 facing = mat3(base_from_item) * normal;
    to_key = key_position.xyz - point;
    to_eye = eye.xyz - point;
    surface_normal = facing;
    albedo = colour;
    uv = place_m * tiles_per_m;
    vec3 to_fill = normalize(fill_position.xyz - point);
    soft_light = ambient_colour.rgb * (0.72 + 0.28 * facing.z)
        + fill_colour.rgb * max(0.8 * dot(facing, to_fill) + 0.2, 0.0);
    // Looking the shadow up a little off the surface keeps it from shading itself.
    float grazing = 1.0 - abs(dot(facing, normalize(to_key)));
#ifdef GLOSSY
    point += facing * (0.0015 + 0.005 * sqrt(max(grazing, 0.0))) + 0.0005 * normalize(to_key);
#endif
    in_lamp = lamp_clip_from_base * vec4(point, 1.0);
    in_lamp.xyz = 0.5 * (in_lamp.xyz + in_lamp.w);
}
"""

_COLOUR_FRAGMENT = """
uniform sampler2D picture;
uniform sampler2DShadow shadows;
in vec3 to_key, to_eye, surface_normal, soft_light, albedo;
in vec4 in_lamp;
in vec2 uv;
out vec4 pixel;

float lit() {
#if defined(DISTANT) || defined(PRINT)
    return 1.0;
#else
    vec3 at = in_lamp.xyz / in_lamp.w;
    vec3 a = vec3(1.0, 0.4, 0.0) / SHADOW_PIXELS, b = vec3(-a.y, a.x, 0.0);
    return 0.25 * (texture(shadows, at + a) + texture(shadows, at - a)
        + texture(shadows, at + b) + texture(shadows, at - b));
#endif
}

vec3 paint() {
#if defined(PRINT)
    vec2 across = dFdx(uv) / 4.0, down = dFdy(uv) / 4.0;
    vec3 sum = vec3(0.0);
    for (float x = -1.5; x < 2.0; x++)
        for (float y = -1.5; y < 2.0; y++)
            sum += textureGrad(picture, uv + x * across + y * down, across, down).rgb;
    return albedo * sum / 16.0;
#elif defined(PICTURE)
    return texture(picture, uv).rgb;
#else
    return albedo;
#endif
}

void main() {
    float nearness = inversesqrt(dot(to_key, to_key));
    vec3 key_direction = to_key * nearness;
    vec3 key = key_colour.rgb * (key_position.w * nearness * nearness * lit());
#ifdef GLOSSY
    vec3 facing = normalize(surface_normal);
#else
    vec3 facing = surface_normal;
#endif
    float slant = max(dot(facing, key_direction), 0.0);
    // Colours are sRGB, taken as gamma 2, and light is linear.
    vec3 colour = paint() * sqrt(min(soft_light + key * slant, 1.2));
#ifdef GLOSSY
    float glint = max(dot(facing, normalize(key_direction + normalize(to_eye))), 0.0);
    colour += key * (0.25 * slant * glint / (60.0 - 59.0 * glint));  // Schlick's glint^60
#endif
#ifdef PRINT
    pixel = vec4(colour, 0.0);  // already anti-aliased
#else
    pixel = vec4(colour, 1.0);
#endif
}
"""

_LABEL_VERTEX = "out float depth_m; void main() { place(); depth_m = gl_Position.w; }"
_LABEL_FRAGMENT = """
uniform float segment;
in float depth_m;
out vec2 label;
void main() { label = vec2(depth_m, segment); }
"""


def colour_program(gl: moderngl.Context, finish: Finish, has_picture: bool) -> moderngl.Program:
    switches = [finish.name, "PICTURE"] if has_picture else [finish.name]
    program = _program(gl, switches, _COLOUR_VERTEX, _COLOUR_FRAGMENT)
    if "shadows" in program:
        program["shadows"] = 1
    return program


def label_program(gl: moderngl.Context, finish: Finish) -> moderngl.Program:
    return _program(gl, [finish.name], _LABEL_VERTEX, _LABEL_FRAGMENT)


def shadow_program(gl: moderngl.Context) -> moderngl.Program:
    return _program(gl, [], "void main() { place(); }", "void main() {}")


def _program(
    gl: moderngl.Context, switches: list[str], vertex: str, fragment: str
) -> moderngl.Program:
    switches = [*switches, f"SHADOW_PIXELS {SHADOW_PIXELS}.0"]
    head = "#version 330\n" + "".join(f"#define {switch}\n" for switch in switches) + _FRAME
    return gl.program(vertex_shader=head + _PLACE + vertex, fragment_shader=head + fragment)
