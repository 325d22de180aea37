// Polls the server, and draws the view that the address asks for with the status beside it.

const REFRESH = 2000;
// The slower rate of polling: for a hidden tab, the history, and a term's look-up, which reads a whole board.
const SLOW_REFRESH = 15_000;

const [statusLine, tabs, notices, reading, filters, types, boardMenu, periodMenu, orderMenu, words, lookUp, view] =
  ["status", "tabs", "notices", "reading", "filters", "types", "board", "period", "order", "words", "look-up", "view"].map(byId);
// The scroll position on each page that the reader has left.
const places = new Map();
// Makes the elements of the view from its last reply, and the address that it is of.
let drawn = { hash: null, make: () => [] };

// The periods are in days, and the first is the default.
const VIEWS = {
  summary: {
    periods: [[1, "Last day"], [7, "Last 7 days"], [30, "Last 30 days"]],
    load: api.summary, make: homeView,
  },
  incidents: { periods: [[30, "Last 30 days"], [365, "Last year"]], load: api.incidents, make: incidentsView },
  topics: { load: source.topics, make: listView },
  history: {
    periods: [[90, "Last 90 days"], [30, "Last 30 days"], [365, "Last year"]],
    load: api.history, make: historyView,
  },
};

function viewOf({ view: name, type, q } = route()) {
  if (REPORT) return "topics";
  return Object.hasOwn(VIEWS, name) ? name : type || q ? "topics" : "summary";
}

function daysOf(chosen) {
  const periods = VIEWS[viewOf(chosen)].periods ?? [[]];
  return (periods.find(([days]) => days === Number(chosen.days)) ?? periods[0])[0];
}

// Resolves to a function that makes the view, which can be called again when the status changes.
async function load(chosen) {
  if (chosen.term && !REPORT) {
    const boards = chosen.of ? [chosen.of] : (await api.topics({ limit: 1 })).boards;
    if (!boards.length) throw new Refusal("no board has any posts yet");
    if (boards.length > 1) return () => boardChoiceView(chosen.term, boards);
    const found = await api.terms(chosen.term, boards[0]);
    return () => [back({ term: "", of: "" }, "Back"), found.map(termView)];
  }
  if (chosen.topic) {
    const detail = await source.topic(chosen.topic);
    const incident = !REPORT && detail.event.incident && (await api.incident(chosen.topic));
    return () => topicView(detail, incident);
  }
  const { load: ask, make } = VIEWS[viewOf(chosen)];
  const asking = { ...chosen, days: daysOf(chosen) };
  const reply = await ask(asking);
  return () => {
    show(types, reply.counts && typeTabs(reply.counts, chosen.type));
    return make(reply, asking);
  };
}

// The form follows the address, and never a reply, which might arrive while the reader types.
function showControls() {
  const chosen = route();
  const { periods = [] } = VIEWS[viewOf(chosen)];
  filters.hidden = reading.hidden = Boolean(chosen.topic || (chosen.term && !REPORT));
  types.hidden = !["topics", "history"].includes(viewOf(chosen));
  periodMenu.hidden = !periods.length;
  show(periodMenu, periods.map(([value, name]) => h("option", { value }, name)));
  periodMenu.value = daysOf(chosen);
  orderMenu.value = knownOrder(chosen.sort);
  if (words.value !== (chosen.q ?? "")) words.value = chosen.q ?? "";
  lookUp.disabled = !words.value.trim();
  showFrame();
}

function showFrame() {
  const { board = "" } = route();
  show(boardMenu, boardOptions(REPORT ? REPORT.boards : live.boards, board));
  if (boardMenu.value !== board) boardMenu.value = board;
  if (REPORT) return;
  const [label, tone] = trueState();
  document.title = tabTitle();
  show(statusLine, h(`span.pulse.${tone}`, label));
  show(notices, noticesView());
  show(tabs, Object.keys(VIEWS).map((name) =>
    h("a", { href: linkToView(name), "data-key": name, "aria-current": name === viewOf() ? "page" : null },
      capital(name), name === "incidents" && live.new_count > 0 && h("small", { title: "New emergencies" }, number(live.new_count)))));
  view.classList.toggle("outdated", Boolean(failure()));
  view.ariaBusy = drawn.hash !== location.hash;
}

function paint() {
  keepingFocus(() => {
    showFrame();
    // Until the status is known, no view can tell whether quiet is good news.
    if (drawn.hash === location.hash && (REPORT || live.heardAt || live.failure)) show(view, drawn.make());
  });
}

// Returns a function that runs `step` now, and again after each pause. A run that is overtaken is dropped.
function repeating(step, pause) {
  let latest = 0;
  let timer;
  return async function run() {
    const turn = ++latest;
    clearTimeout(timer);
    const apply = await step();
    if (turn !== latest) return;
    if (!REPORT) timer = setTimeout(run, document.hidden ? SLOW_REFRESH : pause());
    apply();
    paint();
  };
}

const draw = repeating(async () => {
  const { hash } = location;
  // A hidden tab needs only its title.
  if (document.hidden && drawn.hash === hash) return () => {};
  let next;
  try {
    next = { make: await load(route()) };
  } catch (error) {
    if (error instanceof Refusal) next = { make: () => empty(capital(error.message), h("a.link", { href: "#" }, "Go to the start")) };
    else if (error instanceof Failure) next = { make: drawn.hash === hash ? drawn.make : () => [], failure: error };
    else throw error;
  }
  return () => {
    drawn = { hash, make: next.make };
    live.viewFailure = next.failure;
  };
}, () => (!live.viewFailure && (route().term || viewOf() === "history") && !route().topic ? SLOW_REFRESH : REFRESH));

const listen = repeating(async () => {
  const news = await Promise.all([api.status(), api.isReading()]).then(
    ([status, isReading]) => ({ ...status, isReading, heardAt: Date.now(), failure: null }),
    (error) => ({ failure: error instanceof Failure ? error : new Failure("failed", error.message) }));
  return () => Object.assign(live, news);
}, () => REFRESH);

const refresh = () => Promise.all([draw(), REPORT || listen()]);

function choose(changes, how = "pushState") {
  history[how](null, "", linkTo({ ...changes, limit: "", entries: "" }));
  showControls();
  draw();
}

addEventListener("hashchange", async ({ oldURL }) => {
  const pageOf = (hash) => {
    const chosen = Object.fromEntries(new URLSearchParams(hash.slice(1)));
    return JSON.stringify([viewOf(chosen), chosen.board, chosen.topic, chosen.term, chosen.of]);
  };
  const [from, to, { hash }] = [pageOf(new URL(oldURL).hash), pageOf(location.hash), location];
  const isInFrame = () => document.activeElement.matches("#tabs a, #filters :is(input, select)");
  places.set(from, { top: scrollY, focus: isInFrame() ? null : focusOf(document.activeElement) });
  keepingFocus(showControls);
  await draw();
  if (from === to || hash !== location.hash) return;
  if (!isInFrame() && !focusOn(places.get(to)?.focus)) view.focus({ preventScroll: true });
  scrollTo(0, places.get(to)?.top ?? 0);
});
for (const [key, menu] of [["board", boardMenu], ["days", periodMenu], ["sort", orderMenu]]) {
  menu.addEventListener("change", () => choose({ [key]: menu.value }));
}
words.addEventListener("input", () => {
  const name = REPORT ? "" : viewOf() === "history" ? "history" : "topics";
  choose({ q: words.value, view: name }, REPORT || name === viewOf() ? "replaceState" : "pushState");
});
filters.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!REPORT) location.hash = linkTo({ term: words.value.trim(), of: boardMenu.value });
});
history.scrollRestoration = "manual";
lookUp.hidden = tabs.hidden = Boolean(REPORT);
orderMenu.hidden = !REPORT;
if (REPORT) {
  show(statusLine, reportStatus());
  show(reading, readingView());
  show(orderMenu, orderOptions());
} else {
  document.addEventListener("visibilitychange", refresh);
}
showControls();
refresh();
