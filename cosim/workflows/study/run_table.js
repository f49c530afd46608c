// The table of a study's runs: sorted, filtered and paged, with the command for the chosen row.
(() => {
  const PAGE = 200;
  const root = document.getElementById("runs");
  const { header, rows, commands } = JSON.parse(root.querySelector("script").textContent);
  const make = (name, properties, ...children) => {
    const element = Object.assign(document.createElement(name), properties);
    element.append(...children);
    return element;
  };
  const text = (value) => {
    if (typeof value !== "number" || Number.isSafeInteger(value)) return String(value ?? "");
    const rounded = Number(value.toPrecision(5));
    return Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e9 ? rounded.toExponential() : String(rounded);
  };
  const kinds = header.map((_, at) => (rows.some((row) => typeof row[at] === "number") ? "number" : ""));
  const tones = { success: "pass", answer: "pass", failure: "fail", error: "fail" };

  const counts = new Map();
  for (const row of rows) counts.set(row[1], (counts.get(row[1]) ?? 0) + 1);
  const outcome = make(
    "select",
    { ariaLabel: "Outcome", onchange: () => choose() },
    new Option(`all (${rows.length})`, ""),
    ...[...counts].map(([name, count]) => new Option(`${name} (${count})`, name)),
  );
  const find = make("input", { type: "search", placeholder: "Find", ariaLabel: "Find", oninput: () => choose() });
  const back = make("button", { onclick: () => turn(first - PAGE) }, "Previous");
  const next = make("button", { onclick: () => turn(first + PAGE) }, "Next");
  const place = make("output");
  const heads = header.map((name, at) =>
    make("th", { className: kinds[at] }, make("button", { title: "Sort", onclick: () => sort(at) }, name)),
  );
  const body = make("tbody");
  const scroller = make("div", { className: "table" }, make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body));
  const title = make("b");
  const command = make("pre");
  const copy = make("button", { onclick: copyCommand }, "Copy");
  root.prepend(
    make("div", { className: "tools" }, outcome, find, place, back, next),
    scroller,
    make("div", { className: "tools" }, title, copy),
    command,
  );

  let matching = rows, first = 0, chosen = rows.find((row) => row[1] === "answer") ?? rows[0];
  let column = 0, direction = 1, words;

  function sort(at) {
    direction = at === column ? -direction : 1;
    column = at;
    heads.forEach((head, n) => (head.ariaSort = n !== at ? null : direction > 0 ? "ascending" : "descending"));
    choose();
  }

  function choose() {
    const wanted = find.value.trim().toLowerCase();
    if (wanted) words ??= rows.map((row) => row.map(text).join("\n").toLowerCase());
    matching = rows.filter(
      (row, at) => (!outcome.value || row[1] === outcome.value) && (!wanted || words[at].includes(wanted)),
    );
    // Empty cells come last in either direction.
    matching.sort(({ [column]: a }, { [column]: b }) => (a === null) - (b === null) || direction * ((a > b) - (a < b)));
    turn(0);
  }

  function turn(start) {
    first = start;
    const shown = matching.slice(first, first + PAGE);
    body.replaceChildren(...shown.map(line));
    place.value = shown.length ? `${first + 1} to ${first + shown.length} of ${matching.length}` : "No run matches";
    back.hidden = next.hidden = matching.length <= PAGE;
    back.disabled = first === 0;
    next.disabled = first + PAGE >= matching.length;
    scroller.scrollTop = 0;
  }

  function line(row) {
    const cells = row.map((value, at) => make("td", { className: at === 1 ? (tones[value] ?? "") : kinds[at] }, text(value)));
    const element = make("tr", { tabIndex: 0, ariaCurrent: row === chosen ? "true" : null }, ...cells);
    element.onclick = element.onfocus = () => {
      for (const other of body.children) other.ariaCurrent = other === element ? "true" : null;
      select(row);
    };
    return element;
  }

  function select(row) {
    chosen = row;
    const typed = commands[row[0] - 1];
    title.textContent = `Repeat run ${row[0]}, or click another row`;
    command.textContent =
      typed || "No command can state this run: it uses a value from Python, or its design could not be formed.";
    copy.hidden = !typed;
    copy.textContent = "Copy";
  }

  async function copyCommand() {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected: copy it with your keyboard";
    }
  }

  choose();
  select(chosen);
})();
