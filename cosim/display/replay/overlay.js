// What is drawn flat over the scene, so that no part hides it: forces and names.
function paintOverlay(pen, data, view, frame, now, { shows, forces, followed }) {
  const path = (points) => (pen.beginPath(), points.forEach(({ x, y }) => pen.lineTo(x, y)));
  function outlined(colour, width) {
    for (const [style, more] of [["#ffffffc0", 2], [colour, 0]]) {
      Object.assign(pen, { strokeStyle: style, lineWidth: width + more });
      pen.stroke();
    }
  }
  const written = [];
  // Text that would cover other text moves up if it `must` be read, and is otherwise left out.
  function write(text, { x, y }, colour, must) {
    const half = pen.measureText(text).width / 2 + 2;
    const covers = () => written.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 13);
    for (let tries = 0; must && tries < 2 && covers(); tries++) y -= 13;
    if (!must && covers()) return;
    written.push({ x, y, half });
    Object.assign(pen, { strokeStyle: "#ffffffe0", lineWidth: 4, fillStyle: colour });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", lineJoin: "round", lineCap: "round" });

  for (const robot of data.robots.filter((each) => each.runs.some(shows))) {
    const middle = pointAt(robot.middles, frame), at = view.project(middle);
    const over = view.project(plus(middle, times(data.up, 0.6 * robot.size)));
    if (!at || !over) continue;
    // From far away a robot is a speck.
    if (at.scale * robot.size < 14) {
      pen.beginPath();
      pen.arc(at.x, at.y, 10, 0, 2 * Math.PI);
      outlined(robot.colour, 2);
    }
    const y = Math.min(over.y, at.y - Math.max(12, 0.5 * robot.size * at.scale)) - 8;
    if (robot.name && robot.layer === followed) write(now < robot.stops ? robot.name : robot.stopped, { x: over.x, y }, "#1c2430", true);
  }

  // A force is that of the nearest frame, since one between two frames may never have acted.
  const nearest = frame.index + Math.round(frame.share), labels = [];
  for (const mark of data.marks.filter((each) => forces.has(each.kind) && shows(each.run))) {
    const { colour } = mark, vector = row(mark.vectors, nearest, 3);
    const size = Math.hypot(...vector), reach = times(vector, mark.scale);
    if (Number.isNaN(size)) continue;
    const between = pointAt(mark.places, frame);
    const place = between.some(Number.isNaN) ? row(mark.places, nearest, 3) : between;
    const start = view.project(place), end = view.project(plus(place, reach));
    if (!start || !end) continue;
    const length = Math.hypot(end.x - start.x, end.y - start.y), whole = Math.hypot(...reach) * start.scale;
    let label = end;
    if (mark.shape === "span") {
      path([start, end]);
      for (const { x, y } of [start, end]) pen.moveTo(x + 2.5, y), pen.arc(x, y, 2.5, 0, 2 * Math.PI);
    } else if (whole < 3) {
      continue;
    } else if (mark.shape === "ring") {
      const spoke = times(unit(cross(reach, Math.abs(unit(reach)[0]) < 0.9 ? [1, 0, 0] : [0, 1, 0])), Math.hypot(...reach));
      const rim = Array.from({ length: 33 }, (_, k) => view.project(plus(place, turned(about(unit(reach), (k * Math.PI) / 16), spoke))));
      if (rim.includes(null)) continue;
      path(rim);
      label = rim.reduce((lowest, point) => (point.y > lowest.y ? point : lowest));
    } else {
      const head = Math.min(10, length / 2), x = (head * (end.x - start.x)) / (length || 1), y = (head * (end.y - start.y)) / (length || 1);
      path([start, end]);
      for (const back of mark.shape === "moment" ? [0, 0.7] : [0]) {
        const tip = { x: end.x - back * x, y: end.y - back * y };
        pen.moveTo(tip.x - x - 0.45 * y, tip.y - y + 0.45 * x);
        pen.lineTo(tip.x, tip.y);
        pen.lineTo(tip.x - x + 0.45 * y, tip.y - y - 0.45 * x);
      }
    }
    outlined(colour, mark.shape === "ring" ? 1.5 : 2.5);
    const below = label.y > start.y + 1;
    if (whole > 12 || mark.text) labels.push([mark.text || `${+size.toPrecision(3)} ${mark.unit}`, { x: label.x, y: label.y + (below ? 11 : -11) }, colour]);
  }
  for (const label of labels) write(...label);
}
