// The report of an alignment or of drafts. Only one page of utterances exists at a time, and only those in view load their sound.

const PAGE_SIZE = 20;
const GRADES = { low: "under 50%", middle: "50 to 80%", high: "80% or more" };
const ZOOMS = [0.25, 0.5, 1, 2, 4, 8];

// A list that folds away. Each entry is a name, and what there is to say of it.
function listOf(title, entries, properties = {}) {
  if (!entries.length) return null;
  const items = element("ul", { tabIndex: 0 });
  for (const [name, reason] of entries) {
    items.append(element("li", {}, element("strong", {}, element("bdi", {}, name)), ": ", element("bdi", {}, reason)));
  }
  const summary = element("summary", {}, `${title} (${entries.length})`);
  return element("details", { className: "card", open: true, ...properties }, summary, items);
}

function storyOf({ utterances, doubtful, corrected, imported, failed, notes, unknown, drafts }) {
  const counts = [
    `Utterances: ${utterances}.`,
    !drafts && `Doubtful: ${doubtful.length}.`,
    failed ? `Failed: ${failed.length}.` : "Inputs that failed are not on this page.",
    corrected && `Corrected: ${corrected}.`,
    imported && `With times from elsewhere: ${imported}.`,
  ];
  return element(
    "div",
    { id: "story" },
    element("p", {}, counts.filter(Boolean).join(" ")),
    listOf("Failed, with no output", failed ?? [], { className: "card failed" }),
    listOf("Doubtful", doubtful),
    listOf("Words with no pronunciation", unknown),
    listOf("Notes", notes),
  );
}

const search = element("input", { type: "search", dir: "auto", placeholder: "File, speaker or text", ariaLabel: "Find" });
const order = element("select", { ariaLabel: "Order" }, new Option(data.drafts ? "Least certain first" : "Worst first", "rank"), new Option("Time order", "time"));
const FILTERS = { All: () => true, "Doubted only": (row) => row.doubt || row.doubts.length, "Corrected only": (row) => row.kept === "corrected" };
const filter = element("select", { ariaLabel: "Show" }, ...Object.keys(FILTERS).map((name) => new Option(name)));
const lines = element("input", { type: "checkbox", checked: true });
const zoomOut = element("button", { ariaLabel: "Zoom out", title: "Zoom out (-)", onclick: () => zoomBy(-1) }, "−");
const zoomIn = element("button", { ariaLabel: "Zoom in", title: "Zoom in (+)", onclick: () => zoomBy(1) }, "+");
const list = element("div");
const loader = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && entry.target.load()),
  { rootMargin: "600px" },
);
let page = 0;
let zoom = 1;

function pager() {
  const [back, status, forward] = [
    element("button", { onclick: () => turn(-1) }, "Previous"),
    element("span", { role: "status" }),
    element("button", { onclick: () => turn(1) }, "Next"),
  ];
  return { back, status, forward, bar: element("nav", { className: "bar end" }, back, status, forward) };
}
const pagers = [pager(), pager()];

function turn(step) {
  showFromTop(page + step);
  list.querySelector(".play")?.focus({ preventScroll: true });
}

function zoomBy(steps) {
  zoom = ZOOMS[ZOOMS.indexOf(zoom) + steps] ?? zoom;
  for (const card of list.children) card.zoom(zoom);
}

function show(wanted) {
  stop();
  page = wanted;
  const rows = data.rows.filter(matcher(search.value)).filter(FILTERS[filter.value]);
  if (order.value === "rank") rows.sort((a, b) => a.rank - b.rank);
  const [first, last] = [page * PAGE_SIZE, Math.min((page + 1) * PAGE_SIZE, rows.length)];
  loader.disconnect();
  list.replaceChildren(...rows.slice(first, last).map((row) => cardOf(row, search.value, zoom)));
  for (const card of list.children) loader.observe(card);
  for (const { back, status, forward } of pagers) {
    back.disabled = page === 0;
    forward.disabled = last === rows.length;
    status.textContent = rows.length ? `${first + 1} to ${last} of ${rows.length}` : "Nothing matches";
  }
}

function showFromTop(wanted) {
  show(wanted);
  const { top } = list.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) list.scrollIntoView();
}

search.oninput = order.onchange = filter.onchange = () => showFromTop(0);
lines.onchange = () => list.classList.toggle("no-lines", !lines.checked);
addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
  const steps = { "+": 1, "=": 1, "-": -1 }[key];
  if (steps && target !== search && !ctrlKey && !metaKey) zoomBy(steps);
});
if (data.model) document.getElementById("about").append(" Model: ", element("bdi", {}, data.model), ".");
main.append(
  storyOf(data),
  element(
    "div",
    { className: "bar muted" },
    `Click a word${data.drafts ? "" : " or phone"} to hear it, or use Tab, the arrow keys and Enter. Esc stops the sound.`,
    element("span", { className: "end" }, "Confidence:"),
    ...Object.entries(GRADES).map(([name, range]) => element("span", { className: `badge ${name}` }, range)),
  ),
  element(
    "div",
    { className: "bar tools" },
    search,
    order,
    !data.drafts && filter,
    element("span", {}, "Zoom ", zoomOut, " ", zoomIn),
    element("label", {}, lines, " Boundaries"),
    pagers[0].bar,
  ),
  list,
  pagers[1].bar,
);
show(0);
