// The routes in the plane, with a dot for each at the cursor's time. A click goes to the nearest point.
Workbench.Path = class {
  lines = [];

  constructor(board) {
    const { make } = Workbench;
    this.board = board;
    this.title = make("span", { class: "wb-name" });
    this.remark = make("small");
    this.canvas = make("canvas", { role: "img", "aria-label": "The path" });
    this.dots = make("div");
    this.area = make("div", { class: "wb-area", click: (event) => this.#visit(event) }, this.canvas, this.dots);
    this.element = make("div", { class: "wb-path" }, make("div", { class: "wb-head" }, this.title, this.remark), this.area);
  }

  // In a team, the first plant has each robot's own colour and name.
  #choose() {
    const { board } = this, { curves } = Workbench;
    return board.data.routes.flatMap((route) => {
      const others = board.traces.get(route.y).curves;
      const own = board.visible(board.traces.get(route.x)).filter((x) => others.some((y) => y.plant === x.plant));
      const guide = curves.guide(own, board.plantOf);
      const lines = own.map((x, place) => {
        const plant = board.plantOf(x), named = route.name && !place;
        const y = others.find((curve) => curve.plant === x.plant);
        const style = named ? { colour: route.colour } : plant;
        return { x, y, plant, style, name: named ? route.name : "", trusted: x === guide, alone: own.length === 1 };
      });
      const [x, y] = [route.x, route.y].map((name) => board.reference(name, guide));
      return x && y ? [...lines, { x, y, plant: curves.REFERENCE, style: curves.REFERENCE, trusted: true }] : lines;
    });
  }

  // Thinned curves have samples at different times.
  #position({ x, y }, time) {
    return [x, y].map(({ t, y: values }) => {
      const i = Math.max(0, Workbench.curves.before(t, time));
      if (!(time > t[i] && i + 1 < t.length)) return values[i];
      return values[i] + ((values[i + 1] - values[i]) * (time - t[i])) / (t[i + 1] - t[i]);
    });
  }

  draw() {
    const { axes, curves } = Workbench, { board } = this;
    const { clientWidth: width, clientHeight: height } = this.area;
    if (!width) return;
    this.lines = this.#choose();
    const [ranges, wild] = this.#ranges();
    const [unit, factor] = axes.unit(board.traces.get(board.data.routes[0].x).units, Math.max(...ranges.flat().map(Math.abs)));
    // One scale serves both axes. The labels' room depends on it, and it on their room.
    const box = (this.box = { left: 40, right: width - 8, top: 6, bottom: height - 19, width });
    let across, up, ticks;
    for (let pass = 0; pass < 3; pass++) {
      if (ticks) box.left = Math.max(box.left, axes.widest(ticks) + 8);
      const room = [box.right - box.left, box.bottom - box.top];
      const lengths = ranges.map(([low, high]) => (high - low > 1e-5 * Math.max(-low, high) ? high - low : 0));
      const pixel = 1.15 * Math.max(...lengths.map((length, i) => length / room[i])) || 1e-3 / factor;
      [across, up] = ranges.map(([low, high], i) => [-1, 1].map((side) => (factor * (low + high + side * pixel * room[i])) / 2));
      ticks = axes.ticks(...up, room[1] / 36);
    }
    const x = curves.scale(...across, box.left, box.right), y = curves.scale(...up, box.bottom, box.top);
    this.place = (line, time) => this.#position(line, time).map((value, i) => (i ? y : x)(factor * value));
    const pen = axes.surface(this.canvas, width, height);
    axes.frame(pen, box, axes.across(...across, box.right - box.left), ticks, x, y);
    for (const line of this.lines) this.#stroke(pen, line);
    this.title.textContent = `${board.data.route_title}: y against x [${unit}]`;
    this.remark.textContent = wild.length ? `off the scale: ${wild.join(", ")}` : "";
    this.dots.replaceChildren(...this.lines.filter((line) => line.plant !== curves.REFERENCE).map((line) => {
      line.dot = Workbench.make("div", { class: "wb-dot", "data-plant": line.plant.name }, Workbench.make("b", {}, line.name));
      line.dot.style.color = line.style.colour;
      return line.dot;
    }).reverse());
  }

  // Of the part of the routes that the plots show. A model may stray as far across a route as along it.
  #ranges() {
    const { curves } = Workbench;
    const sides = ["x", "y"].map((side) => this.lines.map((line) => ({ ...line, extent: curves.extent(line[side], this.board.span) })));
    const size = Math.max(...sides.map((lines) => curves.readable(lines.filter((line) => line.trusted))[0]).map(([low, high]) => high - low));
    const found = sides.map((lines) => curves.readable(lines, size));
    return [found.map(([range]) => range), [...new Set(found.flatMap(([, wild]) => wild.map((line) => line.plant.name)))]];
  }

  #stroke(pen, line) {
    const { curves } = Workbench, { t } = line.x, [first, last] = curves.within(t, this.board.span);
    const stride = Math.ceil(((last - first + 1) * this.lines.length) / 24000);
    curves.style(pen, line.style, line.alone);
    line.points = [];
    let joined = false;
    for (let i = first; i < last + stride && first <= last; i += stride) {
      const time = t[Math.min(i, last)], [x, y] = this.place(line, time);
      if (!Number.isNaN(x + y)) (pen[joined ? "lineTo" : "moveTo"](x, y), line.points.push([x, y, time]));
      joined = !Number.isNaN(x + y);
    }
    pen.stroke();
    if (line.plant.stop) curves.cross(pen, ...this.place(line, t.at(-1)));
  }

  point(time) {
    const { box } = this;
    for (const line of this.lines.filter((each) => each.dot)) {
      const [x, y] = this.place(line, time), ended = time > line.x.t.at(-1) + 1e-9;
      line.dot.hidden = ended || !(x >= box.left && x <= box.right && y >= box.top && y <= box.bottom);
      line.dot.classList.toggle("wb-leftwards", x > (box.left + box.right) / 2);
      Object.assign(line.dot.style, { left: `${(100 * x) / box.width}%`, top: `${y}px` });
    }
  }

  #visit({ clientX, clientY }) {
    const { left, top } = this.area.getBoundingClientRect();
    let best = [30, NaN];
    for (const [x, y, time] of this.lines.filter((line) => line.dot).flatMap((line) => line.points)) {
      const distance = Math.hypot(left + x - clientX, top + y - clientY);
      if (distance < best[0]) best = [distance, time];
    }
    if (!Number.isNaN(best[1])) this.board.seek(best[1]);
  }
};
