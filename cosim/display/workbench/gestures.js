// What the mouse, fingers and keys do to a board.
Workbench.gestures = {
  hint: matchMedia("(pointer: coarse)").matches
    ? "Slide along a plot to move the cursor. Pinch to zoom."
    : "Click to place the cursor; ← and → step by a sample. Drag or Ctrl+scroll to zoom, Shift+drag to pan, double-click to reset.",

  key(board, event) {
    const count = event.shiftKey ? 10 : 1;
    const action = {
      ArrowLeft: () => board.step(-count),
      ArrowRight: () => board.step(count),
      Home: () => board.seek(board.clock.start),
      End: () => board.seek(board.clock.end),
      " ": () => board.toggle(),
      "+": () => board.magnify(0.5, board.clock.time),
      "-": () => board.magnify(2, board.clock.time),
      0: () => board.zoom(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  },

  attach(board, plot) {
    const SLIP = 5; // [px] a click may move so far, and the cursor be missed by as much
    const { area } = plot, band = Workbench.make("div", { class: "wb-band", hidden: "" });
    const pointers = new Map(); // each one's place now, and its place and time when it went down
    let mode;
    area.append(band);
    const place = (event) => event.clientX - area.getBoundingClientRect().left;
    const share = (x) => (x - plot.box.left) / (plot.box.right - plot.box.left);
    const timeAt = (x) => board.span[0] + Math.max(0, Math.min(1, share(x))) * (board.span[1] - board.span[0]);
    const hold = ({ time, x }, length) => board.zoom(time - share(x) * length, time + (1 - share(x)) * length);

    area.addEventListener("pointerdown", (event) => {
      if (event.button || !plot.box) return;
      const x = place(event), onCursor = Math.abs(x - plot.x(board.clock.time)) < SLIP;
      area.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, { x, first: x, time: timeAt(x) });
      if (pointers.size > 1) mode = "pinch";
      else if (event.shiftKey) mode = "pan";
      else mode = event.pointerType === "touch" || onCursor ? "scrub" : "select";
    });
    area.addEventListener("pointermove", (event) => {
      const pointer = pointers.get(event.pointerId);
      if (!pointer) return;
      const x = (pointer.x = place(event)), [one, other] = pointers.values();
      if (mode === "scrub") board.seek(timeAt(x));
      if (mode === "pan") hold(pointer, board.span[1] - board.span[0]);
      if (mode === "pinch" && other && Math.abs(one.x - other.x) > SLIP)
        hold(one, Math.abs((one.time - other.time) / (share(one.x) - share(other.x))));
      band.hidden = mode !== "select" || Math.abs(x - pointer.first) <= SLIP;
      const [left, right] = [timeAt(x), pointer.time].map(plot.x).sort((a, b) => a - b);
      Object.assign(band.style, { left: `${left}px`, width: `${right - left}px` });
    });
    const release = (event) => {
      const pointer = pointers.get(event.pointerId), time = pointer && timeAt(pointer.x);
      if (pointer && event.type === "pointerup") {
        if (!band.hidden) board.zoom(Math.min(time, pointer.time), Math.max(time, pointer.time));
        else if (mode === "select" || mode === "scrub") board.seek(time);
      }
      pointers.delete(event.pointerId);
      band.hidden = true;
    };
    area.addEventListener("pointerup", release);
    area.addEventListener("pointercancel", release);
    area.addEventListener("dblclick", () => board.zoom());
    area.addEventListener("wheel", (event) => {
      if (!(event.ctrlKey || event.metaKey || event.altKey)) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      board.magnify(Math.exp(Math.max(-0.4, Math.min(0.4, pixels / 100))), timeAt(place(event)));
    }, { passive: false });
  },
};
