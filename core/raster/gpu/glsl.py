"""The shaders of the GPU fill. The first does for one splat what `project` and `shade` do on the processor.

Blender's own process imports this, so it needs no Numba.
"""

from ...lod import quantisation
from .buffer_layout import GPU_VIEW, SPLAT_TEXELS, TEXEL, WIDTH

QUADS = 256  # in each instance, as cards are slow to begin one
# Colours are summed in 16-bit integers, which reach this. A card may round each sum of half floats down, and darken it.
_BRIGHTEST = 8

PARAMS = """
    mat4 motion;  // from the space that the views lead to, to the like space of the present camera
    vec4 frame;   // its size, and the pixel of its optical axis
    vec4 lens;    // its near and far depths, 1 if it has perspective, and the least that this divides by
    vec4 counts;  // of the splats to draw, and of the texels of each
"""


def _defined(**constants: int) -> str:
    return "".join(f"#define {name} ({value})\n" for name, value in constants.items())


def _view_readers() -> str:
    """Return a GLSL function for each field of a GPU_VIEW.

    For the origin it is `view_origin(at)`, where `at` is the view's first texel. A field of several texels is read one
    at a time, as in `view_matrix(at + 2)`.
    """
    source = "vec4 texel(sampler2D table, int at) { return texelFetch(table, ivec2(at % WIDTH, at / WIDTH), 0); }\n"
    for field, (dtype, offset, *_) in (GPU_VIEW.fields or {}).items():
        size = min(dtype.itemsize // 4, 4)
        kind, channels = "float" if size == 1 else f"vec{size}", "xyzw"[offset % TEXEL // 4 :][:size]
        source += f"{kind} view_{field}(int at) {{ return texel(views, at + {offset // TEXEL}).{channels}; }}\n"
    return source


_CONSTANTS = _defined(
    **{name: value for name, value in vars(quantisation).items() if name.isupper()},
    WIDTH=WIDTH,
    QUADS=QUADS,
    SPLAT_TEXELS=SPLAT_TEXELS,
    VIEW_TEXELS=GPU_VIEW.itemsize // TEXEL,
)

_SHADE = """
uvec4 words(ivec2 splat, int part) {
    return texelFetch(splats, splat + ivec2(part, 0), 0);
}

vec2 halves(uint word) {
    return vec2(float(word & 65535u), float(word >> 16u)) - 32768.0;
}

vec4 quarters(uint word) {
    return vec4((uvec4(word) >> uvec4(0u, 8u, 16u, 24u)) & uvec4(255u)) - 128.0;
}

// What four functions of the basis add to red, green and blue, in steps.
vec3 weigh(uvec3 coded, vec4 basis) {
    vec4 a = quarters(coded.x), b = quarters(coded.y), c = quarters(coded.z);
    return basis.x * a.xyz + basis.y * vec3(a.w, b.xy) + basis.z * vec3(b.zw, c.x) + basis.w * c.yzw;
}

vec3 harmonics(ivec2 splat, int degree, vec3 direction) {
    float x = direction.x, y = direction.y, z = direction.z, xx = x * x, yy = y * y, zz = z * z;
    uvec4 a = words(splat, SPLAT_TEXELS);
    vec3 sum = weigh(a.xyz, 0.48860251 * vec4(0.0, -y, z, -x));
    if (degree > 1) {
        uvec4 b = words(splat, SPLAT_TEXELS + 1), c = degree > 2 ? words(splat, SPLAT_TEXELS + 2) : uvec4(0u);
        float ring = 0.45704580 - 2.28522900 * zz;
        vec3 third = vec3(0.59004359 * y * (yy - 3.0 * xx), 2.89061144 * x * y * z, y * ring);
        vec3 pairs = 1.09254843 * vec3(x * y, -y * z, -x * z);
        sum += weigh(uvec3(a.w, b.xy), vec4(pairs.xy, 0.94617470 * zz - 0.31539157, pairs.z));
        sum += weigh(uvec3(b.zw, c.x), vec4(0.54627422 * (xx - yy), degree > 2 ? third : vec3(0.0)));
        if (degree > 2) {
            vec2 last = vec2(1.44530572 * z * (xx - yy), 0.59004359 * x * (3.0 * yy - xx));
            sum += weigh(c.yzw, vec4(z * (1.86588166 * zz - 1.11952900), x * ring, last));
        }
    }
    return sum * intBitsToFloat((int(a.x & 255u) << 20) + LEAST_HARMONIC_STEP);
}

vec3 colour_of(ivec2 splat, uvec2 coded, int view, vec3 from_eye) {
    vec4 captured = vec4(vec3(halves(coded.x), halves(coded.y).x) / float(COLOUR_STEPS), 1.0);
    int degree = int(view_degree(view));
    if (degree > 0) {
        vec3 ray = from_eye * view_perspective(view) + view_ray_direction(view);
        captured.rgb += harmonics(splat, degree, normalize(ray));
    }
    vec4 red = view_colour(view), green = view_colour(view + 1), blue = view_colour(view + 2);
    return max(vec3(dot(red, captured), dot(green, captured), dot(blue, captured)), 0.0);
}
"""

_PROJECT = """
// A row of the Jacobian times the splat's Cholesky factor, in steps.
vec3 on_screen(vec3 row, uvec3 coded) {
    vec2 a = halves(coded.x), b = halves(coded.y), c = halves(coded.z);
    return vec3(dot(row, vec3(a, b.y)), row.y * b.x + row.z * c.x, row.z * c.y);
}

// Hold a pixel from the optical axis to within so many half frames of the middle.
vec2 within(vec2 pixel, float reach) {
    vec2 middle = 0.5 * params.frame.xy - params.frame.zw, most = 0.5 * reach * params.frame.xy;
    return clamp(pixel, middle - most, middle + most);
}

void main() {
    int number = int(params.counts.x) - 1 - (gl_InstanceID * QUADS + int(corner.z));  // the farthest first
    ivec2 entry = ivec2(texel(order, max(number, 0)).xy);
    ivec2 splat = ivec2(entry.x % WIDTH * int(params.counts.y), entry.x / WIDTH);
    int view = VIEW_TEXELS * (entry.y >> 1);
    uvec4 first = words(splat, 0), second = words(splat, 1);

    mat4 rows = mat4(view_matrix(view), view_matrix(view + 1), view_matrix(view + 2), vec4(0.0, 0.0, 0.0, 1.0));
    rows = rows * transpose(params.motion);
    vec4 mx = rows[0], my = rows[1], mz = rows[2];
    vec4 from_eye = vec4(uintBitsToFloat(first.xyz) - view_origin(view), 1.0);
    float depth = dot(mz, from_eye), scale = 1.0 / max(depth * params.lens.z, params.lens.w);
    vec2 pixel = vec2(dot(mx, from_eye), dot(my, from_eye)) * scale, reach = view_reach(view);
    vec2 slope = within(pixel, reach.x) * params.lens.z;
    float unit = scale * intBitsToFloat((int((second.w >> 16u) & 63u) + 127 + LEAST_EXPONENT) << 23);
    uvec3 shape = uvec3(first.w, second.xy);
    vec3 u = on_screen(mx.xyz - slope.x * mz.xyz, shape) * unit, v = on_screen(my.xyz - slope.y * mz.xyz, shape) * unit;

    float dilation = view_dilation(view), filters = dilation + view_blur(view);
    float trace = dot(u, u) + dot(v, v), sharp = dot(cross(u, v), cross(u, v));
    float dilated = sharp + dilation * (trace + dilation), blurred = sharp + filters * (trace + filters);
    float root = float(second.w >> 22u) / float(OPACITY_STEPS);
    float gain = (entry.y & 1) == 1 ? view_merged_gain(view) : 1.0;
    float opacity = min(root * root * view_opacity(view) * gain * sqrt(dilated / blurred), view_most_opacity(view));
    float cutoff = min(2.0 * log(max(opacity, 1e-30) / view_least_alpha(view)), view_cutoff(view));
    bool shows = number >= 0 && cutoff > 0.0 && blurred < 1e37 && depth >= params.lens.x && depth <= params.lens.y;
    shows = shows && all(equal(pixel, within(pixel, reach.y)));

    float width = sqrt(dot(u, u) + filters);
    place = vec4(corner.xy * sqrt(max(cutoff, 0.0)), cutoff, depth);
    vec2 offset = vec2(width * place.x, (dot(u, v) * place.x + sqrt(blurred) * place.y) / width);
    colour = vec4(colour_of(splat, second.zw, view, from_eye.xyz), opacity);
    most = view_most_alpha(view);
    vec2 position = 2.0 * (pixel + params.frame.zw + offset) / params.frame.xy - 1.0;
    gl_Position = vec4(shows ? position : vec2(2.0), 0.0, 1.0);
}
"""

VERTEX = _CONSTANTS + _view_readers() + _SHADE + _PROJECT

FRAGMENT = _defined(BRIGHTEST=_BRIGHTEST)
FRAGMENT += """void main() {
    float apart = dot(place.xy, place.xy);
    ivec2 pixel = min(ivec2(gl_FragCoord.xy), textureSize(surfaces, 0) - 1);
    if (apart > place.z || texelFetch(surfaces, pixel, 0).r < place.w) {
        discard;
    }
    float alpha = min(colour.a * exp(-0.5 * apart), most);
    colours = alpha * vec4(colour.rgb / float(BRIGHTEST), 1.0);
    depths = alpha * vec4(place.w, 1.0, 0.0, 1.0);
}"""

# As on the processor, a pixel that is all but opaque lets nothing through.
FINISH = _defined(BRIGHTEST=_BRIGHTEST)
FINISH += """void main() {
    ivec2 at = ivec2((0.5 * screen + 0.5) * vec2(textureSize(blended, 0)));
    vec4 sum = texelFetch(blended, at, 0), deep = texelFetch(weighted, at, 0);
    sum.rgb *= float(BRIGHTEST);
    ivec4 levels = ivec4(255.0 * clamp(sum.a > 127.0 / 128.0 ? sum / sum.a : sum, 0.0, 1.0) + 0.5);
    float depth = deep.g > 0.0 ? deep.r / deep.g : 1e38;
    int bits = floatBitsToInt(abs(depth) < 1e-30 ? 1e-30 : depth);
    result = vec4(levels.r | (levels.g << 8) | (levels.b << 16), intBitsToFloat((bits & ~255) | levels.a), 0.0, 0.0);
}"""

# Python can send only floats, and cannot write to part of a texture. So new splats are drawn into their lines.
COPY_VERTEX = """void main() {
    screen = corner;
    gl_Position = vec4(corner.x, corner.y < 0.0 ? band.x : band.y, 0.0, 1.0);
}"""
COPY_FRAGMENT = """void main() {
    result = floatBitsToUint(texelFetch(fresh, ivec2(gl_FragCoord.xy) - ivec2(0, first), 0));
}"""
