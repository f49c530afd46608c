// Mounts one replay. Its element gains `replay`: {seek(t), hide(runs), ready, project(point)}.
function mountReplay(element) {
  const [scene, flat] = element.querySelectorAll("canvas");
  const state = { now: 0, hidden: new Set(), draw: null, asked: false, onScreen: true };
  const redraw = () => {
    if (state.asked || !state.draw || !state.onScreen) return;
    state.asked = true;
    requestAnimationFrame(() => ((state.asked = false), state.draw()));
  };
  const replay = (element.replay = {
    seek: (t) => ((state.now = t), redraw()),
    hide: (runs) => ((state.hidden = new Set(runs)), redraw()),
  });
  replay.ready = unpacked(element.querySelector("script[type='application/json']").textContent).then((data) => {
    let paint = createPainter(scene, data);
    if (!paint) element.querySelector(".unable").hidden = false;
    scene.addEventListener("webglcontextlost", (event) => event.preventDefault());
    scene.addEventListener("webglcontextrestored", () => ((paint = createPainter(scene, data)), redraw()));
    const camera = createCamera(data), pen = flat.getContext("2d");
    const shows = (run) => !state.hidden.has(run);
    const [subject, from, result] = element.querySelectorAll("select");
    const switches = [...element.querySelectorAll("input[type=checkbox]")];
    const aim = () => Object.assign(camera, { subject: data.subjects[subject.selectedIndex], from: from.value }).reset();
    for (const choice of [subject, from]) choice.addEventListener("change", () => (aim(), redraw()));
    // Among several results, one is solid. A camera on the one before moves to its counterpart.
    let followed = result?.value ?? "";
    result?.addEventListener("change", () => {
      const counterpart = subject.value.replace(followed, result.value);
      followed = result.value;
      if (counterpart !== subject.value && [...subject.options].some(({ value }) => value === counterpart)) (subject.value = counterpart), aim();
      for (const { value } of result.options)
        element.querySelector(`[data-run="${CSS.escape(value)}"] small`).textContent = value === followed ? " solid" : " ghost";
      redraw();
    });
    for (const each of switches) each.addEventListener("change", redraw);
    aim();
    camera.listen(flat, redraw);
    replay.project = (point) => camera.last.project(point);

    state.draw = () => {
      const { clientWidth: width, clientHeight: height } = flat;
      if (!width || !height) return;
      const density = Math.min(devicePixelRatio, 2), pixels = [width, height].map((side) => Math.round(side * density));
      for (const canvas of [scene, flat]) {
        if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
      }
      const frame = frameAt(data, state.now), view = camera.view(frame, width, height);
      const actors = data.actors.filter((actor) => shows(actor.run)).map((actor) => (actor.run === followed ? { ...actor, ghost: null } : actor));
      const opacity = actors.some((actor) => !actor.ghost) ? 0.3 : 0.75;
      paint?.(view, actors.flatMap((actor) => piecesOf(actor, frame, opacity)), state.now, shows, followed);
      const forces = new Set(switches.filter((each) => each.checked).map((each) => each.value));
      pen.setTransform(density, 0, 0, density, 0, 0);
      pen.clearRect(0, 0, width, height);
      paintOverlay(pen, data, view, frame, state.now, { shows, forces, followed });
      for (const entry of element.querySelectorAll("[data-run]")) entry.classList.toggle("off", !shows(entry.dataset.run));
      for (const note of element.querySelectorAll("[data-force]")) note.hidden = !forces.has(note.dataset.force);
      element.dataset.drawn = state.now;
    };
    new ResizeObserver(redraw).observe(flat);
    new IntersectionObserver((seen) => ((state.onScreen = seen.at(-1).isIntersecting), redraw())).observe(flat);
    state.draw();
  });
  return replay;
}

const element = document.currentScript.parentElement, mounted = mountReplay(element);
Workbench.clock.subscribe(mounted.seek);
element.closest(".workbench")?.addEventListener("wb-hidden", (event) => mounted.hide(event.detail));
