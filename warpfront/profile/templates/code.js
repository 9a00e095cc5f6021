// Marks a line of source and its instructions, and scrolls to them in each pane but `but`.
function chooseLine(section, source, but) {
  for (const pane of section.querySelectorAll(".pane")) {
    const rows = [...pane.querySelectorAll("tr[data-source]")];
    for (const row of rows) row.classList.toggle("chosen", !!source && row.dataset.source === source);
    const first = rows.find(row => row.classList.contains("chosen"));
    if (first && pane !== but) pane.scrollTop = first.offsetTop - pane.clientHeight / 3;
  }
}

for (const section of document.querySelectorAll(".code")) {
  section.addEventListener("click", ({ target }) => {
    const row = target.closest("tr[data-source]");
    if (row) chooseLine(section, row.dataset.source, row.closest(".pane"));
  });
}
