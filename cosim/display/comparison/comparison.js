// Hides the lesser models at first, and shows the line that a click asks about.
((hidden) => Workbench.ready.then((board) => {
  for (const line of hidden) board.hide(line);
  document.addEventListener("click", ({ target }) => {
    const line = target.closest("[data-line]")?.dataset.line;
    if (line) board.hide(line, false);
  }, true);
}))(JSON.parse(document.currentScript.dataset.hidden));
