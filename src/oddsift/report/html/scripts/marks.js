// Verdicts on records and patterns: their buttons, their memory and their file.
const VERDICTS = { interesting: "Interesting", normal: "Normal" };

function fingerprint(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return `${text.length}-${hash >>> 0}`;
}

const storageKey = `oddsift-marks-${fingerprint(reportText)}`;

/** Storage is closed to a notebook's frame and to some private windows; marks work without it. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

// Verdicts by "row:12" or "pattern:3", as they are now and as they were last saved.
const { marks, saved } = withStorage((storage) => JSON.parse(storage.getItem(storageKey))) ?? {
  marks: {},
  saved: {},
};

const hasUnsaved = () => Object.keys(marks).length > 0 && !sameMarks(marks, saved);

function sameMarks(one, other) {
  return Object.keys({ ...one, ...other }).every((key) => one[key] === other[key]);
}

function replaceMarks(target, source) {
  for (const key of Object.keys(target)) delete target[key];
  Object.assign(target, source);
  marksChanged();
}

function markButtons(key, subject) {
  const buttons = Object.entries(VERDICTS).map(([verdict, label]) => {
    const button = element("button", { type: "button", className: verdict, value: verdict }, label);
    button.ariaPressed = marks[key] === verdict;
    button.onclick = () => {
      if (marks[key] === verdict) delete marks[key];
      else marks[key] = verdict;
      marksChanged();
    };
    return button;
  });
  const properties = { className: "mark", role: "group", ariaLabel: `Verdict on ${subject}` };
  const group = element("span", properties, ...buttons);
  group.dataset.key = key;
  return group;
}

function marked(kind) {
  const entries = Object.entries(marks).map(([key, verdict]) => [...key.split(":"), verdict]);
  return entries.filter(([ofKind]) => ofKind === kind).map(([, name, verdict]) => [name, verdict]);
}

/** One line per record. Where its own verdict differs from its pattern's, its own holds. */
function verdictLines() {
  const lines = new Map();
  for (const [key, verdict] of marked("pattern")) {
    const { rule, rows } = report.patterns[key];
    for (const row of rows) lines.set(String(row), [verdict, rule]);
  }
  for (const [row, verdict] of marked("row")) {
    if (lines.get(row)?.[0] !== verdict) lines.set(row, [verdict, null]);
  }
  return [...lines].map(([row, line]) => [...line, ...report.values[row]]);
}

function showMarks() {
  for (const button of document.querySelectorAll(".mark button")) {
    button.ariaPressed = marks[button.parentNode.dataset.key] === button.value;
  }
  const counts = [[marked("pattern").length, "pattern"], [marked("row").length, "record"]];
  const made = counts.filter(([count]) => count).map((pair) => counted(...pair));
  const command = element("code", {}, "oddsift feedback verdicts.csv --model MODEL");
  const next = hasUnsaved() ? [", not saved yet."] : [" and saved. Next: ", command];
  find("#marks p").replaceChildren(`${made.join(" and ")} marked`, ...next);
  find("#marks").hidden = made.length === 0;
}

function marksChanged() {
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify({ marks, saved })));
  showMarks();
}

for (const card of document.querySelectorAll("[data-pattern]")) {
  const key = card.dataset.pattern;
  if (key in report.patterns) {
    const buttons = markButtons(`pattern:${key}`, find("h3", card).textContent);
    find("footer", card).append(element("span", { className: "muted small" }, "Your verdict"), buttons);
  }
}

find("#save").onclick = () => {
  download("verdicts.csv", ["verdict", "verdict_pattern", ...report.names], verdictLines());
  replaceMarks(saved, marks);
};

// It takes two presses, since a notebook's frame may not open a dialog.
find("#clear").onclick = ({ target }) => {
  const sure = target.textContent !== "Clear" || !hasUnsaved();
  target.textContent = sure ? "Clear" : "Clear unsaved marks?";
  if (sure) replaceMarks(marks, {});
};
find("#clear").onblur = ({ target }) => (target.textContent = "Clear");

addEventListener("beforeunload", (event) => {
  if (hasUnsaved()) event.preventDefault();
});

showMarks();
