// Draws whatever the address asks for, again and again.

const REFRESH = 2000;
// A hidden tab has only its title to keep current, and a term's look-up reads a whole board.
const SLOW_REFRESH = 15_000;

const [statusLine, reading, filters, types, boardMenu, orderMenu, words, lookUp, view] =
  ["status", "reading", "filters", "types", "board", "order", "words", "look-up", "view"].map((id) => document.getElementById(id));
const scrolledTo = new Map();
let latestDraw = 0;
let timer;

// Resolves to a function that shows the view, so that a reply which has been overtaken can be dropped.
async function prepare(chosen) {
  const page = (content) => () => {
    filters.hidden = reading.hidden = true;
    show(view, content);
  };
  try {
    if (chosen.term && !REPORT) {
      const boards = chosen.of ? [chosen.of] : (await source.topics({ limit: 1 })).boards;
      if (!boards.length) throw new Refusal("no board has any posts yet");
      if (boards.length > 1) return page(boardChoiceView(chosen.term, boards));
      return page([back({ term: "", of: "" }, "Back"), (await api.terms(chosen.term, boards[0])).map(termView)]);
    }
    if (chosen.topic) return page(topicView(await source.topic(chosen.topic)));
    const listing = await source.topics(chosen);
    return () => showList(listing, chosen);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return page(empty(error.message[0].toUpperCase() + error.message.slice(1), h("a.link", { href: "#" }, "See all topics")));
  }
}

function showList(listing, chosen) {
  filters.hidden = reading.hidden = false;
  show(types, typeTabs(listing.counts, chosen.type));
  show(boardMenu, boardOptions(listing.boards, chosen.board));
  if (document.activeElement !== boardMenu) boardMenu.value = chosen.board ?? "";
  orderMenu.value = knownOrder(chosen.sort);
  if (document.activeElement !== words) words.value = chosen.q ?? "";
  lookUp.disabled = !words.value.trim();
  show(view, staleView(listing.stale_boards, chosen.board), listView(listing, chosen));
  const alarms = listing.topics.filter((card) => card.type === "emergency" && !card.dormant).length;
  if (!REPORT) document.title = alarms ? `(${alarms}) burstwatch` : "burstwatch";
}

function reportStatus() {
  const { sources } = REPORT.reading;
  const files = sources.length > 3 ? counted(sources.length, "file") : sources.join(", ");
  return h("span", `Report on ${files}`, REPORT.left_out > 0 && `, without its ${number(REPORT.left_out)} smallest topics`);
}

function liveStatus(isConnected, isWorking) {
  if (isConnected && isWorking) return h("span.pulse", "Live");
  return h("span.pulse.emergency", `Out of date: ${isConnected ? "not reading posts" : "reconnecting"}`);
}

async function draw() {
  const thisDraw = ++latestDraw;
  clearTimeout(timer);
  const [display, isWorking] = await Promise.all([prepare(route()).catch(console.error), REPORT || api.isWorking()]);
  if (thisDraw !== latestDraw) return;
  if (!REPORT) timer = setTimeout(draw, document.hidden || route().term ? SLOW_REFRESH : REFRESH);
  display?.();
  show(statusLine, REPORT ? reportStatus() : liveStatus(display, isWorking));
}

addEventListener("hashchange", async ({ oldURL }) => {
  const pageOf = (hash) => ["topic", "term"].map((key) => new URLSearchParams(hash.slice(1)).get(key)).join();
  scrolledTo.set(pageOf(new URL(oldURL).hash), scrollY);
  document.activeElement.blur();
  await draw();
  scrollTo(0, scrolledTo.get(pageOf(location.hash)) ?? 0);
});
for (const [key, menu] of [["board", boardMenu], ["sort", orderMenu]]) {
  menu.addEventListener("change", () => {
    history.pushState(null, "", linkTo({ [key]: menu.value, limit: "" }));
    draw();
  });
}
words.addEventListener("input", () => {
  history.replaceState(null, "", linkTo({ q: words.value, limit: "" }));
  lookUp.disabled = !words.value.trim();
  draw();
});
filters.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!REPORT) location.hash = linkTo({ term: words.value.trim(), of: boardMenu.value });
});
if (!REPORT) document.addEventListener("visibilitychange", draw);
lookUp.hidden = Boolean(REPORT);
orderMenu.hidden = !REPORT;
if (REPORT) {
  show(reading, readingView());
  show(orderMenu, orderOptions());
}
draw();
