// The home: the summary of the last days, under the incidents that go on.

const BRIEF_BOARDS = 15;
const MOST_ENTRIES = 50;
// A detail of up to so many characters stands beside its entry.
const SHORT_DETAIL = 24;

function homeView({ dates: period, overview, incidents, boards }, { board, limit }) {
  if (!boards.length) return empty("No posts yet", "The summary appears here with the first of them.");
  const isAlone = boards.length === 1;
  const ongoing = live.incidents.filter((entry) => !board || entry.boards.includes(board));
  const current = new Set(ongoing.flatMap((entry) => entry.topics.map((part) => part.topic_id)));
  const past = incidents.filter((entry) => !isOngoing(entry) && !current.has(entry.id));
  const isQuiet = boards.every((its) => its.is_dull);
  const dull = boards.filter((its) => its.is_dull && !isUnheard(its.board));
  const full = boards.filter((its) => !its.is_dull && its.days.length > 0);
  const brief = [
    ...boards.filter((its) => noticeOn(its.board) && !full.includes(its)),
    ...boards.filter((its) => !isUnheard(its.board) && !its.is_dull && !full.includes(its)),
    ...boards.filter((its) => live.unwatched.includes(its.board) && !noticeOn(its.board) && !full.includes(its)),
  ];
  const shown = brief.slice(0, Number(limit ?? BRIEF_BOARDS));
  return [
    h("div.lede",
      h("p.faint", isAlone && [h("b", h("bdi", boards[0].board)), " · "], period),
      h("h1", headline(ongoing, isQuiet, board)),
      h("p", isQuiet && !isTrusted(board) ? isAlone && `${boards[0].volume}.` : overview)),
    incidentList("Going on", ongoing), !board && unlistedView(), incidentList("Over", past, INCIDENTS_OVER),
    isAlone ? aloneView(boards[0]) : [
      full.map(boardView),
      shown.length > 0 && section(full.length ? "More boards" : "Boards", h("div.panel.rows", shown.map(briefView))),
      brief.length > shown.length &&
        h("a.link.more", { href: linkTo({ limit: brief.length }), "data-key": "more" }, `Show the other ${number(brief.length - shown.length)}`),
      dull.length > 0 && h("details.dull",
        h("summary.faint", { "data-key": "dull" }, `${live.isReading && !failure() ? "Nothing stands out" : "Nothing new is known"} on ${counted(dull.length, "board")}`),
        h("div.panel.rows", dull.map(briefView))),
    ],
  ];
}

function headline(ongoing, isQuiet, board) {
  const unanswered = board ? ongoing.filter(isNew).length : live.new_count;
  if (unanswered) return unanswered === 1 ? "An emergency needs an answer" : `${number(unanswered)} emergencies need an answer`;
  if (ongoing.length) return ongoing.length === 1 ? "An incident goes on" : `${number(ongoing.length)} incidents go on`;
  if (live.unwatched.includes(board)) return "This board is no longer watched";
  if (!isTrusted(board)) return "Posts may be missing from this summary";
  return isQuiet ? "All quiet" : "No incident is open";
}

function briefView({ board, is_dull, volume, gist, lead }) {
  return h("a.brief", { href: linkTo({ board, limit: "" }) },
    h("b", h("bdi", board), " ", noticeBadge(board)),
    h("span", is_dull ? volume : gist, lead && h("span.faint", { dir: "auto" }, lead)));
}

function boardView(summary) {
  return h("section.panel.board",
    h("div.heading", h("h2", h("a", { href: linkTo({ board: summary.board }) }, h("bdi", summary.board)), " ", noticeBadge(summary.board)), h("p.faint", summary.gist)),
    summary.sections.length > 0 && h("div.parts", summary.sections.map((part) =>
      h("div", h("h3", part.title), h("ul", part.entries.map(entryView), leftOut(part, summary.board))))));
}

function aloneView({ days, sections }) {
  const bars = days.map(({ day, post_count }, place) =>
    ({ day: Date.parse(day), value: post_count, classes: ["general", place === days.length - 1 ? "partial" : ""] }));
  return [
    days.length > 2 && section("Posts by day", h("div.panel.padded.low", barChart(bars, "Posts by day"))),
    sections.map((part) => section(part.title, h("ul.panel.rows.roomy", part.entries.map(entryView), leftOut(part)))),
  ];
}

function leftOut({ left_out }, board) {
  const more = `and ${number(left_out)} more`;
  const href = linkTo(board ? { board } : { entries: MOST_ENTRIES });
  return left_out > 0 && h("li.faint", route().entries ? more : h("a.plain", { href }, more));
}

function entryView({ text, detail, url, label, is_urgent, quotation, topic_id }) {
  const link = topic_id ? { href: linkTo({ topic: topic_id }) } : isWebAddress(url) && outward(url);
  return h("li",
    h("p", label && [h(`span.badge.${is_urgent ? "emergency" : "popular"}`, label), " "], h(link ? "a.plain" : "span", link || {}, h("bdi", text)),
      detail && [" ", h(detail.length > SHORT_DETAIL ? "span.faint.long" : "span.faint.short", detail)]),
    quotation && h("blockquote", { dir: "auto" }, quotation));
}
