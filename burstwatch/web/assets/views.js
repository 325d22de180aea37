// Each view turns a reply of the API into elements.

const PAGE = 100;

const empty = (title, advice) => h("p.empty", h("b", title), advice);
const facts = (...parts) => h("p.faint.facts", parts.filter(Boolean).map((part) => h("span", part)));
const badge = (type) => h(`span.badge.${type}`, type);
const chips = (words) => h("ul.chips", words.map((word) => h("li", { dir: "auto" }, word)));
const row = (tag, ...cells) => h("tr", cells.map((cell) => (cell.tagName === "TD" ? cell : h(tag, cell))));
const back = (changes, text) => h("a.back.faint", { href: linkTo(changes) }, `← ${text}`);
const total = (counts) => TYPES.reduce((sum, type) => sum + counts[type], 0);

function typeTabs(counts, chosen = "") {
  return ["", ...TYPES].map((type) =>
    h(`a.${type}`, { href: linkTo({ type, limit: "" }), "aria-current": type === chosen ? "true" : null },
      type ? type[0].toUpperCase() + type.slice(1) : "All",
      h("small", number(type ? counts[type] : total(counts)))));
}

function boardOptions(boards, chosen) {
  const names = chosen && !boards.includes(chosen) ? [chosen, ...boards] : boards;
  return [h("option", { value: "" }, "All boards"), ...names.map((name) => h("option", { value: name }, name))];
}

function staleView(boards, chosen) {
  const stale = boards.filter((board) => !chosen || board === chosen);
  const names = stale.length > 5 ? counted(stale.length, "board") : stale.join(", ");
  return stale.length > 0 && h("p.notice", `No current data for ${names}: the source is not answering, or is still catching up.`);
}

function listView({ topics, counts, boards, stale_boards }, { board, type, q, limit = PAGE }) {
  if (!topics.length) {
    if (board || type || q) return empty("No topic matches", q && !REPORT && "“Look up” shows the daily counts of any term.");
    if (REPORT) return empty("Nothing burst", "No topic was found in these posts.");
    return empty(!boards.length ? "No posts yet" : stale_boards.length ? "No topics" : "All quiet", "Topics appear here as they burst.");
  }
  const shown = topics.slice(0, Number(limit));
  const heading = (card) =>
    card.dormant ? "Gone quiet" : card.type === "emergency" ? "Emergencies" : REPORT ? "Other topics" : "Bursting";
  const hidden = (type ? counts[type] : total(counts)) - shown.length;
  return [
    REPORT && timeline(topics),
    [...new Set(shown.map(heading))].map((title) =>
      section(title, h("div.panel.rows", shown.filter((card) => heading(card) === title).map(cardView)))),
    hidden > 0 && h("a.link.more", { href: linkTo({ limit: shown.length + PAGE }) }, `Show more (${number(hidden)} left)`),
  ];
}

function cardView(card) {
  return h(`a.card.${card.type}`, { href: linkTo({ topic: card.topic_id }) },
    h("div.verdict", badge(card.type), h("span.faint", { title: "Probability of this type" }, chance(card.probability))),
    h("div.summary",
      h("h3", { dir: "auto" }, card.headline),
      facts(h("b", card.board), when(card.started_at), counted(card.post_count, "post"), counted(card.author_count, "author")),
      chips(card.terms)),
    sparkline(card.power));
}

function topicView(detail) {
  const { event, labels } = detail;
  const others = TYPES.filter((type) => type !== event.type && event.probabilities[type] >= 0.01);
  return h(`article.${event.type}`,
    back({ topic: "" }, "Topics"),
    h("div.verdict", badge(event.type),
      facts(h("b", chance(event.probabilities[event.type])), ...others.map((type) => `${type} ${chance(event.probabilities[type])}`))),
    h("h1", { dir: "auto" }, event.headline),
    facts(h("b", event.board), ["started ", when(event.started_at)],
      counted(event.post_count, "post"), counted(event.thread_count, "thread"), counted(event.author_count, "author"),
      { dormant: "gone quiet", closed: "closed" }[event.change], event.warming_up && "the board has little history yet"),
    event.why && h("p", event.why),
    section("Outbreak power by day",
      h("div.panel.padded", powerChart(detail), h("ol.changes.rows", labels.map(labelView)))),
    h("div.columns",
      section("Evidence", h("ol.panel.rows", event.evidence.map(evidenceView))),
      h("div", termsView(event), event.community && communityView(event.community))));
}

function labelView({ at, type, reason }) {
  return h("li", badge(type), h("span", reason ? `Relabelled: ${reason}` : "First reported"), h("span.faint", when(at)));
}

function evidenceView({ excerpt, author, created_at, url }) {
  return h("li.entry",
    h("p", { dir: "auto" }, excerpt),
    facts(author && h("bdi", author), when(created_at),
      isWebAddress(url) && h("a.link", { href: url, target: "_blank", rel: "noopener noreferrer" }, "Open post")));
}

function termsView({ terms, board, at }) {
  const top = highest(terms.flatMap(({ observed, expected }) => [observed, expected]));
  const name = (term) => (REPORT ? term : h("a.link", { href: linkTo({ term, of: board }) }, term));
  return section("Terms", h("div.panel.padded",
    h("table", row("th", "Term", "", "Observed", "Expected"),
      terms.map(({ term, observed, expected }) =>
        row("td", name(term), gauge(observed, expected, top), number(observed), number(expected)))),
    h("p.faint", `Uses in the 24 hours up to its ${REPORT ? "peak" : "last update"}, `, when(at), ".")));
}

function communityView({ authors, share: covered }) {
  return section("Community", h("div.panel.padded",
    h("p.faint", `${counted(authors.length, "core user")}, who wrote ${Math.round(covered * 100)}% of its posts`), chips(authors)));
}

function boardChoiceView(term, boards) {
  return h("article", back({ term: "" }, "Back"), h("h1", { dir: "auto" }, term),
    section("On which board?", h("div.panel.rows", boards.map((of) => h("p.entry", h("a.link", { href: linkTo({ of }) }, of))))));
}

function termView(found) {
  const bursts = found.segments.filter((segment) => segment.is_bursty);
  const days = found.days.map(({ day, count }) => ({
    day: Date.parse(day),
    value: count,
    classes: [bursts.some(({ first_day, last_day }) => first_day <= day && day <= last_day) ? "popular" : "general"],
  }));
  const span = ({ first_day, last_day }) => [...new Set([first_day, last_day])].map(Date.parse).map(shortDay).join(" to ");
  return h("article",
    h("div.verdict", found.is_bursty ? h("span.badge.popular", "bursting") : h("span.badge.general", "not bursting")),
    h("h1", { dir: "auto" }, found.name),
    facts(h("b", found.board),
      found.observed !== null && `${number(found.observed)} uses in 24 hours, ${number(found.expected)} expected`),
    section("Weighted uses by day", h("div.panel.padded", barChart(days, "Weighted uses by day"))),
    h("div.columns",
      section("Why", h("ul.panel.rows", found.reasons.map((reason) => h("li.entry", reason)))),
      found.segments.length > 0 && section("Segments", h("div.panel.padded", h("table",
        row("th", "Days", "Sum", "Dev", "Bursty"),
        found.segments.map((segment) =>
          row("td", span(segment), number(segment.sum), segment.dev.toFixed(2), segment.is_bursty ? "yes" : "no")))))));
}
