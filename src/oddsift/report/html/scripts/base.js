// A page's scripts are joined into one module, with this one first.
const reportText = document.getElementById("report").textContent;
const report = JSON.parse(reportText);

const find = (selector, within = document) => within.querySelector(selector);

/** Children that are strings become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** The report's text comes guarded against formulas, which is undone for the eye alone. */
const unguarded = (text) => text.replace(/^'/, "");

/** A name that an earlier column has taken gets the suffix `_input`. */
function download(fileName, names, lines) {
  const header = new Set();
  for (let name of names) {
    while (header.has(name)) name += "_input";
    header.add(name);
  }
  const quoted = (cell) => (typeof cell === "string" ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = [[...header], ...lines].map((line) => line.map(quoted).join(",") + "\n");
  // The byte order mark tells a spreadsheet that this is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...text], { type: "text/csv" }));
  element("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function reveal(target) {
  if (target.matches("details")) target.open = true;
  else target.tabIndex = -1;
  (find(":scope > summary", target) ?? target).focus({ preventScroll: true });
  target.scrollIntoView();
}

// In a notebook's frame, the browser would follow such a link to the notebook itself.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  reveal(find(link.getAttribute("href")));
});
