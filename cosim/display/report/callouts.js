// Places labels near their points, so that none covers another label or another's point.
// Each is {x, y, width, height}, the most wanted first. Returns a box for each, or null for no room.
function placeCallouts(callouts, width, height) {
  const GAP = 2, TURNS = 16;
  const inView = callouts.filter(({ x, y }) => x >= 0 && x <= width && y >= 0 && y <= height);
  const taken = inView.map(({ x, y }) => ({ left: x - 3, top: y - 3, width: 6, height: 6 }));
  const overlap = (a, b) =>
    a.left < b.left + b.width + GAP && b.left < a.left + a.width + GAP && a.top < b.top + b.height + GAP && b.top < a.top + a.height + GAP;
  const free = (box) =>
    box.left >= GAP && box.top >= GAP && box.left + box.width <= width - GAP && box.top + box.height <= height - GAP &&
    !taken.some((other) => overlap(box, other));
  // Labels cover a third of the scene at most, or the robot would be lost among them.
  let room = (width * height) / 3;
  return callouts.map((callout) => {
    if (!inView.includes(callout) || room < callout.width * callout.height) return null;
    // Away from the middle first, where the robot is.
    const outward = Math.atan2(0.5 * (callout.y - height / 2), callout.x - width / 2);
    for (let reach = 44; reach < Math.max(width, height) / 2; reach += 18) {
      for (let n = 0; n < (reach < 120 ? TURNS / 2 - 1 : TURNS); n++) {
        const angle = outward + ((n % 2 ? 1 : -1) * Math.ceil(n / 2) * 2 * Math.PI) / TURNS;
        const x = Math.cos(angle), y = Math.sin(angle);
        const middle = callout.x + reach * x + (Math.max(-1, Math.min(1, 2 * x)) * callout.width) / 2;
        const left = Math.max(GAP, Math.min(middle - callout.width / 2, width - GAP - callout.width));
        const box = { left, top: callout.y + reach * y - callout.height / 2, width: callout.width, height: callout.height };
        if (!free(box)) continue;
        taken.push(box);
        room -= box.width * box.height;
        return box;
      }
    }
    return null;
  });
}
