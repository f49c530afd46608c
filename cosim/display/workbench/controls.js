// The bar above the plots: the time, the markers, the plants and the choice of traces.
Workbench.Controls = class {
  #marked = "";

  constructor(board) {
    const { make, gestures } = Workbench, { clock } = board;
    this.board = board;
    this.play = make("button", { class: "wb-play", click: () => board.toggle() });
    this.speed = make("select", { "aria-label": "Speed", change: () => clock.setSpeed(Number(this.speed.value)) },
      ...[0.01, 0.1, 0.25, 0.5, 1, 2, 5, 10].map((speed) => make("option", { value: speed }, `${speed}×`)));
    this.time = make("input", {
      class: "wb-time", inputmode: "decimal", "aria-label": "Time in seconds",
      focus: () => clock.playing && board.toggle(),
      input: () => (this.typing = true),
      change: () => this.#typed(),
      blur: () => this.#typed(),
      keydown: (event) => {
        const count = { ArrowUp: 1, ArrowDown: -1, Enter: 0 }[event.key];
        if (count === undefined) return;
        event.preventDefault();
        this.#typed();
        board.step(count * (event.shiftKey ? 10 : 1));
      },
    });
    this.slider = make("input", {
      type: "range", min: 0, step: "any", "aria-label": "Time",
      input: () => board.seek(Number(this.slider.value)),
      keydown: (event) => gestures.key(board, event),
    });
    this.marks = make("div", { class: "wb-marks" });
    this.view = make("div", { class: "wb-view" });
    this.reset = make("button", { click: () => board.zoom() }, "Reset zoom");
    this.jump = make("select", { class: "wb-jump", "aria-label": "Jump to", change: () => {
      this.#visit(this.listed[this.jump.selectedIndex - 1]);
      this.jump.selectedIndex = 0;
    } });
    this.skips = [["Previous event", "‹", -1], ["Next event", "›", 1]].map(([name, sign, way]) =>
      make("button", { title: name, "aria-label": name, click: () => this.#skip(way) }, sign));
    this.keys = board.data.plants.map((plant) => make("button", {
      class: "wb-key", title: plant.stop || "Show or hide", "data-plant": plant.name,
      click: () => board.hide(plant.name, !board.hidden.has(plant.name)),
    }, Workbench.swatch(plant, board.plants.size === 1), plant.name, plant.stop ? " ×" : ""));
    const referenced = board.data.traces.some(({ name }) => board.traces.has(`${name}_ref`));
    const reference = make("span", { class: "wb-key" }, Workbench.swatch(Workbench.curves.REFERENCE), "reference");
    this.element = make("div", { class: "wb-bar" },
      make("div", { class: "wb-row wb-transport" },
        ...(board.options.live ? [] : [this.play, this.speed]),
        make("div", { class: "wb-timeline" }, this.view, this.slider, this.marks),
        make("label", {}, this.time, " s")),
      make("div", { class: "wb-row wb-choices" }, Workbench.picker(board), this.jump, ...this.skips, this.reset),
      make("div", { class: "wb-row" }, ...this.keys, ...(referenced ? [reference] : [])));
  }

  // Text that is no time gives way to the cursor's time again.
  #typed() {
    if (!this.typing) return;
    this.typing = false;
    const text = this.time.value.replace(",", ".").replace(/s\s*$/, "").trim();
    if (text && Number.isFinite(Number(text))) this.board.seek(Number(text));
    this.point(this.board.clock.time);
  }

  #visit({ start, signal, plant }) {
    this.board.go(start, signal, plant);
  }

  // To the nearest marker on that side or, failing that, to the end or the start.
  #skip(way) {
    const { clock } = this.board, beyond = this.listed.filter(({ start }) => way * (start - clock.time) > 1e-9);
    this.board.go((way > 0 ? beyond[0] : beyond.at(-1))?.start ?? (way > 0 ? clock.end : clock.start));
  }

  draw() {
    const { board } = this, end = board.whole[1], [from, to] = board.span;
    this.slider.max = end;
    this.reset.disabled = this.view.hidden = !board.zoomed;
    Object.assign(this.view.style, { left: `${(100 * from) / end}%`, width: `${(100 * (to - from)) / end}%` });
    for (const key of this.keys) key.setAttribute("aria-pressed", !board.hidden.has(key.dataset.plant));
    this.marks.style.setProperty("--end", end);
    const markers = board.markers(), state = JSON.stringify([board.options.live ? markers : markers.length, ...board.hidden]);
    if (state !== this.#marked) this.#mark(markers.sort((a, b) => a.start - b.start), end);
    this.#marked = state;
  }

  // A chattering contact makes thousands of markers, so those alike and close together count once.
  #mark(markers, end) {
    const { make, axes } = Workbench, MOST = 400, latest = new Map();
    const apart = markers.length > MOST ? end / 50 : 0;
    this.listed = markers.filter(({ label, plant, start }) => {
      const key = `${plant} ${label}`;
      return !(start - latest.get(key) < apart) && latest.set(key, start);
    });
    const named = ({ label, plant, start }) => `${axes.seconds(start)} s: ${label}${plant ? ` (${plant})` : ""}`;
    for (const part of [this.jump, ...this.skips]) part.hidden = !markers.length;
    this.jump.replaceChildren(make("option", {}, "Jump to…"), ...this.listed.map((marker) => make("option", {}, named(marker))));
    this.marks.replaceChildren(...this.listed.map((marker) => {
      const mark = make("button", { title: named(marker), tabindex: -1, click: () => this.#visit(marker) });
      mark.style.setProperty("--start", marker.start);
      mark.style.color = this.board.plants.get(marker.plant)?.colour ?? "";
      return mark;
    }).reverse());
  }

  point(time) {
    const { playing, speed } = this.board.clock;
    const label = playing ? "Pause" : "Play";
    if (this.play.textContent !== label) this.play.textContent = label;
    if (Number(this.speed.value) !== speed) this.speed.value = speed;
    this.slider.value = time;
    if (!this.typing) this.time.value = playing ? time.toFixed(2) : Workbench.axes.seconds(time);
  }
};
