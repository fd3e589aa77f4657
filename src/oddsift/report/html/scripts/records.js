// The ranked records: sorting, filtering, opening and downloading them.
const PAGE = 10;

const { columns, lines } = report.list;
const placeOf = (name) => columns.findIndex((column) => column.name === name);
const [rowAt, patternAt, reasonAt] = ["row", "pattern", "reason"].map(placeOf);
const view = { by: 0, direction: 1, shown: PAGE };

// A measure is a pair of its number and its spelling.
const valueOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
const textOf = (cell) => unguarded(String((Array.isArray(cell) ? cell[1] : cell) ?? ""));

function namedValues(line) {
  return (report.values[line[rowAt]] ?? []).map((value, place) => [
    unguarded(report.names[place]),
    value === null ? "missing" : unguarded(value),
  ]);
}

const searchable = new Map(
  lines.map((line) => {
    const labels = line.slice(1, reasonAt + 1).map(textOf);
    const values = namedValues(line).map((pair) => pair.join("="));
    return [line, [...labels, ...values].join("\n").toLowerCase()];
  }),
);

const alphabet = new Intl.Collator("en", { numeric: true });

/** Gaps come last in either direction. */
function compareLines(one, other) {
  const [a, b] = [one, other].map((line) => valueOf(line[view.by]));
  if (a === null || b === null) return (a === null) - (b === null);
  return view.direction * (typeof a === "string" ? alphabet.compare(textOf(a), textOf(b)) : a - b);
}

function isWithin(line, within) {
  if (within === "marked") return `row:${line[rowAt]}` in marks;
  return within === "" || String(line[patternAt] ?? "none") === within;
}

function chosenLines() {
  const words = find("#filter").value.toLowerCase().replace(/\s*=\s*/g, "=").split(/\s+/);
  const within = find("#within").value;
  const matches = (line) => words.every((word) => searchable.get(line).includes(word));
  return lines.filter((line) => isWithin(line, within) && matches(line)).sort(compareLines);
}

/** The first sentence leads. The others take one line until the record is opened. */
function reasonOf(line) {
  const [first, ...others] = textOf(line[reasonAt]).split(/(?<=\. )(?=[A-Z])/);
  const reason = [first, element("span", { className: "also" }, ...others)];
  const pairs = namedValues(line).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value)),
  );
  return element("details", {}, element("summary", {}, ...reason), element("dl", {}, ...pairs));
}

function cellOf(line, place) {
  const cell = element("td", { className: columns[place].role });
  const text = textOf(line[place]);
  cell.dataset.title = unguarded(columns[place].title);
  if (place === reasonAt) cell.append(reasonOf(line));
  else if (place === patternAt && find(`#pattern-${text}`)) {
    const link = { href: `#pattern-${text}`, className: "number", ariaLabel: `Pattern ${text}` };
    cell.append(element("a", link, text));
  } else if (text) cell.append(text);
  return cell;
}

function rowOf(line) {
  const row = line[rowAt];
  const buttons = row in report.values ? [markButtons(`row:${row}`, `row ${row}`)] : [];
  const cells = line.map((_, place) => cellOf(line, place));
  return element("tr", {}, ...cells, element("td", { className: "judge" }, ...buttons));
}

function showRecords(shown = PAGE) {
  const chosen = chosenLines();
  view.shown = Math.min(shown, chosen.length);
  find("#records tbody").replaceChildren(...chosen.slice(0, shown).map(rowOf));
  find("#more").hidden = view.shown === chosen.length;
  const listed = `the ${lines.length.toLocaleString("en")} listed`;
  const among = chosen.length < lines.length ? `${chosen.length} that match, among ` : "";
  find("#count").textContent = `Showing ${view.shown} of ${among}${listed}.`;
  headings.forEach((heading, place) => {
    heading.ariaSort = place !== view.by ? null : view.direction > 0 ? "ascending" : "descending";
  });
}

const headings = columns.map((column, place) => {
  const button = element("button", { type: "button" }, unguarded(column.title));
  button.onclick = () => {
    const first = column.name === "score" ? -1 : 1;
    Object.assign(view, { by: place, direction: view.by === place ? -view.direction : first });
    showRecords();
  };
  return element("th", { scope: "col", className: column.role }, button);
});
const verdictHeading = element("th", { scope: "col", className: "judge" }, "Your verdict");
find("#records thead tr").append(...headings, verdictHeading);

for (const card of document.querySelectorAll("[data-pattern]")) {
  const key = card.dataset.pattern;
  if (!lines.some((line) => isWithin(line, key))) continue;
  find("#within").append(element("option", { value: key }, `Pattern ${key}`));
  const button = element("button", { type: "button", className: "show" }, "Show its records");
  button.onclick = () => {
    find("#within").value = key;
    find("#filter").value = "";
    showRecords();
    reveal(find("#records"));
  };
  find("footer", card).append(button);
}
if (patternAt >= 0) find("#within").append(element("option", { value: "none" }, "In no pattern"));
find("#within").append(element("option", { value: "marked" }, "Marked"));

find("#filter").oninput = find("#within").onchange = () => showRecords();

find("#more").onclick = () => {
  const before = view.shown;
  showRecords(Math.max(2 * before, before + 50));
  find("summary, button", find("#records tbody").rows[before])?.focus({ preventScroll: true });
};

find("#download").onclick = () => {
  const ids = columns.slice(rowAt + 1, reasonAt).map(({ name }) => name);
  const kept = [...report.names.keys()].filter((place) => !ids.includes(report.names[place]));
  const names = [...columns.map(({ name }) => name), ...kept.map((place) => report.names[place])];
  const values = (line) => kept.map((place) => report.values[line[rowAt]]?.[place]);
  const whole = (line) => [...line.map(valueOf), ...values(line)];
  download("records.csv", names, chosenLines().map(whole));
};

showRecords();
