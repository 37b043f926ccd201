// Searches and sorts every row, and puts only those on show into the page. Cells are always set as text.
"use strict";
const STEP = 100;
const [search, count, more, table, data] = ["search", "count", "more", "rows", "data"].map((id) => document.getElementById(id));
const headings = [...table.tHead.rows[0].cells];
const rows = JSON.parse(data.textContent).map((cells) => ({ cells, text: cells.join("\n").toLowerCase() }));
const collator = new Intl.Collator(undefined, { numeric: true });
let shown = STEP;

function draw() {
  const wanted = search.value.trim().toLowerCase();
  const found = rows.filter((row) => row.text.includes(wanted));
  const body = document.createElement("tbody");
  for (const { cells } of found.slice(0, shown)) {
    const line = body.insertRow();
    cells.forEach((value, column) => Object.assign(line.insertCell(), { textContent: value, className: headings[column].className }));
  }
  table.tBodies[0].replaceWith(body);
  count.textContent = `Showing ${Math.min(shown, found.length).toLocaleString("en")} of ${found.length.toLocaleString("en")} rows.`;
  more.hidden = found.length <= shown;
}

headings.forEach((heading, column) => {
  heading.onclick = () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const compare = heading.className === "number" ? (a, b) => a - b : collator.compare;
    rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    draw();
  };
});
search.oninput = () => { shown = STEP; draw(); };
more.onclick = () => { shown += 5 * STEP; draw(); };
search.hidden = false;
draw();
