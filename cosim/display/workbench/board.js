// A board of plots that share a cursor and a zoom.
//
//   const board = Workbench.mount(element, data, options)
//     data      from `await Workbench.unpack(text)`, or the JSON of `packing.outline`
//     options   clock: another than `Workbench.clock`
//               live: true leaves out play and speed
//               window: seconds; the axis moves with the newest sample and shows so many
//               end: seconds; the axis reaches at least this far before the samples do
//     A child of `element` with the class wb-stage stays in view beside the plots.
//   board.append(plant, {t: [...], lean: [...]})   more samples, in SI; null is NaN. A cursor at
//                                                  the end moves on with them
//   board.clear()                                  forget all samples and markers
//   board.mark({label, start, end, plant, signal}) a marker on the time axis
//   board.show(name), .remove(name), .hide(plant, hidden), .zoom(from, to), .zoom()
//   board.go(time, name)                           move the cursor, and bring a trace into view
//   board.destroy()
//
// `element` gets the event wb-hidden, whose detail lists the hidden plants.
// `Workbench.start(element)` mounts what `page.board` wrote. `Workbench.ready` is then a promise of
// the board. A click on any element with data-time or data-trace-name calls `go`.
Workbench.Board = class {
  plots = new Map();
  hidden = new Set();
  zoomed = null;
  span = [0, 1];
  #pending = 0;
  #later = 0;
  #stale = false;
  #ending = new AbortController();

  constructor(element, data, options) {
    const { make } = Workbench, { signal } = this.#ending;
    Object.assign(this, { element, data, options, clock: options.clock ?? Workbench.clock });
    this.plants = new Map(data.plants.map((plant) => [plant.name, plant]));
    this.traces = new Map(data.traces.map((trace) => [trace.name, trace]));
    const keydown = (event) => event.target === this.list && Workbench.gestures.key(this, event);
    this.list = make("div", { class: "wb-plots", tabindex: 0, role: "group", "aria-label": "Plots", keydown });
    this.controls = new Workbench.Controls(this);
    this.path = data.routes?.length ? new Workbench.Path(this) : null;
    const hint = make("p", { class: "wb-hint" }, Workbench.gestures.hint);
    const notice = data.notice ? [make("p", { class: "wb-notice" }, data.notice)] : [];
    const panel = make("div", { class: "wb-panel" }, this.controls.element, ...notice, this.list, hint);
    this.parts = [panel, ...(this.path ? [this.path.element] : [])];
    element.classList.add("workbench");
    element.classList.toggle("wb-staged", Boolean(element.querySelector(":scope > .wb-stage")));
    element.append(...this.parts);
    for (const name of data.shown) this.show(name);

    const ends = data.traces.flatMap((trace) => trace.curves.map((curve) => curve.end ?? curve.t.at(-1) ?? 0));
    this.clock.setRange(0, ends.reduce((a, b) => Math.max(a, b), 0));
    this.draw();
    const unsubscribe = this.clock.subscribe(() => this.#follow());
    const sizes = new ResizeObserver(() => this.redraw());
    for (const part of [this.list, ...this.parts.slice(1)]) sizes.observe(part);
    signal.addEventListener("abort", () => (unsubscribe(), sizes.disconnect()));
    document.addEventListener("click", (event) => this.#link(event), { signal });
    // No frame is drawn between a page's layout for paper and its printing.
    matchMedia("print").addEventListener("change", () => this.draw(), { signal });
  }

  plantOf = (curve) => this.plants.get(curve.plant);
  visible = (trace) => trace.curves.filter((curve) => !this.hidden.has(curve.plant));
  reference = (name, guide) => this.traces.get(name).role !== "difference" && this.traces.get(`${name}_ref`)?.curves.find((curve) => curve.plant === guide?.plant);
  markers = () => this.data.markers.filter((marker) => !this.hidden.has(marker.plant));

  append(plant, columns) {
    for (const [name, values] of Object.entries(columns)) {
      const curves = this.traces.get(name)?.curves;
      if (!curves || !columns.t.length) continue;
      const digits = this.traces.get(name).role === "gap" ? 3 : 6;
      if (!curves.some((curve) => curve.plant === plant)) curves.push({ plant, t: [], y: [], digits });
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

  mark(marker) {
    this.data.markers.push(marker);
    this.redraw();
  }

  show(name, first = false) {
    if (!this.traces.has(name)) return;
    if (!this.plots.has(name)) {
      this.plots.set(name, new Workbench.Plot(this, this.traces.get(name)));
      this.list[first ? "prepend" : "append"](this.plots.get(name).element);
      this.redraw();
    }
    return this.plots.get(name);
  }

  remove(name) {
    this.plots.get(name)?.element.remove();
    this.plots.delete(name);
    this.redraw();
  }

  hide(plant, hidden = true) {
    this.hidden[hidden ? "add" : "delete"](plant);
    this.element.dispatchEvent(new CustomEvent("wb-hidden", { detail: [...this.hidden] }));
    this.redraw();
  }

  // All of the time axis.
  get whole() {
    return [0, Math.max(this.clock.end, this.options.end ?? 0) || 1];
  }

  zoom(from, to) {
    const end = this.whole[1], length = Math.max(to - from, 1e-6 * end);
    const start = Math.max(0, Math.min(from, end - length));
    this.zoomed = length < end ? [start, start + length] : null;
    this.#frame();
    this.redraw();
  }

  // Multiply the span's length, keeping a time in its place.
  magnify(factor, time) {
    const [from, to] = this.span;
    this.zoom(time - factor * (time - from), time + factor * (to - time));
  }

  go(time, name, plant) {
    this.clock.pause();
    this.clock.seek(time);
    if (this.hidden.has(plant)) this.hide(plant, false);
    this.reveal(name);
  }

  reveal(name) {
    const plot = this.show(name, true);
    if (!plot) return;
    for (const each of this.plots.values()) each.element.classList.toggle("wb-chosen", each === plot);
    this.list.scrollTop += plot.element.getBoundingClientRect().top - this.list.getBoundingClientRect().top;
    plot.element.scrollIntoView({ block: "nearest" });
  }

  // The sample times of what is plotted.
  #times() {
    const curves = [...this.plots.values()].flatMap((plot) => this.visible(plot.trace));
    const some = curves.length ? curves : (this.data.traces[0]?.curves ?? []);
    return [...new Set(some.map((curve) => curve.t))].filter((t) => t.length);
  }

  // Move the cursor to the sample nearest to a time.
  seek(time) {
    const near = this.#times().map((t) => t[Workbench.curves.nearest(t, time)]);
    this.clock.pause();
    this.clock.seek(near.sort((a, b) => Math.abs(a - time) - Math.abs(b - time))[0] ?? time);
  }

  step(count) {
    const { before } = Workbench.curves, times = this.#times();
    let { time } = this.clock;
    for (let done = 0; done < Math.abs(count); done++) {
      const next = times.map((t) => t[count > 0 ? before(t, time) + 1 : before(t, time - 3e-9)]).filter(Number.isFinite);
      if (next.length) time = count > 0 ? Math.min(...next) : Math.max(...next);
    }
    this.clock.pause();
    this.clock.seek(time);
  }

  toggle() {
    if (this.clock.playing) this.seek(this.clock.time);
    else if (!this.options.live) this.clock.play();
  }

  destroy() {
    this.#ending.abort();
    clearTimeout(this.#later);
    cancelAnimationFrame(this.#pending);
    for (const part of this.parts) part.remove();
  }

  redraw() {
    this.#pending ||= requestAnimationFrame(() => this.draw(this.#urgent(true)));
  }

  // With many samples, the plots that are out of sight catch up when the reader pauses.
  #urgent(redrawn) {
    const all = [...this.plots.values()];
    const samples = all.flatMap((plot) => plot.lines).reduce((sum, { curve }) => sum + curve.t.length, 0);
    if (samples < 300000 || this.options.live) return all;
    this.#stale ||= redrawn;
    clearTimeout(this.#later);
    this.#later = setTimeout(() => (this.#stale ? this.draw() : this.#point()), 300);
    return all.filter((plot) => !plot.unseen);
  }

  draw(some) {
    this.#stale &&= Boolean(some);
    cancelAnimationFrame(this.#pending);
    this.#pending = 0;
    this.#frame();
    const plots = (some ?? [...this.plots.values()]).filter((plot) => plot.area.clientWidth);
    const left = Math.max(...plots.map((plot) => plot.measure()));
    for (const plot of plots) plot.draw(left);
    this.path?.draw();
    this.controls.draw();
    this.#point(plots);
  }

  #frame() {
    const { window = Infinity } = this.options, newest = this.clock.end;
    const moving = newest > window ? [newest - window, newest] : [0, Math.min(window, this.whole[1])];
    this.span = this.zoomed ?? moving;
  }

  // A zoom keeps up with a cursor that leaves it.
  #follow() {
    const { time, playing } = this.clock, [from, to] = this.span, length = to - from;
    const moved = time !== this.pointed && !(this.options.live && time >= this.clock.end);
    if (this.zoomed && moved && (time < from || time > to)) {
      const start = time - (playing ? 0 : length / 2);
      this.zoom(start, start + length);
    }
    this.#point(this.#urgent(false));
  }

  #point(plots = this.plots.values()) {
    this.pointed = this.clock.time;
    for (const part of [...plots, this.path, this.controls]) part?.point(this.pointed);
  }

  #link(event) {
    const link = event.target.closest?.("[data-time], [data-trace-name]");
    if (!link) return;
    event.preventDefault();
    this.element.scrollIntoView({ block: "start" });
    this.go(Number(link.dataset.time ?? this.clock.time), link.dataset.traceName, link.dataset.plant);
    this.list.focus({ preventScroll: true });
  }
};

Workbench.mount = (element, data, options = {}) => new Workbench.Board(element, data, options);

Workbench.start = (element) =>
  (Workbench.ready = Workbench.unpack(element.querySelector(".wb-data").textContent)
    .then((data) => Workbench.mount(element, data)));
