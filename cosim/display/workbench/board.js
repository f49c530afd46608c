// A board of plots that share a cursor and a zoom.
//
//   const board = Workbench.mount(element, data, options)
//     data      from `await Workbench.unpack(text)`, or the JSON of `packing.outline`
//     options   clock: another than `Workbench.clock`
//               live: true leaves out play and speed, and the cursor follows the newest sample
//               window: seconds; the axis moves with the newest sample and shows so many
//               end: seconds; the axis reaches at least this far before the samples do
//     A child of `element` with the class wb-stage stays in view beside the plots.
//   board.append(plant, {t: [...], lean: [...]})   more samples, in SI; null is NaN
//   board.clear()                                  forget all samples and markers
//   board.mark({label, start, end, plant, signal}) a marker on the time axis
//   board.show(name), .remove(name), .hide(plant, hidden), .zoom(from, to), .zoom()
//   board.go(time, name)                           move the cursor, and bring a trace into view
//   board.destroy()
//
// `Workbench.start(element)` mounts what `page.board` wrote. `Workbench.ready` is then a promise of
// the board. A click on any element with data-time or data-trace-name calls `go`.
Workbench.Board = class {
  plots = new Map();
  hidden = new Set();
  zoomed = null;
  span = [0, 1];
  #pending = 0;

  constructor(element, data, options) {
    const { make } = Workbench;
    Object.assign(this, { element, data, options, clock: options.clock ?? Workbench.clock });
    this.plants = new Map(data.plants.map((plant) => [plant.name, plant]));
    this.traces = new Map(data.traces.map((trace) => [trace.name, trace]));
    this.list = make("div", { class: "wb-plots" });
    element.classList.add("workbench");
    element.append(this.list);
    for (const name of data.shown) this.show(name);
    const times = data.traces.flatMap((trace) => trace.curves.map((curve) => curve.t));
    this.clock.setRange(0, times.reduce((end, t) => Math.max(end, t.at(-1) ?? 0), 0));
    this.draw();
    this.stop = this.clock.subscribe((time) => this.plots.forEach((plot) => plot.point(time)));
    new ResizeObserver(() => this.redraw()).observe(this.list);
  }

  plantOf = (curve) => this.plants.get(curve.plant);
  visible = (trace) => trace.curves.filter((curve) => !this.hidden.has(curve.plant));
  reference = (name, guide) => this.traces.get(`${name}_ref`)?.curves.find((curve) => curve.plant === guide?.plant);

  append(plant, columns) {
    for (const [name, values] of Object.entries(columns)) {
      const curves = this.traces.get(name)?.curves;
      if (!curves) continue;
      if (!curves.some((curve) => curve.plant === plant)) curves.push({ plant, t: [], y: [] });
      const curve = curves.find((curve) => curve.plant === plant);
      columns.t.forEach((time, i) => (curve.t.push(time), curve.y.push(values[i] ?? NaN)));
    }
    const following = this.clock.time >= this.clock.end;
    this.clock.setRange(0, Math.max(this.clock.end, columns.t.at(-1) ?? 0));
    if (following) this.clock.seek(this.clock.end);
    this.redraw();
  }

  clear() {
    for (const trace of this.traces.values()) trace.curves = [];
    this.data.markers = [];
    this.clock.setRange(0, 0);
    this.zoom();
  }

  mark(marker) { this.data.markers.push(marker); this.redraw(); }
  hide(plant, hidden = true) { this.hidden[hidden ? "add" : "delete"](plant); this.redraw(); }
  zoom(from, to) { this.zoomed = from < to ? [from, to] : null; this.redraw(); }
  go(time, name) { this.show(name); this.clock.seek(time); }
  destroy() { this.stop(); this.list.remove(); }

  show(name) {
    if (this.plots.has(name) || !this.traces.has(name)) return;
    this.plots.set(name, new Workbench.Plot(this, this.traces.get(name)));
    this.list.append(this.plots.get(name).element);
    this.redraw();
  }

  remove(name) { this.plots.get(name)?.element.remove(); this.plots.delete(name); }
  redraw() { this.#pending ||= requestAnimationFrame(() => this.draw()); }

  draw() {
    this.#pending = 0;
    const { window = Infinity, end = 0 } = this.options, newest = this.clock.end;
    this.span = this.zoomed ?? [Math.max(0, newest - window), Math.max(newest, Math.min(end, window)) || 1];
    const left = Math.max(...[...this.plots.values()].map((plot) => plot.measure()));
    for (const plot of this.plots.values()) (plot.draw(left), plot.point(this.clock.time));
  }
};

Workbench.mount = (element, data, options = {}) => new Workbench.Board(element, data, options);
Workbench.start = (element) =>
  (Workbench.ready = Workbench.unpack(element.querySelector(".wb-data").textContent).then((data) => Workbench.mount(element, data)));
