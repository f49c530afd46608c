// Draws a replay's ground, ink, trails, robots and shadows with WebGL 2. It knows nothing of time bars.
function createPainter(canvas, data) {
  const gl = canvas.getContext("webgl2", { stencil: true, alpha: false, preserveDrawingBuffer: true });
  if (!gl) return null;
  const { ground } = data;
  const SKY = [1, 1, 1];
  const GHOST_SWELL = 1.02; // or a ghost that agrees would flicker in and out of the robot's skin
  const SUN = unit(data.up[2] ? [-0.3, 0.45, 1] : [-0.35, 0.55, 1]);

  function program(vertex, fragment) {
    const made = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, `out vec4 pixel; ${fragment}`]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, `#version 300 es\nprecision highp float; uniform mat4 lens; uniform vec3 eye; ${source}`);
      gl.compileShader(shader);
      gl.attachShader(made, shader);
    }
    gl.linkProgram(made);
    const places = {};
    const set = (values) => {
      for (const [name, value] of Object.entries(values)) {
        const place = (places[name] ??= gl.getUniformLocation(made, name));
        if (value.length === 16) gl.uniformMatrix4fv(place, false, value);
        else gl[`uniform${value.length ?? 1}fv`](place, value.length ? value : [value]);
      }
    };
    return (values) => (gl.useProgram(made), set(values), set);
  }

  // Positions are taken from the eye before the lens, which keeps a far-travelled robot steady.
  const PLACED = `layout(location=0) in vec3 vertex; uniform vec3 place; uniform vec4 turn;
    vec3 turned(vec3 v) { return v + 2. * cross(turn.yzw, cross(turn.yzw, v) + turn.x * v); }`;
  const solid = program(
    `${PLACED} layout(location=1) in vec3 normal; uniform vec4 swell; out vec3 n, p;
    void main() {
      p = place - eye + turned(mix(swell.xyz, vertex, swell.w)); n = turned(normal);
      gl_Position = lens * vec4(p, 1);
    }`,
    `in vec3 n, p; uniform vec4 colour; uniform vec3 sun, up;
    void main() {
      vec3 v = normalize(-p), m = normalize(gl_FrontFacing ? n : -n);
      float light = .3 + .14 * dot(m, up) + .5 * max(dot(m, sun), 0.) + .32 * max(dot(m, v), 0.);
      float gloss = .1 * pow(max(dot(m, normalize(sun + v)), 0.), 28.) + .035 * pow(1. - abs(dot(m, v)), 3.);
      pixel = vec4(pow(pow(colour.rgb, vec3(2.2)) * light + gloss, vec3(1. / 2.2)), colour.a);
    }`,
  );
  const shade = program(
    `${PLACED} uniform vec3 sun; uniform float level; out float height;
    void main() {
      vec3 p = place + turned(vertex); height = p.z - level;
      gl_Position = lens * vec4(p - sun * height / sun.z - eye, 1);
    }`,
    `in float height; uniform float slack;
    void main() { if (height < -slack) discard; pixel = vec4(.05, .07, .12, .24); }`,
  );
  const grid = program(
    `layout(location=0) in vec2 corner; uniform vec3 centre; uniform vec2 size; out vec3 p;
    void main() { p = centre + vec3(corner * size, 0); gl_Position = lens * vec4(p - eye, 1); }`,
    `in vec3 p; uniform vec3 centre, rule; uniform vec4 face; uniform float cell, reach;
    void main() {
      vec2 at = (p.xy - centre.xy) / cell, step = fwidth(at);
      vec2 line = (1. - min(abs(fract(at - .5) - .5) / step, 1.)) * (1. - smoothstep(.06, .35, step));
      float ruled = .75 * max(line.x, line.y), near = 1. - smoothstep(.1, 1., length(p - eye) / reach);
      pixel = vec4(mix(mix(vec3(1), face.rgb, face.a), rule, ruled), near);
    }`,
  );
  const ink = program(
    `layout(location=0) in vec3 vertex; layout(location=1) in float gone; uniform float now;
    void main() { gl_Position = gone > now ? lens * vec4(vertex - eye, 1) : vec4(2, 2, 2, 1); }`,
    "uniform vec4 colour; void main() { pixel = colour; }",
  );
  // Each segment is a strip of the same width on the screen, cut where it passes behind the eye.
  const stroke = program(
    `layout(location=0) in vec3 from; layout(location=1) in vec3 to; uniform vec2 screen;
    uniform float width, near, lift;
    void main() {
      vec3 moved = vec3(0, 0, lift) - eye;
      vec4 a = lens * vec4(from + moved, 1), b = lens * vec4(to + moved, 1);
      if (max(a.w, b.w) < near) { gl_Position = vec4(2, 2, 2, 1); return; }
      if (a.w < near) a = mix(a, b, (near - a.w) / (b.w - a.w));
      if (b.w < near) b = mix(b, a, (near - b.w) / (a.w - b.w));
      vec2 along = normalize((b.xy / b.w - a.xy / a.w) * screen + vec2(1e-6, 0));
      float end = float(gl_VertexID / 2), side = float(gl_VertexID % 2) * 2. - 1.;
      gl_Position = end < .5 ? a : b;
      gl_Position.xy += (vec2(-along.y, along.x) * side + along * (end - .5)) * width / screen * gl_Position.w;
    }`,
    "uniform vec4 colour; void main() { pixel = colour; }",
  );

  // Each attribute is [values, size, stride, offset], the last two in numbers and only for instances.
  function geometry(attributes, faces) {
    const made = gl.createVertexArray();
    gl.bindVertexArray(made);
    attributes.forEach(([values, size, stride = 0, offset = 0], place) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
      gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
      gl.enableVertexAttribArray(place);
      gl.vertexAttribPointer(place, size, gl.FLOAT, false, 4 * stride, 4 * offset);
      gl.vertexAttribDivisor(place, stride ? 1 : 0);
    });
    if (!faces) return made;
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, faces, gl.STATIC_DRAW);
    return () => {
      gl.bindVertexArray(made);
      gl.drawElements(gl.TRIANGLES, faces.length, gl.UNSIGNED_INT, 0);
    };
  }

  function normals({ vertices, faces }) {
    const sums = new Float32Array(vertices.length);
    for (let f = 0; f < faces.length; f += 3) {
      const [a, b, c] = [0, 1, 2].map((k) => row(vertices, faces[f + k], 3));
      const normal = cross(minus(b, a), minus(c, a));
      for (let k = 0; k < 9; k++) sums[3 * faces[f + (k % 3)] + Math.floor(k / 3)] += normal[Math.floor(k / 3)];
    }
    for (let v = 0; v < sums.length / 3; v++) sums.set(unit(row(sums, v, 3)), 3 * v);
    return sums;
  }

  const meshes = data.meshes.map((mesh) => ({ ...mesh, draw: geometry([[mesh.vertices, 3], [normals(mesh), 3]], mesh.faces) }));
  const inks = data.inks.map((each) => {
    const faces = Uint32Array.from({ length: 1.5 * each.gone.length }, (_, k) => 4 * Math.floor(k / 6) + [0, 1, 2, 0, 2, 3][k % 6]);
    return { ...each, draw: geometry([[each.corners, 3], [each.gone, 1]], faces) };
  });
  const lines = data.lines.map((line) => {
    const stride = line.dashed ? 6 : 3;
    const count = line.dashed ? line.points.length / 6 : line.points.length / 3 - 1;
    return { ...line, count, array: geometry([[line.points, 3, stride, 0], [line.points, 3, stride, 3]]) };
  });
  const floor = geometry([[new Float32Array([-0.5, -0.5, 0.5, -0.5, 0.5, 0.5, -0.5, 0.5]), 2]], new Uint32Array([0, 1, 2, 0, 2, 3]));
  const rgb = (hex) => [1, 3, 5].map((k) => parseInt(hex.slice(k, k + 2), 16) / 255);
  const scenery = data.scenery.map((part) => ({ ...part, place: [0, 0, 0], turn: [1, 0, 0, 0] }));

  // `pieces` are {mesh, place, turn, ghost, opacity}, and `shows(run)` says whose trails to draw.
  // Among several results, the obstacles and ink are those of the one that is `followed`.
  return function paint(view, pieces, now, shows, followed) {
    const own = (each) => each.layer === followed;
    const seen = { lens: view.lens, eye: view.eye };
    const all = [...scenery.filter(own), ...pieces].map((piece) => ({ ...piece, mesh: meshes[piece.mesh] }));
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.depthMask(true);
    gl.clearColor(...SKY, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT | gl.STENCIL_BUFFER_BIT);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);

    // The ground, its ink and its shadows are painted in order, so none flickers through another.
    gl.disable(gl.DEPTH_TEST);
    gl.enable(gl.STENCIL_TEST);
    gl.stencilFunc(gl.ALWAYS, 1, 255);
    gl.stencilOp(gl.KEEP, gl.KEEP, gl.REPLACE);
    const reach = ground.bounded ? 1e9 : 50 * data.size + 3 * view.distance;
    const [x, y] = view.target.map((value) => ground.cell * Math.round(value / ground.cell));
    grid({
      ...seen, reach, cell: ground.cell,
      centre: ground.bounded ? ground.centre : [x, y, ground.centre[2]],
      size: ground.bounded ? ground.size : [2 * reach, 2 * reach],
      rule: rgb(ground.bounded ? "#b0b8c5" : "#808b9c"),
      face: [...rgb(ground.bounded ? "#f8f9fb" : "#e6eaf0"), +ground.solid],
    });
    floor();
    for (const each of inks.filter(own)) ink({ ...seen, now, colour: each.colour }), each.draw();
    gl.stencilFunc(gl.EQUAL, 1, 255);
    gl.stencilOp(gl.KEEP, gl.KEEP, gl.INCR);
    let set = shade({ ...seen, sun: SUN, level: ground.centre[2], slack: 1e-3 * data.size });
    for (const { mesh, place, turn, ghost } of all) if (!ghost) set({ place, turn }), mesh.draw();
    gl.disable(gl.STENCIL_TEST);

    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    const density = canvas.width / canvas.clientWidth;
    set = stroke({ ...seen, screen: [canvas.width, canvas.height], near: 1.01 * view.near, lift: 0.002 * data.size });
    gl.depthMask(false); // so that of trails that agree, the last shows
    const trails = () => {
      for (const line of lines.filter((each) => shows(each.run))) {
        set({ colour: [...rgb(line.colour), 1], width: (line.dashed ? 2 : 2.5) * density });
        gl.bindVertexArray(line.array);
        gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, line.count);
      }
    };
    const bodies = (chosen) => {
      const put = solid({ ...seen, sun: SUN, up: data.up });
      for (const { mesh, place, turn, ghost, opacity } of chosen) {
        const colour = ghost ? [...rgb(ghost), opacity * mesh.colour[3]] : mesh.colour;
        put({ place, turn, colour, swell: [...mesh.middle, ghost ? GHOST_SWELL : 1] });
        mesh.draw();
      }
    };
    const opaque = (piece) => !piece.ghost && piece.mesh.colour[3] === 1;
    gl.depthMask(true);
    bodies(all.filter(opaque));
    gl.depthMask(false);
    stroke({});
    trails();
    gl.enable(gl.CULL_FACE);
    bodies(all.filter((piece) => !piece.ghost && !opaque(piece)));
    // Only a ghost's nearest skin tints, or its inner parts would darken it.
    for (const colour of new Set(all.map((piece) => piece.ghost).filter(Boolean))) {
      for (const tints of [false, true]) {
        gl.depthMask(!tints);
        gl.colorMask(tints, tints, tints, tints);
        bodies(all.filter((piece) => piece.ghost === colour));
      }
    }
    gl.disable(gl.CULL_FACE);
  };
}
