// The page of `cosim inspect --draw`. Its element gains `project(point)`, from the root link's frame.
const root = document.getElementById("inspection");
const COLOURS = { axis: "#be28aa", inertia: "#c96a00", collision: "#009eb4", chosen: "#0050e6", open: "#d1123a" };
const one = (selector) => root.querySelector(selector);
const placed = ({ place, turn }, point) => plus(place, turned(turn, point));
const cornersOf = ([low, high]) => [0, 1, 2, 3, 4, 5, 6, 7].map((n) => low.map((end, k) => ((n >> k) & 1 ? high[k] : end)));
const boxAround = (points) => [Math.min, Math.max].map((end) => points.reduce((a, b) => a.map((value, k) => end(value, b[k]))));
const diagonal = ([low, high]) => Math.hypot(...minus(high, low));
const middleOf = ([low, high]) => times(plus(low, high), 0.5);
const rounded = (value) => +value.toPrecision(4);
const distance = (metres) => (metres < 1 ? `${+(1e3 * metres).toPrecision(3)} mm` : `${+metres.toPrecision(3)} m`);
function make(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

// Links come after their parents. A joint that mimics takes its value from its leader.
function pose(links, joints) {
  const valueOf = ({ mimic, value }) => (mimic ? mimic.multiplier * valueOf(joints.get(mimic.joint)) + mimic.offset : (value ?? 0));
  for (const link of links) {
    const { joint } = link;
    if (!joint) {
      Object.assign(link, { place: [0, 0, 0], turn: [1, 0, 0, 0] });
      continue;
    }
    const parent = links[joint.parent], value = (joint.value = valueOf(joint));
    Object.assign(link, { place: placed(parent, joint.place), turn: composed(parent.turn, joint.turn) });
    if (joint.kind === "revolute") link.turn = composed(link.turn, about(joint.axis, value));
    if (joint.kind === "prismatic") link.place = placed(link, times(joint.axis, value));
  }
}

// A joint's row in the list. `size` gives a slide without limits its range.
function jointRow(joint, size, moved) {
  const [name, factor] = joint.unit, [least, most] = joint.limits, slides = joint.kind === "prismatic";
  const half = slides ? size : Math.PI;
  const low = least ?? Math.min(-half, (most ?? half) - 2 * half), high = most ?? Math.max(half, low + 2 * half);
  const shared = { min: low * factor, max: high * factor, step: "any", disabled: !!joint.mimic };
  const slider = make("input", { type: "range", ariaLabel: joint.name, ...shared });
  const number = make("input", { type: "number", ariaLabel: `${joint.name} in ${name}`, step: "any", disabled: !!joint.mimic });
  const set = (value) => ((joint.value = Math.min(Math.max(value, least ?? -Infinity), most ?? Infinity)), moved());
  slider.oninput = () => set(slider.valueAsNumber / factor);
  number.onchange = () => set(Number.isFinite(number.valueAsNumber) ? number.valueAsNumber / factor : joint.value);
  const ends = joint.limits.map((end) => (end === null ? "no limit" : rounded(end * factor)));
  const range = least === null && most === null ? "no limits" : `${ends.join(" to ")}${slides ? " " : ""}${name}`;
  const about = make("small");
  const element = make("div", { className: "joint" }, make("div", {}, make("b", {}, joint.name), " ", about), slider, number, name);
  const refresh = () => {
    slider.value = joint.value * factor;
    number.value = rounded(joint.value * factor);
    const beyond = joint.value < (least ?? -Infinity) - 1e-6 || joint.value > (most ?? Infinity) + 1e-6;
    about.textContent = joint.mimic ? `follows ${joint.mimic.joint}${beyond ? `, beyond its own ${range}` : ""}` : range;
    about.className = beyond ? "fail" : "";
  };
  return { element, refresh };
}

// What no part may hide is drawn flat, over the scene.
function paintMarks(pen, data, view, shown, chosen) {
  function stroke(colour, width, ...segments) {
    pen.beginPath();
    for (const [a, b] of segments.map((ends) => ends.map(view.project))) if (a && b) pen.moveTo(a.x, a.y), pen.lineTo(b.x, b.y);
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "round" });
    pen.stroke();
  }
  for (const link of data.links) {
    // Marks keep their size on the screen, so that zooming in tells close joints apart.
    const pixel = 1 / (view.project(link.place)?.scale ?? Infinity), along = (way, pixels) => placed(link, times(way, pixels * pixel));
    const bold = link === chosen ? 2 : 1;
    pen.globalAlpha = chosen && link !== chosen ? 0.35 : 1;
    if (shown.has("inertias") && link.inertia.length) {
      const corners = link.inertia.map((corner) => placed(link, corner)), centre = middleOf([corners[0], corners[7]]);
      stroke(COLOURS.inertia, 0.7 * bold, ...corners.flatMap((from, n) => [1, 2, 4].filter((bit) => !(n & bit)).map((bit) => [from, corners[n | bit]])));
      stroke(COLOURS.inertia, 5, [centre, plus(centre, times(view.right, 0.1 * pixel))]);
    }
    if (shown.has("frames")) {
      ["#d62728", "#1a9641", "#1f5fd6"].forEach((colour, k) => stroke(colour, 1.3 * bold, [link.place, along([0, 1, 2].map((n) => +(n === k)), 16 * bold)]));
    }
    if (shown.has("axes") && link.row) {
      const { axis } = link.joint, tip = along(axis, 36), side = times(unit(cross(turned(link.turn, axis), minus(view.eye, tip))), 3.5 * pixel);
      stroke(COLOURS.axis, 1.8 * bold, [along(axis, -14), tip], [plus(along(axis, 28), side), tip], [minus(along(axis, 28), side), tip]);
    }
  }
  pen.globalAlpha = 1;
  for (const loop of data.loops) if (loop.open) stroke(COLOURS.open, 3, loop.ends);
}

// Puts each label by its point, with a line to it. Returns how many found no room.
function paintLabels(pen, view, labels) {
  const sized = labels.map(({ element, point }) => ({ x: -1, y: -1, ...view.project(point), width: element.offsetWidth, height: element.offsetHeight }));
  const boxes = placeCallouts(sized, view.width, view.height);
  boxes.forEach((box, n) => {
    if (!box) return;
    const { x, y } = sized[n], within = (value, first, length) => Math.min(Math.max(value, first), first + length);
    Object.assign(labels[n].element.style, { visibility: "visible", left: `${box.left}px`, top: `${box.top}px` });
    Object.assign(pen, { strokeStyle: "#1c2430b0", fillStyle: "#1c2430", lineWidth: 1 });
    pen.beginPath();
    pen.moveTo(within(x, box.left, box.width), within(y, box.top, box.height));
    pen.lineTo(x, y);
    pen.stroke();
    pen.beginPath();
    pen.arc(x, y, 2.5, 0, 2 * Math.PI);
    pen.fill();
  });
  return boxes.filter((box) => !box).length;
}

unpacked(one("script[type='application/json']").textContent).then((data) => {
  const { links, meshes } = data, [scene, flat] = root.querySelectorAll("canvas"), pen = flat.getContext("2d");
  const movable = links.filter(({ joint }) => joint && joint.kind !== "fixed").sort((a, b) => a.joint.listed - b.joint.listed);
  const joints = new Map(movable.map(({ joint }) => [joint.name, joint]));
  const entries = [...root.querySelectorAll("li")];
  let chosen = null, asked = false;

  const shapeOf = (link) => [...link.visuals, ...link.collisions].flatMap((mesh) => cornersOf(meshes[mesh].box)).map((corner) => placed(link, corner));
  data.loops = data.loops.map((sides) => ({ sides, label: make("span", { className: "open" }) }));
  const endsOf = ({ sides: [link, point, other, otherPoint] }) => [placed(links[link], point), placed(links[other], otherPoint)];
  // An inertia box that is wildly wrong must not make a speck of the robot.
  function extent() {
    const shapes = boxAround(links.flatMap((link) => [link.place, ...shapeOf(link)]).concat(...data.loops.map(endsOf)));
    const near = links.map((link) => link.inertia.map((corner) => placed(link, corner)))
      .filter((corners) => diagonal(boxAround([...shapes, ...corners])) <= 1.25 * diagonal(shapes));
    return boxAround([...shapes, ...near.flat()]);
  }
  function rest() {
    for (const joint of joints.values()) joint.value = Math.min(Math.max(0, joint.limits[0] ?? -Infinity), joint.limits[1] ?? Infinity);
    pose(links, joints);
  }
  rest();
  const first = extent(), size = diagonal(first) || 1, cell = 10 ** Math.floor(Math.log10(size / 2));
  const floor = [0, 1].map((k) => 2 * cell * Math.ceil((first[1][k] - first[0][k] + 0.4 * size) / (2 * cell)));
  const ground = { cell, centre: [...middleOf(first).slice(0, 2), first[0][2]], size: floor, bounded: true, solid: true };
  Object.assign(data, { size, ground, up: [0, 0, 1], inks: [], lines: [], scenery: [], subjects: [{}] });
  const camera = createCamera(data);
  let paint = createPainter(scene, data);
  scene.addEventListener("webglcontextlost", (event) => event.preventDefault());
  scene.addEventListener("webglcontextrestored", () => ((paint = createPainter(scene, data)), redraw()));

  function fit() {
    const box = extent(), half = minus(box[1], middleOf(box)).map((side) => side + 0.03 * size);
    Object.assign(camera, { subject: { places: middleOf(box), turns: [1, 0, 0, 0], eye: [0.75, -0.85, 0.5], box: half } }).reset();
    redraw();
  }
  function moved() {
    pose(links, joints);
    for (const link of movable) link.row.refresh();
    redraw();
  }
  function choose(link) {
    chosen = link;
    for (const each of links) for (const element of [each.row?.element, each.label, each.badge]) element?.classList.toggle("chosen", each === link);
    entries.forEach((entry, n) => entry.classList.toggle("chosen", !!link?.findings.includes(n)));
    redraw();
  }
  // The link is brought to the middle, and nearer if it is small.
  function visit(link) {
    const box = boxAround([...shapeOf(link), ...(shapeOf(link).length ? [] : [link.place])]);
    camera.shift = minus(middleOf(box), camera.subject.places);
    camera.zoom = Math.min(Math.max(size / (3 * diagonal(box) || size / 2), 1), 50);
    choose(link);
    flat.scrollIntoView({ block: "nearest" });
  }

  for (const link of movable) {
    link.row = jointRow(link.joint, size, moved);
    link.row.element.onpointerdown = () => choose(link);
    link.row.element.addEventListener("focusin", () => choose(link));
    one(".joints").append(link.row.element);
    link.label = make("button", { title: link.joint.name }, link.joint.name);
    link.label.onclick = () => (choose(link), link.row.element.scrollIntoView({ block: "nearest" }), link.row.element.querySelector("input").focus());
  }
  for (const link of links.filter((each) => each.findings.length)) {
    const numbers = link.findings.map((n) => n + 1).join(", ");
    link.badge = make("button", { className: link.warned ? "is-warning" : "is-note", title: `Findings on ${link.name}` }, `${link.warned ? "⚠" : "note"} ${numbers}`);
    link.badge.onclick = () => (choose(link), entries[link.findings[0]].scrollIntoView({ block: "nearest" }));
  }
  for (const entry of entries.filter((each) => each.querySelector("button"))) {
    entry.onclick = ({ target }) => visit(links.find((link) => link.name === (target.closest("button") ?? entry.querySelector("button")).value));
  }
  one(".callouts").append(...links.flatMap((link) => [link.label, link.badge]).filter(Boolean), ...data.loops.map((loop) => loop.label));

  function labels(shown) {
    const ranked = chosen ? [chosen, ...links.filter((link) => link !== chosen)] : links;
    const badge = (link) => ({ element: link.badge, point: middleOf(boxAround(shapeOf(link).length ? shapeOf(link) : [link.place])) });
    const named = (link) => link.label && (shown.has("labels") || link === chosen);
    return [
      ...data.loops.filter((loop) => loop.open).map((loop) => ({ element: loop.label, point: middleOf(loop.ends) })),
      ...ranked.filter((link) => link.badge && (link.warned || link === chosen)).map(badge),
      ...ranked.filter(named).map((link) => ({ element: link.label, point: link.place })),
      ...ranked.filter((link) => link.badge && !link.warned && link !== chosen).map(badge),
    ];
  }
  function draw() {
    const { clientWidth: width, clientHeight: height } = flat, density = Math.min(devicePixelRatio, 2);
    const pixels = [width, height].map((side) => Math.round(side * density));
    for (const canvas of [scene, flat]) if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
    const shown = new Set([...root.querySelectorAll(".switches :checked")].map((each) => each.value));
    const view = camera.view({ index: 0, share: 0 }, width, height);
    const pieces = (chosenLinks, kind, style) => chosenLinks.flatMap(({ place, turn, [kind]: own }) => own.map((mesh) => ({ mesh, place, turn, ...style })));
    paint?.(view, [
      ...pieces(shown.has("visuals") ? links : [], "visuals"),
      ...pieces(chosen ? [chosen] : [], "visuals", { ghost: COLOURS.chosen, opacity: 0.85 }),
      ...pieces(shown.has("collisions") ? links : [], "collisions", { ghost: COLOURS.collision, opacity: 0.2 }),
    ], 0, () => true);
    for (const loop of data.loops) {
      loop.ends = endsOf(loop);
      loop.open = diagonal(loop.ends) > 1e-4 * size;
      loop.label.textContent = `loop open by ${distance(diagonal(loop.ends))}`;
    }
    pen.setTransform(density, 0, 0, density, 0, 0);
    pen.clearRect(0, 0, width, height);
    paintMarks(pen, data, view, shown, chosen);
    for (const element of one(".callouts").children) element.style.visibility = "hidden";
    const missing = paintLabels(pen, view, labels(shown));
    one(".remark").textContent = [
      paint ? `Grid: ${distance(cell)}` : "This browser has no WebGL 2 to draw shapes with",
      chosen && `link ${chosen.name}`,
      missing && `${missing} ${missing > 1 ? "labels" : "label"} out of view or without room`,
    ].filter(Boolean).join(" · ");
    root.project = view.project;
    root.dataset.drawn = "";
  }
  function redraw() {
    delete root.dataset.drawn;
    if (!asked) requestAnimationFrame(() => ((asked = false), draw()));
    asked = true;
  }

  camera.listen(flat, redraw);
  one(".switches").onchange = redraw;
  one("[name=fit]").onclick = () => (choose(null), fit());
  one("[name=reset]")?.addEventListener("click", () => (rest(), moved()));
  new ResizeObserver(redraw).observe(flat);
  fit();
  moved();
});
