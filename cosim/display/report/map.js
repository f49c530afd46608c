// Keep the map's dot where the robot is. viser tells the time only through its slider.
(() => {
  const map = document.querySelector("#replay .map");
  if (!map) return;
  const frame = document.querySelector("#replay iframe");
  const dot = map.querySelector("circle");
  const points = map.querySelector(".driven").points;
  setInterval(() => {
    const slider = frame.contentDocument?.querySelector("[role=slider]");
    if (!slider) return;
    const share = Math.min(1, slider.getAttribute("aria-valuenow") / map.dataset.duration);
    const point = points[Math.round(share * (points.length - 1))];
    dot.setAttribute("cx", point.x);
    dot.setAttribute("cy", point.y);
  }, 50);
})();
