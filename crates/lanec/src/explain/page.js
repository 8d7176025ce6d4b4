const rows = document.querySelectorAll("#code > div");
const plot = document.getElementById("plot");

// Lights up everything from the element's source line, and scrolls the other panes to it.
function select(element, keepStill) {
  for (const old of document.querySelectorAll(".lit, .current")) {
    old.classList.remove("lit", "current");
  }
  const sameLine = `[data-line="${element.dataset.line}"]`;
  for (const other of document.querySelectorAll(sameLine)) {
    other.classList.add("lit");
  }
  const row = rows[element.dataset.row] ?? document.querySelector(`#code > ${sameLine}`);
  row?.classList.add("current");
  document.getElementById("cursor").setAttribute("d", row ? `M${+row.dataset.row + 0.5} -2V100` : "");
  for (const shown of [row, document.querySelector(`#source > ${sameLine}`)]) {
    if (shown && shown !== keepStill) {
      const pane = shown.parentElement;
      pane.scrollTop = shown.offsetTop - pane.offsetTop - pane.clientHeight / 3;
    }
  }
}

document.querySelector("main").addEventListener("click", (event) => {
  const element = event.target.closest("[data-line], [data-row]");
  if (element) select(element, element);
});

plot.addEventListener("click", (event) => {
  const box = plot.getBoundingClientRect();
  const row = rows[Math.floor(((event.clientX - box.left) / box.width) * rows.length)];
  if (row) select(row);
});
