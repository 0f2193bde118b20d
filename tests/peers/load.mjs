// node load.mjs three|libspz FILE...: prints a JSON list of what that library makes of each file.
import { readFileSync } from "node:fs";
import { extname } from "node:path";

async function three(bytes, suffix) {
  const loader = async (name) => (await import(`three/addons/loaders/${name}.js`))[name];
  const buffer = new Uint8Array(bytes).buffer;
  let geometry;
  if (suffix === ".glb" || suffix === ".gltf") {
    const Extension = await loader("GLTFGaussianSplatLoaderExtension");
    const gltf = new (await loader("GLTFLoader"))().register((parser) => new Extension(parser));
    (await gltf.parseAsync(buffer, "")).scene.traverse((object) => (geometry ??= object.splatGeometry));
  } else {
    const names = { ".ply": "GaussianSplatPLYLoader", ".splat": "SPLATLoader", ".ksplat": "KSPLATLoader", ".spz": "SPZLoader" };
    geometry = await new (await loader(names[suffix]))().parse(buffer);
  }
  const unpacked = (name, array) => (name.startsWith("spherical") ? new Uint8Array(array.buffer, array.byteOffset, array.byteLength) : array);
  return Object.fromEntries(Object.entries(geometry.attributes).map(([name, { array }]) => [name, [...unpacked(name, array)]]));
}

async function libspz(bytes) {
  const spz = await (await import("@adobe/spz")).default();
  const cloud = spz.loadSpzFromBuffer(bytes, { to: spz.CoordinateSystem.UNSPECIFIED });
  const arrays = ["positions", "scales", "rotations", "alphas", "colors", "sh"].map((name) => [name, [...cloud[name]].map(String)]);
  return { ...Object.fromEntries(arrays), antialiased: cloud.antialiased };
}

console.log = console.error; // libspz reports its progress
globalThis.self ??= globalThis;
globalThis.ProgressEvent ??= class extends Event {};
const [library, ...files] = process.argv.slice(2);
const results = [];
for (const file of files) results.push(await { three, libspz }[library](readFileSync(file), extname(file).toLowerCase()));
process.stdout.write(JSON.stringify(results));
