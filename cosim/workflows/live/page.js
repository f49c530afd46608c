// The ground station's page. It keeps nothing of the run: the station sends each new page all of it.
const Live = (window.Live = { board: null, state: null });
(() => {
  const { make } = Workbench, by = (id) => document.getElementById(id);
  const socket = new WebSocket(`ws://${location.host}/`);
  const send = (Live.send = (order) => socket.send(JSON.stringify(order)));
  const press = (button) => send({ do: "press", button });
  const swatch = (colour) => make("b", { style: `color: rgb(${colour})` }, "■ ");
  let layout, showControls, showing = {};

  // Whether this part of the state differs from what is shown, so that the rest is left alone.
  const differs = (part, value) => showing[part] !== (showing[part] = JSON.stringify(value));

  by("speed").append(...[0.02, 0.1, 0.25, 0.5, 1, 2, 4].map((value) => make("option", { value }, `${value}×`)));
  by("speed").onchange = ({ target }) => send({ do: "speed", speed: Number(target.value) });
  by("endless").onchange = ({ target }) => send({ do: "endless", on: target.checked });
  by("robot").onchange = ({ target }) => send({ do: "choose", robot: target.value });
  by("pause").onclick = () => press(Live.state.phase === "paused" ? "resume" : "pause");
  for (const id of ["step", "reset", "finish"]) by(id).onclick = () => press(id);
  by("window").onchange = ({ target }) => {
    Live.board.options.window = Number(target.value);
    Live.board.zoom();
  };
  by("newest").onclick = () => (Live.board.clock.seek(Infinity), Live.board.zoom());

  function lay(next, data) {
    const same = layout?.robot === next.robot;
    [layout, showing] = [next, {}];
    if (same) return Live.board.clear();
    by("name").textContent = layout.name;
    by("scales").textContent = layout.scales;
    by("team").hidden = !layout.robots.length;
    by("robot").replaceChildren(...layout.robots.map((name) => make("option", { value: name }, name)));
    by("robot").value = layout.robot;
    by("key").replaceChildren(...layout.key.map(([name, colour]) => make("span", {}, swatch(colour), name)));
    by("cameras").replaceChildren(...layout.cameras.map((camera) =>
      make("button", { click: () => send({ do: "look", camera }) }, camera)));
    by("overlays").replaceChildren(...layout.overlays.map(([name, colour]) => {
      const change = ({ target }) => send({ do: "overlay", name, on: target.checked });
      return make("label", {}, make("input", { type: "checkbox", name, change }), swatch(colour), name);
    }));
    showControls = makeControls(by("controls"), layout, send);

    // Another robot is shown in the plots that were chosen, where it has their signals.
    const before = Live.board, names = new Set(data.traces.map((trace) => trace.name));
    const kept = [...(before?.plots.keys() ?? [])].filter((name) => names.has(name));
    if (kept.length) data.shown = kept;
    before?.destroy();
    const options = { live: true, clock: new Workbench.Clock(), window: Number(by("window").value) };
    Live.board = Workbench.mount(by("board"), data, options);
    for (const plant of before?.hidden ?? []) Live.board.hide(plant);
  }

  function show(state) {
    const { phase } = (Live.state = state), moving = phase === "running" || phase === "paused";
    const words = {
      running: `${Number(state.pace.toPrecision(2))}× real time`,
      finishing: layout.saves ? "finishing and saving" : "finishing",
      over: "finished",
    };
    by("clock").textContent = state.time.toFixed(3);
    by("phase").textContent = `${state.endless ? "" : `of ${state.duration} `}s · ${words[phase] ?? phase}`;
    by("pause").textContent = { running: "Pause", paused: "Resume" }[phase] ?? "Ended";
    by("pause").disabled = by("step").disabled = !moving;
    by("finish").textContent = layout.saves ? (moving ? "Finish and save" : "Save") : "Finish";
    by("run").disabled = by("looking").disabled = !moving && phase !== "ended";
    by("controls").disabled = !moving || state.stopped;
    by("newest").hidden = Live.board.clock.time >= Live.board.clock.end;
    showControls(state);
    if (differs("speed", state.speed)) by("speed").value = state.speed;
    if (differs("endless", [state.endless, state.notice])) by("endless").checked = state.endless;
    if (differs("overlays", state.overlays))
      for (const box of by("overlays").querySelectorAll("input")) box.checked = state.overlays[box.name];
    for (const button of by("cameras").children) button.ariaPressed = button.textContent === state.camera;
    const notices = [state.notice, ...state.refusals, ...state.notices].filter(Boolean);
    if (differs("notices", notices)) by("notices").replaceChildren(...notices.map((text) => make("p", {}, text)));
    const end = state.endless ? 0 : state.duration;
    if (differs("board", [state.markers, end])) {
      Live.board.data.markers = state.markers;
      Live.board.options.end = end;
      Live.board.redraw();
    }
    if (state.outcome) close(state.outcome);
  }

  // The plots and the last picture stay, to be looked at.
  function close(words) {
    socket.onclose = null;
    socket.close();
    by("newest").hidden = true;
    for (const id of ["run", "looking", "controls"]) by(id).disabled = true;
    Object.assign(by("outcome"), { hidden: false, textContent: words });
    const scene = by("scene").contentWindow;
    if (scene.workers) scene.workers.forEach((worker) => worker.terminate());
    else by("scene").src = "about:blank";
  }

  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.layout) lay(message.layout, message.board);
    for (const [plant, columns] of Object.entries(message.samples ?? {})) Live.board.append(plant, columns);
    if (message.state) show(message.state);
  };
  socket.onclose = () => {
    by("phase").textContent = "s · stopped";
    by("pause").textContent = "Ended";
    close("The command has stopped. Its terminal says why, and what was saved.");
  };
})();
