// One robot's push and sliders, made once in `element`. Returns what shows a state on them.
function makeControls(element, layout, send) {
  const { make } = Workbench, { robot } = layout;
  const ECHO = 1500; // [ms] for which a control that was moved ignores states, which may be older
  const number = (value, more) => make("input", { type: "number", step: "any", required: "", value, ...more });

  function pushForm() {
    const force = [0, layout.force, 0].map((value) => number(value));
    const lasting = number(0.2, { min: 0.001, max: 60 });
    // The second click of a double click is no push, even if the first is already over.
    const click = (event) => event.detail > 1 && event.preventDefault();
    const button = make("button", { id: "push", class: "main", click }, "Push now");
    const sign = make("p", { id: "pushing", role: "status" });
    const submit = (event) => {
      event.preventDefault();
      send({ do: "push", robot, force: force.map((each) => each.valueAsNumber), duration: lasting.valueAsNumber });
    };
    const fields = force.map((field, axis) => make("label", {}, `${"xyz"[axis]} [N]`, field));
    element.append(
      make("h2", {}, `Push on ${layout.link}`),
      make("form", { class: "push", submit }, ...fields, make("label", {}, "for [s]", lasting), button, sign),
    );
    return ({ push, phase }) => {
      button.disabled = Boolean(push);
      sign.textContent = push && (phase === "paused" ? `${push}: waiting for Resume or Step` : `Pushing: ${push}`);
    };
  }

  function knob(part, { label, value, low, high }, index) {
    const step = 10 ** Math.floor(Math.log10((high - low || 1) / 200));
    const slider = make("input", { type: "range", min: low, max: high, step, "aria-label": label });
    const field = number(value, { "aria-label": `${label}, typed` });
    const taken = part === "manual" && make("input", { type: "checkbox" });
    const title = taken ? make("label", {}, taken, ` Take ${label}`) : make("span", {}, label);
    const row = make("div", { class: "knob" }, title, slider, field);
    let moved = -Infinity, dragged = false;
    const turn = (value) => {
      moved = performance.now();
      send({ do: "turn", robot, part, index, value });
    };
    slider.oninput = () => {
      [field.value, dragged] = [slider.value, true];
      // A controller may be slow to design, so a gain acts when its slider is let go.
      if (part !== "controller") turn(slider.valueAsNumber);
    };
    slider.onchange = () => ((dragged = false), turn(slider.valueAsNumber));
    slider.onpointerup = slider.onblur = () => (dragged = false);
    field.onchange = () => field.reportValidity() && ((slider.value = field.value), turn(field.valueAsNumber));
    if (taken) taken.onchange = () => turn(taken.checked ? field.valueAsNumber || 0 : null);
    element.append(row);
    return (state) => {
      const turned = state.turned[part][index];
      row.classList.toggle("turned", turned !== null);
      if (dragged || (performance.now() - moved < ECHO && !state.stopped)) return;
      const shown = turned ?? Number((taken ? (state.held[index] ?? 0) : value).toPrecision(5));
      slider.value = shown;
      if (document.activeElement !== field) field.value = shown;
      if (taken) taken.checked = turned !== null;
    };
  }

  element.replaceChildren();
  const shows = [pushForm()];
  const titles = { controller: "Gains", offset: "Move set-points", manual: "Manual driving" };
  if (layout.remark) element.append(make("p", { class: "note" }, layout.remark));
  for (const [part, title] of Object.entries(titles)) {
    if (layout.knobs[part].length) element.append(make("h2", {}, title));
    shows.push(...layout.knobs[part].map((each, index) => knob(part, each, index)));
  }
  return (state) => shows.forEach((show) => show(state));
}
