// Vectors, quaternions (w, x, y, z), and packed tracks read at any time.
const plus = (a, b) => a.map((value, k) => value + b[k]);
const minus = (a, b) => a.map((value, k) => value - b[k]);
const times = (a, factor) => a.map((value) => value * factor);
const dot = (a, b) => a.reduce((sum, value, k) => sum + value * b[k], 0);
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const unit = (a) => times(a, 1 / (Math.hypot(...a) || 1));
const turned = ([w, ...axis], v) => plus(v, times(cross(axis, plus(cross(axis, v), times(v, w))), 2));
const composed = ([a, ...u], [b, ...v]) => [a * b - dot(u, v), ...plus(plus(times(v, a), times(u, b)), cross(u, v))];
const about = (axis, angle) => [Math.cos(angle / 2), ...times(axis, Math.sin(angle / 2))];

// A track that never changes has one row.
function row(values, index, width) {
  const first = Math.min(index * width, values.length - width), found = [];
  for (let k = 0; k < width; k++) found.push(values[first + k]);
  return found;
}

// The frame before a time, and how far the time is towards the next. Frames are evenly spaced.
function frameAt({ frames, duration }, t) {
  const exact = duration ? Math.min(Math.max(t / duration, 0), 1) * (frames - 1) : 0;
  return { index: Math.floor(exact), share: exact % 1 };
}

function pointAt(values, { index, share }) {
  return plus(times(row(values, index, 3), 1 - share), times(row(values, index + 1, 3), share));
}

function turnAt(values, { index, share }) {
  const a = unit(row(values, index, 4)), b = unit(row(values, index + 1, 4));
  const cosine = dot(a, b), angle = Math.acos(Math.min(Math.abs(cosine), 1)) || 1e-9;
  return unit(plus(times(a, Math.sin((1 - share) * angle)), times(b, Math.sin(share * angle) * (cosine < 0 ? -1 : 1))));
}

// Every mesh of an actor, with its pose in the world.
function piecesOf(actor, frame, opacity) {
  const poses = [];
  for (const body of actor.bodies) {
    const place = pointAt(body.places, frame), turn = turnAt(body.turns, frame), parent = poses[body.parent];
    poses.push(parent ? { place: plus(parent.place, turned(parent.turn, place)), turn: composed(parent.turn, turn) } : { place, turn });
  }
  return actor.bodies.flatMap((body, k) => body.meshes.map((mesh) => ({ mesh, ...poses[k], ghost: actor.ghost, opacity })));
}

// Undoes arrays.py: each {array: [type, first byte, rows, bytes in a row]} becomes a typed array.
async function unpacked(text) {
  const { bytes, content } = JSON.parse(text);
  const raw = atob(bytes), squeezed = new Uint8Array(raw.length);
  for (let k = 0; k < raw.length; k++) squeezed[k] = raw.charCodeAt(k);
  const stream = new Blob([squeezed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const all = new Uint8Array(await new Response(stream).arrayBuffer());
  const TYPES = { float32: Float32Array, int16: Int16Array, uint32: Uint32Array };
  const revived = (value) => {
    if (Array.isArray(value)) return value.map(revived);
    if (value === null || typeof value !== "object") return value;
    if (!value.array) return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, revived(each)]));
    const [type, first, rows, width] = value.array, made = new Uint8Array(rows * width);
    for (let b = 0; b < width; b++) for (let r = 0; r < rows; r++) made[r * width + b] = all[first + b * rows + r];
    return new TYPES[type](made.buffer);
  };
  return revived(content);
}
