// Each result's tables name its plants without its letter, which the board's lines have.
((hidden) => Workbench.ready.then((board) => {
  for (const line of hidden) board.hide(line);
  const lettered = () => {
    for (const link of document.querySelectorAll("[data-letter] [data-plant]"))
      link.dataset.plant = `${link.closest("[data-letter]").dataset.letter} ${link.dataset.plant}`;
  };
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", lettered);
  else lettered();
}))(JSON.parse(document.currentScript.dataset.hidden));
