// Each view turns a reply of the API into elements.

const PAGE = 100;
const CARD_TERMS = 6;

const empty = (title, advice) => h("p.empty", h("b", title), advice);
const facts = (...parts) => h("p.faint.facts", parts.filter(Boolean).map((part) => h("span", part)));
const badge = (type) => h(`span.badge.${type}`, type);
const chips = (words) => h("ul.chips", words.map((word) => h("li", { dir: "auto" }, word)));
const row = (tag, ...cells) => h("tr", cells.map((cell) => (cell.tagName === "TD" ? cell : h(tag, cell))));
const back = (changes, text) => h("a.back.faint", { href: linkTo(changes) }, `← ${text}`);
// Each entry is the classes of a mark, or none, and its meaning.
const legend = (...entries) =>
  h("ul.faint.legend", entries.filter(Boolean).map(([mark, meaning]) => h("li", mark && h(`i.${mark}`), meaning)));
const total = (counts) => TYPES.reduce((sum, type) => sum + counts[type], 0);

function typeTabs(counts, chosen = "") {
  return ["", ...TYPES].map((type) =>
    h(`a.${type}`, { href: linkTo({ type, limit: "", view: REPORT ? "" : viewOf() }), "data-key": `type ${type}`, "aria-current": type === chosen ? "true" : null },
      type ? capital(type) : "All",
      h("small", number(type ? counts[type] : total(counts)))));
}

function boardOptions(boards, chosen) {
  const names = chosen && !boards.includes(chosen) ? [chosen, ...boards] : boards;
  return [h("option", { value: "" }, "All boards"), ...names.map((name) => h("option", { value: name }, name))];
}

const moreLink = (shown, hidden) =>
  hidden > 0 && h("a.link.more", { href: linkTo({ limit: shown + PAGE }), "data-key": "more" }, `Show more (${number(hidden)} left)`);

function listView({ topics, counts, boards }, { board, type, q, sort, limit = PAGE }) {
  if (!topics.length) {
    if (type || q || (REPORT && board)) return empty("No topic matches", q && !REPORT && "History has the closed ones, and “Look up” the daily counts of any term.");
    if (REPORT) return emptyReportView();
    return boards.length ? calm(board, "No topic is bursting", "History has the closed ones.") : empty("No posts yet", "Topics appear here as they burst.");
  }
  const shown = topics.slice(0, Number(limit));
  const heading = (card) => {
    if (REPORT && knownOrder(sort)) return "Topics";
    const isAlarming = card.type === "emergency" && (!card.state || isOngoing(card));
    return card.dormant ? "Gone quiet" : isAlarming ? "Emergencies" : REPORT ? "Other topics" : "Bursting";
  };
  const passing = [type && `of the type ${type}`, board && `on ${board}`, q && `with “${q}”`];
  const scope = [counted(topics.length, "topic"), ...passing].filter(Boolean).join(" ");
  const hidden = (type ? counts[type] : total(counts)) - shown.length;
  return [
    REPORT && [timeline(topics), h("p.order", `${scope}, sorted ${ORDERS.get(knownOrder(sort))[1]}.`), cardLegend()],
    cardSections(shown, heading, q),
    moreLink(shown.length, hidden),
    hidden > 0 && h("p.faint.printed", `${counted(hidden, "more topic")} not shown.`),
    !REPORT && [h("p.faint.order", "Emergencies are sorted newest first, and other topics by their power of the last two days."), cardLegend()],
  ];
}

function historyView({ topics, counts }, { board, type, q, limit = PAGE }) {
  if (!topics.length) return type || q ? empty("No topic matches") : calm(board, "No topics in this period");
  const shown = topics.slice(0, Number(limit));
  const unlisted = (type ? counts[type] : total(counts)) - topics.length;
  return [
    timeline(topics),
    unlisted > 0 && h("p.faint.order", `These are the newest. Choose a board or a type to see the other ${number(unlisted)}.`),
    cardSections(shown, (card) => month(Date.parse(card.started_at)), q),
    moreLink(shown.length, topics.length - shown.length),
    h("p.faint.order", "The newest comes first. A topic that had an incident is listed as an emergency."), cardLegend(),
  ];
}

const cardSections = (cards, heading, isSearched) => [...new Set(cards.map(heading))].map((title) =>
  section(title, h("div.panel.rows", cards.filter((card) => heading(card) === title).map((card) => cardView(card, isSearched)))));

function cardLegend() {
  return h("p.faint", `A topic has ${REPORT ? "the gravest type that it ever had" : "its present type"}: an emergency is sudden trouble, `,
    "a popular topic draws lasting interest, and a general one is any other burst. ",
    `The percentage is the ${REPORT ? "highest probability that it had" : "probability"} of that type. `,
    "The bars are its outbreak power by day, paler in the week before it began, each topic on its own scale. ",
    "Power measures how much is said: it rises with posts and with distinct terms.");
}

// A search shows every term, since any of them may be the one that it found.
function cardView(card, isSearched) {
  return h(`a.card.${card.type}.${card.closed || (card.state && !isOngoing(card)) ? "over" : ""}`, { href: linkTo({ topic: card.topic_id }) },
    h("div.verdict", badge(card.type),
      card.state ? h("span.faint", card.state) : h("span.faint", { title: "Probability of this type" }, chance(card.probability))),
    h("div.summary",
      h("h3", { dir: "auto" }, card.headline),
      facts(h("b", card.board), ["began ", when(card.started_at)], counted(card.post_count, "post"), counted(card.author_count, "author")),
      chips(isSearched ? card.terms : card.terms.slice(0, CARD_TERMS))),
    sparkline(card));
}

function topicView(detail, incident) {
  const { event, labels } = detail;
  const others = TYPES.filter((type) => type !== event.type && event.probabilities[type] >= 0.01);
  return h(`article.${event.type}`,
    back({ topic: "" }, capital(viewOf())),
    h("div.verdict", badge(event.type),
      facts(h("b", chance(event.probabilities[event.type])), ...others.map((type) => `${type} ${chance(event.probabilities[type])}`))),
    h("h1", { dir: "auto" }, event.headline),
    facts(h("b", event.board), ["began ", when(event.started_at)], `best day ${longDay(bestDay(event.series))}`,
      counted(event.post_count, "post"), counted(event.thread_count, "thread"), counted(event.author_count, "author"),
      { dormant: "gone quiet", closed: "closed" }[event.change], event.warming_up && "the board has little history yet"),
    event.why && h("p", event.why),
    incident ? courseView(incident, event) : !REPORT && event.change !== "closed" &&
      h("div.actions", button("Mute", "mute", { id: event.topic_id, headline: event.headline, board: event.board, term: event.terms[0]?.term })),
    event.hours && section("Hour by hour", h("div.panel.padded", hoursChart(event))),
    section("Outbreak power by day",
      h("div.panel.padded", powerChart(detail), h("ol.changes.rows", labels.map(labelView)))),
    h("div.columns",
      section("Evidence", h("ol.panel.rows", event.evidence.map(evidenceView))),
      h("div", termsView(event), event.community && communityView(event.community))));
}

function labelView({ at, type, reason }) {
  return h("li", badge(type), h("span", reason ? `Relabelled: ${reason}` : "First reported"), h("span.faint", when(at)));
}

function evidenceView({ post_id, excerpt, author, created_at, url }) {
  return h("li.entry",
    h("p", { dir: "auto" }, excerpt),
    facts(author && h("bdi", author), when(created_at),
      isWebAddress(url)
        ? h("a.link", outward(url), "Open post")
        : ["post ", h("bdi.id", post_id)]));
}

function termsView({ terms, board, described_at, at }) {
  const top = highest(terms.flatMap(({ observed, expected }) => [observed, expected]));
  const name = (term) => (REPORT ? h("span", term) : h("a.link", { href: linkTo({ term, of: board }) }, term));
  return section("Terms", h("div.panel.padded",
    h("table", row("th", "Term", "", "Posts", "Usually"),
      terms.map(({ term, observed, expected }) =>
        row("td", name(term), gauge(observed, expected, top), number(observed), number(expected)))),
    legend(["bar", `The board's posts with the term in the 24 hours up to ${moment(Date.parse(described_at ?? at))}`],
      ["tick", "Their usual number"])));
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
    h("div.verdict", found.is_bursty ? h("span.badge.popular", "bursting") : isTrusted(found.board) && h("span.badge.general", "not bursting"),
      noticeBadge(found.board)),
    h("h1", { dir: "auto" }, found.name),
    facts(h("b", found.board),
      found.observed !== null && `${number(found.observed)} weighted uses in about 24 hours, ${number(found.expected)} expected`),
    section("Weighted uses by day", h("div.panel.padded", barChart(days, "Weighted uses by day"))),
    h("div.columns",
      section("Why", h("ul.panel.rows", found.reasons.map((reason) => h("li.entry", reason)))),
      found.segments.length > 0 && section("Segments", h("div.panel.padded", h("table",
        row("th", "Days", "Sum", "Dev", "Bursty"),
        found.segments.map((segment) =>
          row("td", span(segment), number(segment.sum), segment.dev.toFixed(2), segment.is_bursty ? "yes" : "no")))))));
}
