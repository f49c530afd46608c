// Searching, scaling and drawing the samples of a curve, {t, y}.
Workbench.curves = (() => {
  const REFERENCE = { name: "reference", colour: "#6b7280", dashes: [1, 2] };
  const SLACK = 1e-9; // [s] times are rounded to this

  // The index of the last sample at or before a time, or -1.
  function before(t, time) {
    let [low, high] = [-1, t.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (t[middle] <= time + SLACK) low = middle;
      else high = middle;
    }
    return low;
  }

  function nearest(t, time) {
    const index = Math.max(0, before(t, time));
    return t[index + 1] - time < time - t[index] ? index + 1 : index;
  }

  // The sample that a readout shows, or -1 outside the run.
  const at = (t, time) => (time > t.at(-1) + SLACK ? -1 : before(t, time));

  // The first and last samples that a span of time needs.
  const within = (t, [from, to]) =>
    t.at(-1) < from ? [0, -1] : [Math.max(0, before(t, from)), Math.min(t.length - 1, before(t, to - 2 * SLACK) + 1)];

  function extent({ t, y }, span) {
    const [first, last] = within(t, span);
    let low = Infinity, high = -Infinity;
    for (let i = first; i <= last; i++) {
      const value = y[i];
      if (value < low && Math.abs(value) < 1e300) low = value;
      if (value > high && Math.abs(value) < 1e300) high = value;
    }
    return [low, high];
  }

  // The range of the trusted lines and of all that stay near them, and the lines that do not.
  // Lines are {extent, trusted}, and the trusted ones count as at least `size` long.
  function readable(lines, size = 0) {
    const WILD = 4; // times the usual length
    const union = (some) => [Math.min(...some.map((l) => l.extent[0])), Math.max(...some.map((l) => l.extent[1]))];
    const drawn = lines.filter(({ extent }) => extent[0] <= extent[1]);
    if (!drawn.length) return [[-1, 1], []];
    const trusted = drawn.filter((line) => line.trusted);
    const core = { extent: union(trusted.length ? trusted : drawn.slice(0, 1)) };
    const lengths = drawn.map((line) => union([core, line])).map(([low, high]) => Math.max(size, high - low));
    // A line that is constant but for rounding has no shape to flatten.
    const still = Math.max(1e-9, 1e-4 * Math.abs(core.extent[1]));
    const moving = lengths.filter((length) => length > still).sort((a, b) => a - b);
    const wild = drawn.filter((_, i) => lengths[i] > WILD * moving[(moving.length - 1) >> 1]);
    return [union(drawn.filter((line) => !wild.includes(line))), wild];
  }

  // Of these curves, the one that sets the scale: the longest that did not blow up.
  const guide = (curves, plantOf) =>
    curves.reduce((best, curve) => {
      const [doubt, other] = [curve, best].map((each) => Number(Boolean(plantOf(each).doubtful)));
      return doubt < other || (doubt === other && curve.t.at(-1) > best.t.at(-1)) ? curve : best;
    }, curves[0]);

  function style(pen, { colour, dashes }, alone) {
    pen.strokeStyle = pen.fillStyle = colour;
    pen.lineWidth = dashes?.length && !alone ? 1.4 : 1.8;
    pen.setLineDash(alone ? [] : (dashes ?? []).map((length) => 1.6 * length));
    pen.beginPath();
  }

  // A pixel column's samples are drawn as their first, extremes and last, so no peak is lost.
  function stroke(pen, { t, y: values }, span, x, y, role) {
    const [first, last] = within(t, span), dots = [];
    const held = role === "input", bySize = role === "gap";
    const pixel = (span[1] - span[0]) / (x(span[1]) - x(span[0])); // [s]
    const spikes = [];
    let level = NaN, joined = 0, place = 0;
    for (let i = first; i <= last; ) {
      if (Number.isNaN(values[i])) {
        if (held && joined) pen.lineTo(x(t[i]), level);
        else if (joined === 1) dots.push([place, level]);
        [joined, i] = [0, i + 1];
        continue;
      }
      const start = i, edge = t[i] + pixel;
      let least = Infinity, greatest = -Infinity;
      for (; i <= last && !Number.isNaN(values[i]) && (i === start || t[i] < edge); i++) {
        const value = bySize ? Math.abs(values[i]) : values[i];
        if (value < least) least = value;
        if (value > greatest) greatest = value;
      }
      const low = y(greatest), high = y(least);
      place = x(t[start]);
      if (!joined) pen.moveTo(place, y(values[start]));
      else if (held) pen.lineTo(place, level);
      if (held || i - start < 3) pen.lineTo(place, y(values[start]));
      const ends = [y(values[start]), (level = y(values[i - 1]))];
      if (low < Math.min(...ends) - 0.3 || high > Math.max(...ends) + 0.3) {
        spikes.push([place - 0.7, low, 1.4, high - low]);
      }
      if (i - start > 1) pen.lineTo(x(t[i - 1]), level);
      joined += i - start;
    }
    if (joined === 1) dots.push([place, level]);
    pen.stroke();
    for (const spike of spikes) pen.fillRect(...spike); // solid, or a peak could fall between dashes
    for (const [left, top] of dots) pen.fillRect(left - 1.5, top - 1.5, 3, 3);
  }

  function cross(pen, x, y) {
    pen.setLineDash([]);
    pen.lineWidth = 2;
    pen.stroke(new Path2D(`M${x - 4} ${y - 4}l8 8m0 -8l-8 8`));
  }

  // Canvases mishandle huge coordinates.
  const scale = (low, high, from, to) => (value) =>
    Math.max(-1e5, Math.min(1e5, from + ((value - low) / (high - low)) * (to - from)));

  return { REFERENCE, before, nearest, at, within, extent, readable, guide, style, stroke, cross, scale };
})();
