// On a phone, a table that is too wide shows each row as a block, with a heading beside each cell.
(() => {
  function fit() {
    const frames = [...document.querySelectorAll(".table:has(thead)")];
    for (const frame of frames) frame.classList.remove("stacked");
    for (const frame of frames.filter((each) => innerWidth <= 640 && each.scrollWidth > each.clientWidth)) {
      const headings = frame.querySelectorAll("thead th");
      for (const cell of frame.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex]?.textContent ?? "";
      frame.classList.add("stacked");
    }
  }
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && fit());
  document.addEventListener("toggle", fit, true);
  fit();
})();
