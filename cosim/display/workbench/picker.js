// The searchable list of a board's traces. A choice adds its plot, or brings it into view.
Workbench.picker = (board) => {
  const { make } = Workbench, MOST = 200;
  const list = make("div", { class: "wb-options", role: "listbox", hidden: "", mousedown: (event) => event.preventDefault() });
  let found = [], active = 0;

  function search() {
    const query = field.value.trim().toLowerCase(), words = query.split(/\s+/);
    const rank = ({ name }) => (name.toLowerCase() === query ? 0 : name.toLowerCase().startsWith(query) ? 1 : 2);
    const all = board.data.traces
      .filter(({ name, role }) => words.every((word) => name.toLowerCase().includes(word) || role === word))
      .sort((a, b) => rank(a) - rank(b));
    found = all.slice(0, MOST);
    list.replaceChildren(...found.map(({ name, role }) =>
      make("div", { role: "option", click: () => choose(name) },
        make("span", {}, name), make("small", {}, board.plots.has(name) ? "shown" : role))));
    if (all.length > MOST) list.append(make("small", {}, `${all.length - MOST} more. Type to narrow the list.`));
    if (!all.length) list.append(make("small", {}, "No signal has such a name."));
    open(true);
    move(0);
  }

  function open(is) {
    list.hidden = !is;
    field.setAttribute("aria-expanded", is);
  }

  function move(index) {
    active = Math.max(0, Math.min(found.length - 1, index));
    found.forEach((_, place) => list.children[place].setAttribute("aria-selected", place === active));
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function choose(name) {
    field.value = "";
    open(false);
    board.reveal(name);
  }

  const field = make("input", {
    type: "search", role: "combobox", placeholder: "Add a signal or gap", "aria-label": "Add a signal or gap",
    "aria-expanded": false, autocomplete: "off", autocapitalize: "off", spellcheck: false,
    input: search, click: search, blur: () => open(false),
    keydown: (event) => {
      if (event.key === "Escape") open(false);
      else if (event.key === "ArrowDown") list.hidden ? search() : move(active + 1);
      else if (event.key === "ArrowUp" && !list.hidden) move(active - 1);
      else if (event.key === "Enter" && !list.hidden && found.length) choose(found[active].name);
      else return;
      event.preventDefault();
    },
  });
  return make("div", { class: "wb-picker" }, field, list);
};
