// Ticks, units and numbers, and the frame of a plot.
Workbench.axes = (() => {
  const FONT = "11px system-ui, sans-serif", MUTED = "#5b6675", RULE = "#e7eaf0";
  const minus = (text) => text.replace(/^-/, "−");

  // The [name, factor] in which values of this size are shown.
  const unit = (units, size) =>
    (size > 0 && units.find(([, factor]) => size * factor < 999.5)) || units.at(-1);

  // [value, label] at round steps. Labels have the digits of the step, so none repeats.
  function ticks(low, high, most) {
    const rough = (high - low) / Math.max(2, most);
    if (!(rough > 0 && rough < Infinity)) return [];
    let power = Math.floor(Math.log10(rough));
    let figure = [1, 2, 5, 10].find((each) => each * 10 ** power >= rough) ?? 10;
    if (figure === 10) [figure, power] = [1, power + 1];
    const count = (step) => Math.floor(high / step) - Math.ceil(low / step) + 1;
    while (count(figure * 10 ** power) < 2)
      [figure, power] = figure === 1 ? [5, power - 1] : [figure === 5 ? 2 : 1, power];
    const step = figure * 10 ** power, size = Math.max(-low, high);
    return Array.from({ length: Math.min(50, count(step)) }, (_, index) => {
      const value = (Math.ceil(low / step) + index) * step;
      if (value === 0) return [0, "0"];
      if (size < 1e6 && size >= 1e-3) return [value, minus(value.toFixed(Math.max(0, -power)))];
      const decimals = Math.floor(Math.log10(Math.abs(value)) + 1e-12) - power;
      return [value, minus(value.toExponential(Math.max(0, decimals)).replace("e+", "e"))];
    });
  }

  // The same for an axis of logarithms.
  function decades(low, high, most) {
    const found = [], every = Math.ceil((high - low) / Math.max(2, most));
    for (let power = Math.ceil(low / every) * every; power <= high; power += every)
      found.push([power, Math.abs(power) < 5 ? String(Number(`1e${power}`)) : `1e${power}`]);
    return found;
  }

  // A sample in a unit, with only the digits that its curve has kept.
  function reading(value, [name, factor], { digits = 6, resolution = 0 } = {}) {
    if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "∞" : "−∞";
    const shown = value * factor, finest = Math.round(Math.log10(resolution * factor));
    const power = Number(shown.toExponential(digits - 1).split("e")[1]);
    const kept = Math.max(1, Math.min(digits, power - finest + 1));
    let text = power < -4 ? shown.toExponential(kept - 1) : shown.toPrecision(kept);
    if (shown === 0) text = finest < 0 && finest > -9 ? (0).toFixed(-finest) : "0";
    return minus(text.replace("e+", "e")) + (name && !name.startsWith("°") ? " " : "") + name;
  }

  const seconds = (time) => String(Number(time.toFixed(9)));

  // Size a canvas for the screen's pixels, at least doubled so that it prints sharply.
  function surface(canvas, width, height) {
    const ratio = Math.max(2, devicePixelRatio);
    [canvas.width, canvas.height] = [Math.round(width * ratio), Math.round(height * ratio)];
    const pen = canvas.getContext("2d");
    pen.scale(ratio, ratio);
    return Object.assign(pen, { font: FONT, lineJoin: "bevel" });
  }

  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: FONT });
  const widest = (ticks) => Math.max(0, ...ticks.map(([, label]) => ruler.measureText(label).width));

  // Ticks along a width, as many as leave room between their labels.
  function across(low, high, width) {
    const first = ticks(low, high, width / 60);
    return ticks(low, high, width / Math.max(60, 1.5 * widest(first) + 16));
  }

  // Draw the grid and the labels, and clip what follows to the box.
  function frame(pen, box, xTicks, yTicks, x, y) {
    Object.assign(pen, { fillStyle: MUTED, strokeStyle: RULE, lineWidth: 1, textBaseline: "middle" });
    pen.beginPath();
    pen.textAlign = "right";
    for (const [value, label] of yTicks) {
      pen.moveTo(box.left, y(value));
      pen.lineTo(box.right, y(value));
      pen.fillText(label, box.left - 5, y(value));
    }
    pen.textAlign = "center";
    for (const [value, label] of xTicks) {
      const half = pen.measureText(label).width / 2 + 1;
      pen.moveTo(x(value), box.top);
      pen.lineTo(x(value), box.bottom);
      pen.fillText(label, Math.max(half, Math.min(x(value), box.width - half)), box.bottom + 11);
    }
    pen.stroke();
    pen.strokeStyle = "#c5ccd6";
    pen.beginPath();
    pen.rect(box.left, box.top, box.right - box.left, box.bottom - box.top);
    pen.stroke();
    pen.clip();
  }

  return { unit, ticks, decades, across, reading, seconds, surface, widest, frame };
})();

// An element. Strings among its children stay text.
Workbench.make = (name, attributes = {}, ...children) => {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes))
    if (typeof value === "function") element.addEventListener(key, value);
    else element.setAttribute(key, value);
  element.append(...children);
  return element;
};
