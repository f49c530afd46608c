// The camera: on a subject (a robot, a team or the whole course), from an angle, the side or the top.
function createCamera(data) {
  const { up } = data, onWall = !up[2], slope = Math.tan(data.fieldOfView / 2);
  // From the top of a wall, one would see its edge, so there "top" faces the board.
  const FROM = { side: onWall ? [1, 0, 0.12] : [0, -1, 0.08], top: [0, -1e-3, 1] };
  const camera = { subject: data.subjects[0], from: "angle", yaw: 0, pitch: 0, zoom: 1, shift: [0, 0, 0] };

  camera.reset = () => Object.assign(camera, { yaw: 0, pitch: 0, zoom: 1, shift: [0, 0, 0] });

  function axes(back) {
    const right = unit(cross(up, back));
    return { back, right, above: cross(back, right) };
  }

  camera.view = (frame, width, height) => {
    const { subject, from } = camera, aspect = width / height;
    // From the top the course stays put, as on a map.
    const heading = from === "top" ? [1, 0, 0, 0] : turnAt(subject.turns, frame);
    const home = axes(turned(heading, unit(FROM[from] ?? subject.eye)));
    let distance = Math.hypot(...subject.eye) * Math.max(1, subject.aspect / aspect);
    if (subject.box && (from !== "angle" || !subject.aspect)) {
      const corners = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => subject.box.map((half, k) => (n >> k) & 1 ? half : -half));
      const needs = (c) => dot(c, home.back) + Math.max(Math.abs(dot(c, home.right)) / aspect, Math.abs(dot(c, home.above))) / slope;
      distance = 1.1 * Math.max(...corners.map(needs));
    }
    distance /= camera.zoom;
    const rise = Math.asin(dot(home.back, up)), steepest = Math.PI / 2 - 1e-3;
    camera.pitch = Math.min(Math.max(camera.pitch, -steepest - rise), steepest - rise);
    const { back, right, above } = axes(turned(composed(about(up, camera.yaw), about(home.right, -camera.pitch)), home.back));
    const target = plus(pointAt(subject.places, frame), camera.shift), eye = plus(target, times(back, distance));
    const near = distance / 30, far = 1e4 * distance, depth = (far + near) / (near - far);
    const lens = [0, 1, 2].flatMap((k) => [right[k] / slope / aspect, above[k] / slope, depth * back[k], -back[k]]);
    lens.push(0, 0, (2 * far * near) / (near - far), 0);
    // Where a point of the world is on the canvas, and how many pixels a metre is there.
    const project = (point) => {
      const seen = minus(point, eye), ahead = -dot(seen, back), scale = height / 2 / slope / ahead;
      return ahead > near ? { x: width / 2 + scale * dot(seen, right), y: height / 2 - scale * dot(seen, above), scale } : null;
    };
    return (camera.last = { eye, target, distance, near, lens, right, above, project, width, height });
  };

  camera.listen = (element, changed) => {
    const fingers = new Map();
    const zoom = (factor) => (camera.zoom = Math.min(Math.max(camera.zoom * factor, 0.01), 1000));
    element.addEventListener("pointerdown", (event) => {
      element.setPointerCapture(event.pointerId);
      fingers.set(event.pointerId, event);
    });
    for (const name of ["pointerup", "pointercancel"]) element.addEventListener(name, (event) => fingers.delete(event.pointerId));
    element.addEventListener("pointermove", (event) => {
      const before = fingers.get(event.pointerId), view = camera.last;
      if (!before || !view) return;
      const other = [...fingers.values()].find((finger) => finger !== before);
      const dx = event.clientX - before.clientX, dy = event.clientY - before.clientY;
      fingers.set(event.pointerId, event);
      if (other) {
        const apart = (finger) => Math.hypot(finger.clientX - other.clientX, finger.clientY - other.clientY) || 1;
        zoom(apart(event) / apart(before));
      } else if (event.shiftKey || event.buttons > 1) {
        const metres = (2 * slope * view.distance) / view.height;
        camera.shift = plus(camera.shift, plus(times(view.right, -dx * metres), times(view.above, dy * metres)));
      } else {
        camera.yaw -= dx / 150;
        camera.pitch += dy / 150;
      }
      changed();
    });
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("dblclick", () => (camera.reset(), changed()));
    // Until the scene is clicked, the wheel scrolls the page past it.
    element.addEventListener("wheel", (event) => {
      if (document.activeElement !== element && !event.ctrlKey) return;
      event.preventDefault();
      zoom(event.deltaY < 0 ? 1.12 : 1 / 1.12);
      changed();
    }, { passive: false });
  };
  return camera;
}
