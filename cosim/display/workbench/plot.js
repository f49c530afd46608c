// One trace against time, with its readout. Curves are drawn once for each zoom; the cursor moves alone.
Workbench.Plot = class {
  constructor(board, trace) {
    const { make } = Workbench;
    Object.assign(this, { board, trace, lines: [] });
    this.title = make("span", { class: "wb-name" }, trace.name);
    this.remark = make("small");
    this.readout = make("div", { class: "wb-readout" });
    this.canvas = make("canvas", { role: "img", "aria-label": `${trace.name} against time` });
    this.cursor = make("div", { class: "wb-cursor" });
    this.area = make("div", { class: "wb-area" }, this.canvas, this.cursor);
    const close = make("button", { class: "wb-close", "aria-label": `Remove ${trace.name}`, click: () => board.remove(trace.name) }, "×");
    const head = make("div", { class: "wb-head" }, this.title, this.remark, close);
    this.element = make("div", { class: "wb-plot", "data-trace": trace.name }, head, this.readout, this.area);
    Workbench.gestures.attach(board, this);
    new IntersectionObserver((seen) => {
      const returned = this.unseen;
      this.unseen = !seen.at(-1).isIntersecting;
      if (returned && !this.unseen && String(this.span) !== String(board.span)) board.redraw();
      else if (returned) this.point(board.clock.time);
    }).observe(this.element);
  }

  // Choose the lines, the range and the unit. Returns the room that the labels need.
  measure() {
    const { axes, curves } = Workbench, { board, trace } = this;
    [this.width, this.height] = [this.area.clientWidth, this.area.clientHeight];
    const own = board.visible(trace), guide = curves.guide(own, board.plantOf);
    this.lines = own.map((curve) => ({ curve, plant: board.plantOf(curve), trusted: curve === guide || board.plantOf(curve).leads }));
    const shared = own.filter((curve) => !board.plantOf(curve).own_reference);
    const wanted = board.reference(trace.name, curves.guide(shared, board.plantOf));
    if (wanted) this.lines.push({ curve: wanted, plant: curves.REFERENCE, trusted: true });
    for (const curve of own.filter((each) => board.plantOf(each).leads && !shared.includes(each))) {
      const { name, colour } = board.plantOf(curve), its = board.reference(trace.name, curve);
      if (its) this.lines.push({ curve: its, plant: { ...curves.REFERENCE, name: `${name} reference`, colour }, trusted: true });
    }
    for (const line of this.lines) line.extent = curves.extent(line.curve, board.span);
    const most = (this.height - 24) / 17;
    this.logarithmic = trace.role === "gap";
    if (this.logarithmic) this.#logarithmicRange();
    else this.#linearRange();
    this.ticks = (this.logarithmic ? axes.decades : axes.ticks)(...this.range, most);
    return axes.widest(this.ticks) + 8;
  }

  #linearRange() {
    const [[low, high], wild] = Workbench.curves.readable(this.lines);
    this.unit = Workbench.axes.unit(this.trace.units, Math.max(-low, high));
    const factor = this.unit[1];
    // Rounding noise on a constant is not magnified into a signal.
    const margin = factor * Math.max(0.08 * (high - low), 1e-4 * Math.abs(high)) || 1;
    this.range = [factor * low - margin, factor * high + margin];
    this.beyond = { "off the scale": wild };
  }

  #logarithmicRange() {
    const ROUNDING = 1e-13; // a gap below this sets no scale
    const peak = ({ extent }) => Math.max(-extent[0], extent[1]);
    const all = this.lines.flatMap((line) => [peak(line), line.curve.tolerance ?? 0]);
    const sizes = all.filter((size) => size > ROUNDING && size < 1e30);
    if (!sizes.length) sizes.push(1e3 * ROUNDING);
    this.unit = Workbench.axes.unit(this.trace.units, Math.min(...sizes));
    const power = (size) => Math.log10(size * this.unit[1]);
    const low = Math.floor(power(Math.min(...sizes)) - 1.5);
    const high = Math.min(power(Math.max(...sizes)) + 0.45, low + 12);
    this.range = [low, high];
    this.beyond = {
      "off the scale": this.lines.filter((line) => power(peak(line)) > high),
      "below the scale": this.lines.filter((line) => power(peak(line)) < low),
    };
  }

  draw(left) {
    const { axes, curves } = Workbench, { board, width, height, range } = this;
    this.span = board.span;
    const pen = axes.surface(this.canvas, width, height), factor = this.unit[1];
    const box = (this.box = { left, right: width - 8, top: 6, bottom: height - 19, width });
    const x = (this.x = curves.scale(...board.span, box.left, box.right));
    const level = curves.scale(...range, box.bottom, box.top);
    const y = (this.y = this.logarithmic
      ? (value) => level(Math.max(range[0], Math.log10(Math.abs(value) * factor)))
      : (value) => level(value * factor));
    const times = axes.across(...board.span, box.right - box.left).map(([at, label]) => [at, `${label} s`]);
    axes.frame(pen, box, times, this.ticks, x, level);
    for (const { start, end, plant, signal } of board.markers()) {
      // What an operator does may show in any signal.
      if (signal !== this.trace.name && !board.options.live) continue;
      pen.fillStyle = `${board.plants.get(plant)?.colour ?? "#5b6675"}${board.options.live ? 44 : 22}`;
      pen.fillRect(x(start), box.top, Math.max(1, x(end) - x(start)), box.bottom - box.top);
    }
    const alone = this.lines.filter((line) => line.plant !== curves.REFERENCE).length === 1;
    for (const { curve, plant } of this.lines) {
      curves.style(pen, plant, alone && plant !== curves.REFERENCE);
      curves.stroke(pen, curve, board.span, x, y, this.trace.role);
      if (plant.stop) curves.cross(pen, x(curve.t.at(-1)), y(curve.y.at(-1)));
      if (curve.tolerance) pen.fillRect(box.left, y(curve.tolerance) - 0.4, box.right - box.left, 0.8);
    }
    this.#label(alone);
  }

  #label(alone) {
    const { make, axes } = Workbench;
    this.title.textContent = this.trace.name + (this.unit[0] ? ` [${this.unit[0]}]` : "");
    const limits = this.lines.filter(({ curve }) => curve.tolerance).map(({ curve, plant }) => {
      const [name, factor] = axes.unit(this.trace.units, curve.tolerance);
      return `${plant.name} ≤ ${Number((curve.tolerance * factor).toPrecision(3))}${/^°|^$/.test(name) ? "" : " "}${name}`;
    });
    const beyond = Object.entries(this.beyond).filter(([, lines]) => lines.length)
      .map(([where, lines]) => `${where}: ${lines.map((line) => line.plant.name).join(", ")}`);
    const empty = this.lines.length || !this.trace.curves.length ? [] : ["its plants are hidden"];
    this.remark.textContent = [...limits, ...beyond, ...empty].join("; ");
    // Room for the longest reading, so that nothing shifts while the cursor moves.
    const uneven = this.lines.some(({ curve }) => curve.kept !== undefined || curve.t[1] !== this.lines[0].curve.t[1]);
    this.readout.style.setProperty("--letters", 13 + this.unit[0].length + 13 * uneven);
    this.readout.replaceChildren(...this.lines.map((line) => {
      line.output = make("span", { class: "wb-value", "data-plant": line.plant.name });
      return make("span", { title: line.plant.name }, Workbench.swatch(line.plant, alone), line.output);
    }));
  }

  point(time) {
    const { axes, curves } = Workbench, [from, to] = this.board.span;
    if (!this.x) return;
    this.cursor.hidden = time < from || time > to;
    this.cursor.style.left = `${(100 * this.x(time)) / this.width}%`;
    for (const { curve, output } of this.lines) {
      const index = curves.at(curve.t, time), value = curve.y[index];
      const unit = this.logarithmic ? axes.unit(this.trace.units, Math.abs(value)) : this.unit;
      // A thinned curve, or one with another rate, may have no sample at the cursor.
      const { playing, end } = this.board.clock, moving = playing || (this.board.options.live && time >= end);
      const late = !moving && time - curve.t[index] > 2e-9;
      const when = late ? ` at ${axes.seconds(curve.t[index])} s` : "";
      const text = index < 0 ? "–" : axes.reading(value, unit, curve) + when;
      if (output.textContent !== text) output.textContent = text;
    }
  }
};

Workbench.swatch = ({ colour, dashes }, solid) => {
  const made = (name, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
    return element;
  };
  const pattern = (!solid || colour === Workbench.curves.REFERENCE.colour) && dashes?.map((length) => 1.6 * length).join(" ");
  const picture = made("svg", { width: 20, height: 8, "aria-hidden": true });
  picture.append(made("path", { d: "M0 4H20", stroke: colour, "stroke-width": 2.5, "stroke-dasharray": pattern || "none" }));
  return picture;
};
