"""The shaders of the GPU fill. The first does for one splat what `project` and `shade` do on the processor.

Blender's own process imports this, so it needs no Numba.
"""

import numpy as np

from ...lod.float_rows import float_row, offsets_of
from .buffer_layout import GPU_VIEW, TEXEL


def _readers(name: str, record: np.dtype[np.void]) -> str:
    """Return a GLSL function for each field of a record, which reads it from the texture of such records.

    For a view's origin it is `view_origin(at)`, where `at` is the view's first texel. A field of several texels is read
    one at a time, as in `view_matrix(at + 2)`.
    """
    source = f"#define {name.upper()}_TEXELS {record.itemsize // TEXEL}\n"
    for field, offset in offsets_of(record).items():
        size = min(record[field].itemsize // 4, 4)
        kind, channels = "float" if size == 1 else f"vec{size}", "xyzw"[offset % 4 :][:size]
        source += f"{kind} {name}_{field}(int at) {{ return texel({name}s, at + {offset // 4}).{channels}; }}\n"
    return source


_TEXEL = """
vec4 texel(sampler2D table, int at) {
    int width = textureSize(table, 0).x;
    return texelFetch(table, ivec2(at % width, at / width), 0);
}
"""

_PROJECT = """
// What four functions of the basis add to red, green and blue.
vec3 weigh(int at, vec4 basis) {
    vec4 red = splat_harmonics(at), green = splat_harmonics(at + 1), blue = splat_harmonics(at + 2);
    return vec3(dot(red, basis), dot(green, basis), dot(blue, basis));
}

vec3 harmonics(int at, int degree, vec3 direction) {
    float x = direction.x, y = direction.y, z = direction.z, xx = x * x, yy = y * y, zz = z * z;
    vec3 sum = weigh(at, 0.48860251 * vec4(0.0, -y, z, -x));
    if (degree > 1) {
        float ring = 0.45704580 - 2.28522900 * zz;
        vec3 third = vec3(0.59004359 * y * (yy - 3.0 * xx), 2.89061144 * x * y * z, y * ring);
        vec3 pairs = 1.09254843 * vec3(x * y, -y * z, -x * z);
        sum += weigh(at + 3, vec4(pairs.xy, 0.94617470 * zz - 0.31539157, pairs.z));
        sum += weigh(at + 6, vec4(0.54627422 * (xx - yy), degree > 2 ? third : vec3(0.0)));
        if (degree > 2) {
            vec2 last = vec2(1.44530572 * z * (xx - yy), 0.59004359 * x * (3.0 * yy - xx));
            sum += weigh(at + 9, vec4(z * (1.86588166 * zz - 1.11952900), x * ring, last));
        }
    }
    return sum;
}

vec3 colour_of(int at, int view, vec3 from_eye) {
    vec4 captured = vec4(splat_colour(at), 1.0);
    int degree = int(view_degree(view));
    if (degree > 0) {
        captured.rgb += harmonics(at, degree, normalize(from_eye * view_perspective(view) + view_ray_direction(view)));
    }
    vec4 red = view_colour(view), green = view_colour(view + 1), blue = view_colour(view + 2);
    return max(vec3(dot(red, captured), dot(green, captured), dot(blue, captured)), 0.0);
}

// A row of the Jacobian times the splat's Cholesky factor.
vec3 on_screen(vec3 row, int at) {
    vec4 a = splat_factor(at), b = splat_factor(at + 1);
    return vec3(dot(row, a.xyw), row.y * a.z + row.z * b.x, row.z * b.y);
}

void main() {
    vec2 entry = texel(order, gl_InstanceID).xy;
    int view = VIEW_TEXELS * int(entry.y);
    int at = int(view_first_line(view)) * textureSize(splats, 0).x + int(entry.x) * int(view_splat_texels(view));

    vec4 mx = view_matrix(view), my = view_matrix(view + 1), mz = view_matrix(view + 2);
    vec4 from_eye = vec4(splat_centre(at) - view_origin(view), 1.0);
    float depth = dot(mz, from_eye), scale = 1.0 / max(depth * view_perspective(view), view_least_divisor(view));
    vec2 pixel = vec2(dot(mx, from_eye), dot(my, from_eye)) * scale;
    vec2 slope = clamp(pixel, view_slopes(view).xz, view_slopes(view).yw) * view_perspective(view);
    vec3 u = on_screen(mx.xyz - slope.x * mz.xyz, at) * scale, v = on_screen(my.xyz - slope.y * mz.xyz, at) * scale;

    float dilation = view_dilation(view), filters = dilation + view_blur(view);
    float trace = dot(u, u) + dot(v, v), sharp = dot(cross(u, v), cross(u, v));
    float dilated = sharp + dilation * (trace + dilation), blurred = sharp + filters * (trace + filters);
    float gain = entry.x < view_node_count(view) ? view_merged_gain(view) : 1.0;
    float opacity = splat_opacity(at) * view_opacity(view) * gain * sqrt(dilated / blurred);
    opacity = min(opacity, view_most_opacity(view));
    float cutoff = min(2.0 * log(max(opacity, 1e-30) / view_least_alpha(view)), view_cutoff(view));
    bool shows = cutoff > 0.0 && blurred < 1e37 && depth >= view_near(view) && depth <= view_far(view);

    float width = sqrt(dot(u, u) + filters);
    place = vec4(corner * sqrt(max(cutoff, 0.0)), cutoff, depth);
    vec2 offset = vec2(width * place.x, (dot(u, v) * place.x + sqrt(blurred) * place.y) / width);
    colour = vec4(colour_of(at, view, from_eye.xyz), opacity);
    most = view_most_alpha(view);
    shows = shows && all(equal(pixel, clamp(pixel, view_centres(view).xz, view_centres(view).yw)));
    vec2 position = 2.0 * (pixel + view_centre(view) + offset) / size - 1.0;
    gl_Position = vec4(shows ? position : vec2(2.0), 0.0, 1.0);
}
"""

VERTEX = _TEXEL + _readers("view", GPU_VIEW) + _readers("splat", float_row(3)) + _PROJECT

FRAGMENT = """void main() {
    float apart = dot(place.xy, place.xy);
    ivec2 pixel = min(ivec2(gl_FragCoord.xy), textureSize(surfaces, 0) - 1);
    if (apart > place.z || texelFetch(surfaces, pixel, 0).r < place.w) {
        discard;
    }
    float alpha = min(colour.a * exp(-0.5 * apart), most);
    colours = alpha * vec4(colour.rgb, 1.0);
    depths = alpha * vec4(place.w, 0.0, 0.0, 1.0);
}"""

# As on the processor, a pixel that is all but opaque lets nothing through.
FINISH = """void main() {
    ivec2 at = ivec2((0.5 * screen + 0.5) * vec2(textureSize(blended, 0)));
    vec4 sum = texelFetch(blended, at, 0), deep = texelFetch(weighted, at, 0);
    ivec4 levels = ivec4(255.0 * clamp(sum.a > 127.0 / 128.0 ? sum / sum.a : sum, 0.0, 1.0) + 0.5);
    float depth = deep.a > 0.0 ? deep.r / deep.a : 1e38;
    int bits = floatBitsToInt(abs(depth) < 1e-30 ? 1e-30 : depth);
    result = vec4(levels.r | (levels.g << 8) | (levels.b << 16), intBitsToFloat((bits & ~255) | levels.a), 0.0, 0.0);
}"""
