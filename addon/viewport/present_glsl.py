"""The GLSL of present.py: it reprojects a frame to the present view, and blends it behind what hides it."""

from .occluders.batches import HOLED, OPAQUE

PARAMS = """
    mat4 start;     // from a pixel's (x, y, 0, 1) to the start of its ray, as the frame's (u w, v w, depth, w)
    mat4 along;     // likewise, to the ray's step for a unit of depth
    vec4 guesses;   // depths that are common in the frame
    vec4 search;    // how many looks to take, an outline's width, the grid's bias, and the retopology offset
    vec4 clip;      // the last two rows and columns of the projection
    vec4 grid;      // the floor's z for a pixel's (x, y, 1), and a margin, which is 0 if there is no grid
    vec4 window;    // the lower left pixel of `in_front`, and the size of the viewport
    vec4 backdrop;
    vec4 blending;  // opacity, gamma (0 for the sRGB curve), whether only to dim, and whether depth hides
"""

_FUNCTIONS = f"#define OPAQUE {OPAQUE}\n#define HOLED {HOLED}"
_FUNCTIONS += """
vec4 fetch(sampler2D image, ivec2 at) {
    return texelFetch(image, clamp(at, ivec2(0), textureSize(image, 0) - 1), 0);
}

vec4 colour_of(vec2 texel) {
    int rgb = int(texel.x);
    return vec4(rgb & 255, (rgb >> 8) & 255, rgb >> 16, floatBitsToInt(texel.y) & 255) / 255.0;
}

// Where the frame shows the point on this pixel's ray that it would have at depth `seen`.
vec2 place_in_frame(vec4 start, vec4 along, float seen) {
    vec4 point = start + along * ((seen - start.z) / along.z);
    return point.xy / point.w;
}

// The depth at which a frame from another view shows this ray: each look finds a better one to look at.
float follow_ray(vec4 start, vec4 along, vec2 size) {
    float seen = params.guesses.x;
    for (int look = 0; look < int(params.search.x); look++) {
        float found = fetch(frame, ivec2(place_in_frame(start, along, seen) * size)).y;
        seen = found < 1e30 ? found : params.guesses[(look + 1) & 3];
    }
    return seen;
}

// The last byte of a surface's depth, as occluders/batches.py writes it.
bool is_selected(float surface) {
    return (floatBitsToInt(surface) & 1) == 1;
}

int opacity_of(float surface) {
    return (floatBitsToInt(surface) & 255) >> 1;
}

// By a surface, by the outline that Blender draws round a selected one, or by what is shown In Front.
bool is_hidden(ivec2 at, float depth) {
    ivec2 marked = ivec2(floor((0.5 * screen + 0.5) * params.window.zw - params.window.xy));
    bool within = all(equal(marked, clamp(marked, ivec2(0), textureSize(in_front, 0) - 1)));
    bool hidden = (within && fetch(in_front, marked).r > 0.5) || fetch(opaque, at).r < depth;
    int width = int(params.search.y);
    for (int side = 0; side < 4 && width > 0; side++) {
        ivec2 beside = at + width * ivec2(side < 2, side >= 2) * (1 - 2 * (side & 1));
        float solid = fetch(opaque, beside).r, veil = fetch(transparent, beside).r;
        hidden = hidden || (solid < depth && is_selected(solid));
        hidden = hidden || (veil < depth && is_selected(veil) && !is_selected(fetch(transparent, at).r));
    }
    return hidden;
}

float buffered_depth() {
    return fetch(buffered, ivec2((0.5 * screen + 0.5) * vec2(textureSize(buffered, 0)))).r;
}

// What to test against the viewport's depth buffer, so that wires before the scan stay but the grid does not.
float tested_depth(float depth, bool over_grid) {
    float z = (params.clip.y - params.clip.x * depth) / (params.clip.w - params.clip.z * depth);
    float floor_z = dot(params.grid.xyz, vec3(screen, 1.0));
    if (over_grid && params.grid.w > 0.0 && floor_z < 1.0) {
        float margin = params.grid.w + params.search.z * abs(floor_z + params.clip.x);
        float there = 2.0 * buffered_depth() - 1.0;
        z = there < floor_z + margin ? min(z, floor_z - margin) : z;
    }
    return clamp(0.5 * z + 0.5 - 2e-7, 0.0, 1.0 - 2e-7);
}

vec3 to_light(vec3 colour) {
    vec3 srgb = mix(colour / 12.92, pow((colour + 0.055) / 1.055, vec3(2.4)), step(0.04045, colour));
    return params.blending.y > 0.0 ? pow(colour, vec3(params.blending.y)) : srgb;
}
"""

_BY_WRITING = "void test_depth(float depth) { gl_FragDepth = depth; }"
_BY_READING = "void test_depth(float depth) { if (params.blending.w > 0.0 && depth > buffered_depth()) { discard; } }"

_MAIN = """
void main() {
    vec4 start = params.start * vec4(screen, 0.0, 1.0), along = params.along * vec4(screen, 0.0, 1.0);
    vec2 size = vec2(textureSize(frame, 0));
    vec2 place = place_in_frame(start, along, follow_ray(start, along, size));
    vec2 at = place * size - 0.5, part = fract(at);
    vec4 scan = vec4(0.0);
    float seen = 1e30;
    for (int corner = 0; corner < 4; corner++) {
        ivec2 offset = ivec2(corner & 1, corner >> 1);
        vec2 weights = abs(vec2(1 - offset) - part);
        float weight = weights.x * weights.y;
        vec2 texel = fetch(frame, ivec2(floor(at)) + offset).xy;
        scan += weight * colour_of(texel);
        seen = weight > 0.01 ? min(seen, texel.y) : seen;
    }
    float depth = (seen - start.z) / along.z;
    depth -= 1e-3 * abs(depth);
    ivec2 pixel = ivec2((vec2(0.5, -0.5) * screen + 0.5) * params.window.zw);
    // Just past the frame's edge, its last pixels are a better guess than nothing.
    if (!(along.z > 0.0 && seen < 1e30 && all(lessThan(abs(place - 0.5), vec2(0.65)))) || is_hidden(pixel, depth)) {
        discard;
    }
    // A scan is drawn over a surface that it shows through, as much less as that is opaque.
    // Where the surface has holes, the depth buffer decides.
    float veil = fetch(transparent, pixel).r;
    bool is_behind = veil < depth, has_holes = opacity_of(veil) == HOLED;
    float before = veil < 1e30 && !has_holes ? min(depth, veil - 1e-2 * abs(veil) - params.search.w) : depth;
    test_depth(tested_depth(before, !(is_behind && has_holes)));
    scan *= params.blending.x * (is_behind && !has_holes ? 1.0 - float(opacity_of(veil)) / float(OPAQUE) : 1.0);

    // Blender blends in light, whereas a scan was trained to blend in its own encoding.
    // The two agree here wherever what lies behind the scan has the backdrop's colour.
    float transmittance = clamp(1.0 - scan.a, 0.0, 1.0);
    float through = to_light(vec3(transmittance)).r;
    vec3 wanted = to_light(clamp(scan.rgb + transmittance * params.backdrop.rgb, 0.0, 1.0));
    result = vec4(max(wanted - through * to_light(params.backdrop.rgb), 0.0), 1.0 - through);
    ivec2 upright = ivec2((0.5 * screen + 0.5) * params.window.zw);
    if (fetch(images_depth, upright).r < depth) {  // what the scan takes away of an image is put back
        vec4 front = fetch(images, upright);
        vec3 encoded = pow(max(front.rgb, 0.0) / max(front.a, 1e-4), vec3(1.0 / 2.2));
        result.rgb = mix(result.rgb, result.a * to_light(encoded), front.a);
    }
    result = params.blending.z > 0.0 ? vec4(through) : result;
}
"""


def fragment(writes_depth: bool) -> str:
    """Return the fragment stage. It leaves the depth test to the card, or else makes it on a copy of the depths."""
    return _FUNCTIONS + (_BY_WRITING if writes_depth else _BY_READING) + _MAIN
