"""The GLSL programs. Each finish compiles only what it uses: in software, every line costs."""

import moderngl

from franka_vla_sim.rendering.scenery import Finish

ROOM_ALPHA = 128
"""It marks the pixels of the room. A print's have 0, and all others 255."""

# Planes 0 and 1 are the table and the floor. Each has a map of the shadows that fall on it.
_BLOCKS = """
layout(std140, row_major) uniform View { mat4 clip_from_base; vec4 eye; };
layout(std140) uniform Scene {
    vec4 key_position, key_colour, fill_position, fill_colour, ambient_colour, glow_colour;
    vec4 plane_place[2];  // the least x and y, 1 / side, z
    vec4 plane_sizes[2];  // 1 / tallest, 1 / occluding, a texel, 1 / crisp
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

// Where on the map a point's shadow falls, before division by the third value.
vec3 shadow_of(vec3 point) {
    vec4 plane = plane_place[PLANE];
    float below_lamp = key_position.z - point.z;
    vec2 xy = point.xy * (key_position.z - plane.w) - key_position.xy * (point.z - plane.w);
    return vec3((xy - plane.xy * below_lamp) * plane.z, below_lamp);
}
"""

# What has no picture on it is mostly small triangles, so it is shaded at their corners alone.
_VARYING = """
WAY vec3 on_map;
#ifdef AT_CORNERS
WAY vec3 lit, shaded;
#define PASSED
#else
#define PASSED WAY
#endif
PASSED vec3 soft_light, key_light, albedo;
PASSED vec2 uv;
#ifdef GLOSSY
PASSED vec4 halfway_and_shine;
PASSED vec3 surface_normal, mirrored;
#elif defined(TABLE)
PASSED float sheen;
#endif

// Colours are sRGB, taken as gamma 2, and light is linear.
vec3 shown(vec3 paint, float key_share, float soft_share) {
    vec3 key = key_light * key_share, rgb = paint * sqrt(soft_light * soft_share + key);
#ifdef GLOSSY
    float glint = max(dot(normalize(surface_normal), normalize(halfway_and_shine.xyz)), 0.0);
    rgb += mirrored + key * (halfway_and_shine.w * glint / (90.0 - 89.0 * glint));  // glint^90
#elif defined(TABLE)
    rgb += key * sheen;
#endif
    return rgb;
}
"""

_COLOUR_VERTEX = """
uniform vec4 material;  // tiles in a metre, gloss, metal, segment
in vec3 normal, colour;
in vec2 place_m;

void main() {
    vec3 point = place().xyz;
    vec3 facing = mat3(base_from_item) * normal;
    albedo = colour;
    uv = place_m * material.x;

    vec3 to_key = key_position.xyz - point, from_stage = point - vec3(0.45, 0.0, plane_place[0].w);
    float nearness = inversesqrt(dot(to_key, to_key) + 1e-4);
    float far = dot(from_stage, from_stage) * key_colour.w, spill = 1.0 / (1.0 + far * sqrt(far));
    vec3 key_direction = to_key * nearness, to_fill = normalize(fill_position.xyz - point);
    float slant = max(dot(facing, key_direction), 0.0);
    key_light = key_colour.rgb * (min(key_position.w * nearness * nearness, 2.5) * slant * spill);
    soft_light = spill * (ambient_colour.rgb * (0.68 + 0.32 * facing.z)
        + fill_colour.rgb * max(0.8 * dot(facing, to_fill) + 0.2, 0.0));
    soft_light += glow_colour.rgb / (1.0 + pow(dot(point, point) * 60.0, 2.0));

#if defined(GLOSSY) || defined(TABLE)
    vec3 to_eye = normalize(eye.xyz - point), halfway = normalize(key_direction + to_eye);
#endif
#ifdef GLOSSY
    // Metal mirrors the room: a bright ceiling, a dark band of walls, and the table.
    float up = reflect(-to_eye, facing).z;
    soft_light *= mix(1.0, 0.5 + 2.2 * up * up, material.z);
    key_light *= 1.0 - 0.45 * material.z;
    // Low on its sides a thing sees little of the room, and at a slant any gloss mirrors it.
    float low = max(1.0 - 25.0 * abs(from_stage.z), 0.0), grazing = 1.0 - abs(dot(facing, to_eye));
    soft_light *= 1.0 - 0.7 * low * min(1.0 - facing.z, 1.0);
    float fresnel = 0.06 + 0.5 * grazing * grazing * grazing;
    mirrored = sqrt(soft_light) * (material.y * max(up + 0.3, 0.0) * fresnel);
    surface_normal = facing;
    halfway_and_shine = vec4(halfway, 0.7 * material.y + material.z);
#elif defined(TABLE)
    sheen = 0.3 * material.y * pow(max(halfway.z, 0.0), 6.0 + 30.0 * material.y);
#endif

#if defined(TABLE) || defined(FLOOR)
    on_map = vec3((point.xy - plane_place[PLANE].xy) * plane_place[PLANE].z, 0.0);
#else
    // Looking the shadow up a little off the surface keeps it from shading itself.
    point += facing * (0.004 + 1.5 * plane_sizes[PLANE].z);
    vec3 shadow = shadow_of(point);
    float height = (point.z - plane_place[PLANE].w) * plane_sizes[PLANE].x;
    on_map = vec3(shadow.xy / max(shadow.z, 0.01), height + 0.008);
#endif
#ifdef AT_CORNERS
    lit = shown(albedo, 1.0, 1.0);
    shaded = shown(albedo, 0.0, 0.8);
#endif
}
"""

_COLOUR_FRAGMENT = """
uniform sampler2D picture, shadows;  // red: shadow, green: occlusion, blue: the caster's height
out vec4 pixel;

vec3 paint() {
#if defined(PRINT)
    vec2 across = dFdx(uv) / 4.0, down = dFdy(uv) / 4.0;
    vec3 sum = vec3(0.0);
    for (float x = -1.5; x < 2.0; x++)
        for (float y = -1.5; y < 2.0; y++)
            sum += textureGrad(picture, uv + x * across + y * down, across, down).rgb;
    return albedo * sum / 16.0;
#elif defined(PICTURE)
    return albedo * texture(picture, uv).rgb;
#else
    return albedo;
#endif
}

void main() {
#if defined(GLOWING)
    pixel = vec4(paint(), 1.0);
#elif defined(PRINT)
    pixel = vec4(paint() * sqrt(min(soft_light + key_light, 1.2)), 0.0);
#else
    vec3 shade = texture(shadows, on_map.xy).rgb;
    float hidden = clamp((shade.b - max(on_map.z, 0.0)) * 12.0, 0.0, 1.0);
#if defined(TABLE) || defined(FLOOR)
    pixel.rgb = shown(paint(), 1.0 - shade.r, 1.0 - shade.g);
#elif defined(AT_CORNERS)
    pixel.rgb = mix(lit, shaded, hidden);
#else
    pixel.rgb = shown(paint(), 1.0 - hidden, 1.0 - 0.2 * hidden);
#endif
    pixel.a = PLANE == 1 ? ROOM_ALPHA / 255.0 : 1.0;
#endif
}
"""

_LABEL_VERTEX = "out float depth_m; void main() { place(); depth_m = gl_Position.w; }"

_LABEL_FRAGMENT = """
uniform vec4 material;
in float depth_m;
out vec2 label;
void main() { label = vec2(depth_m, material.w); }
"""

# A caster is pressed flat on the plane: away from the lamp for its shadow, or else straight down.
_CAST_VERTEX = """
out float height_m;
void main() {
    vec3 point = (base_from_item * vec4(position, 1.0)).xyz;
    height_m = point.z - plane_place[PLANE].w;
#ifdef SHADOW
    vec3 at = shadow_of(point);
#else
    vec3 at = vec3((point.xy - plane_place[PLANE].xy) * plane_place[PLANE].z, 1.0);
#endif
    // What is below the plane lies beyond the near side of the view.
    gl_Position = vec4(2.0 * at.xy - at.z, 0.2 * height_m - 0.999 * at.z, at.z);
}
"""

_CAST_FRAGMENT = """
in float height_m;
out vec4 pixel;
void main() {
    vec4 sizes = plane_sizes[PLANE];
#ifdef SHADOW
    pixel = vec4(1.0 - height_m * sizes.w, 0.0, height_m * sizes.x, 1.0);
#else
    pixel = vec4(0.0, 1.0 - height_m * sizes.y, 0.0, 0.0);
#endif
}
"""

_DARKEN_VERTEX = """
out vec2 on_map;
void main() { on_map = (place().xy - plane_place[0].xy) * plane_place[0].z; }
"""

_DARKEN_FRAGMENT = """
uniform sampler2D shadows;
in vec2 on_map;
out vec4 pixel;
void main() { pixel = vec4(vec3(sqrt(1.0 - texture(shadows, on_map).a)), 1.0); }
"""


def plane_of(finish: Finish) -> int:
    return int(finish in (Finish.DISTANT, Finish.WALL, Finish.FLOOR))


def program(
    gl: moderngl.Context, purpose: str, finish: Finish, has_picture: bool
) -> moderngl.Program:
    """`purpose` is colour, labels, shadow, occlusion or darken."""
    vertex, fragment = {
        "colour": (_VARYING + _COLOUR_VERTEX, _VARYING + _COLOUR_FRAGMENT),
        "labels": (_LABEL_VERTEX, _LABEL_FRAGMENT),
        "shadow": (_CAST_VERTEX, _CAST_FRAGMENT),
        "occlusion": (_CAST_VERTEX, _CAST_FRAGMENT),
        "darken": (_DARKEN_VERTEX, _DARKEN_FRAGMENT),
    }[purpose]
    switches = [
        finish.name,
        purpose.upper(),
        f"PLANE {plane_of(finish)}",
        f"ROOM_ALPHA {ROOM_ALPHA}.0",
    ]
    if has_picture:
        switches.append("PICTURE")
    elif finish in (Finish.GLOSSY, Finish.DISTANT):
        switches.append("AT_CORNERS")
    head = "#version 330\n" + "".join(f"#define {switch}\n" for switch in switches) + _BLOCKS
    made = gl.program(
        vertex_shader=f"{head}#define WAY out\n{_PLACE}{vertex}",
        fragment_shader=f"{head}#define WAY in\n{fragment}",
    )
    for binding, block in enumerate(("View", "Scene")):
        if isinstance(found := made.get(block, None), moderngl.UniformBlock):
            found.binding = binding
    if "shadows" in made:
        made["shadows"] = 1 + plane_of(finish)
    return made
