// Incidents and mutes. Their buttons open the dialog of deciding.js.

const INCIDENTS_SHOWN = 10;
const INCIDENTS_OVER = 3;
const STATE_TONES = { open: "emergency", acknowledged: "waiting", resolved: "good", dismissed: "general" };
const CAUSES = {
  reports: { opened: "on people's reports", reopened: "as reports came back", escalated: "as it grew far beyond the first alert" },
  quiet: { resolved: "as the reports stopped" },
  fixed: { resolved: "as people say that it is fixed" },
  closed: { resolved: "as its topic closed" },
};

const isOngoing = ({ state }) => state === "open" || state === "acknowledged";
const isNew = (entry) => entry.state === "open" && !entry.is_muted;
const stateBadge = (state) => h(`span.badge.${STATE_TONES[state]}`, state);
const button = (text, action, { id = "", ...about }, kind = "") =>
  h(`button.${kind}`, { type: "button", "data-key": `${action} ${id}`, "data-asks": JSON.stringify({ action, id, ...about }) }, text);

function actionsView(entry, term) {
  const about = { id: entry.id, headline: entry.headline };
  return h("div.actions",
    entry.actions.map((action) => button(capital(action), action, about, action === "acknowledge" ? "first" : "")),
    isOngoing(entry) && button("Mute", "mute", { ...about, board: entry.boards[0], term }));
}

function stepWords({ kind, cause, by, until }) {
  return [capital(kind), by && [" by ", h("bdi", by)], CAUSES[cause]?.[kind] && ` ${CAUSES[cause][kind]}`,
    until && ` until ${moment(Date.parse(until))}`];
}

function incidentView(entry) {
  const last = entry.steps.at(-1);
  return h(`div.incident.${STATE_TONES[entry.state]}`, { "data-key": entry.id },
    h("div",
      h("h3", stateBadge(entry.state), " ", entry.is_muted && [h("span.badge.general", "muted"), " "],
        h("a.plain", { href: linkTo({ topic: entry.id }) }, h("bdi", entry.headline))),
      facts(h("b", names(entry.boards)), ["opened ", when(entry.opened_at)], counted(entry.post_count, "post")),
      last.kind !== "opened" && h("p.faint", stepWords(last), ", ", when(last.at), last.note && [": ", h("q", last.note)])),
    isOngoing(entry) && actionsView(entry));
}

function incidentList(title, entries, most = INCIDENTS_SHOWN) {
  return entries.length > 0 && section(title, h("div.panel.rows", entries.slice(0, most).map(incidentView)),
    entries.length > most && h("a.link.more", { href: linkToView("incidents") }, `See all ${number(entries.length)}`));
}

// Emergencies by their type alone, which have no incident to answer.
function unlistedView() {
  const count = live.new_count - live.incidents.filter(isNew).length;
  return count > 0 && h("a.link.more", { href: "#type=emergency" }, `${counted(count, "topic")} typed as an emergency, with no incident`);
}

function incidentsView([{ incidents, count }, { mutes }], { board }) {
  return [
    incidentList("Going on", incidents.filter(isOngoing), Infinity), !board && unlistedView(),
    !count && calm(board, "No incidents", "An emergency appears here, and stays once it is over."),
    section("Mutes", h("div.panel.rows", { "data-key": "mutes" }, mutes.map(muteView),
      h("div.incident",
        h("p.faint", mutes.length ? "A mute holds back pages. Its topics are still shown." : "Nothing is muted for a time."),
        h("div.actions", button("Mute a word or board", "mute", { board }))))),
    incidentList("Over", incidents.filter((entry) => !isOngoing(entry)), Infinity),
    count > incidents.length &&
      h("a.link.more", { href: linkTo({ limit: incidents.length + PAGE }), "data-key": "more" }, `Show more (${number(count - incidents.length)} left)`),
  ];
}

function muteView({ id, board, term, topic_ids: [topic], until, by, note }) {
  const where = board === "*" ? "all boards" : board;
  const what = topic ? `The topic ${topic}` : term ? `“${term}” on ${where}` : board === "*" ? "All boards" : `The board ${board}`;
  return h("div.incident",
    h("div", h("h3", topic ? h("a.plain", { href: linkTo({ topic }) }, what) : what),
      facts(`until ${moment(Date.parse(until))}`, by && ["by ", h("bdi", by)], note && h("q", note))),
    h("div.actions", button("Lift", "lift", { id, headline: what })));
}

// Above a topic: its incident, with all its boards and steps.
function courseView(entry, event) {
  const parts = entry.topics.map(({ topic_id, board, post_count }) =>
    [topic_id === event.topic_id ? h("b", board) : h("a.link", { href: linkTo({ topic: topic_id }) }, board), ` ${counted(post_count, "post")}`]);
  return section("Incident", h("div.panel.rows", { "data-key": entry.id },
    h(`div.incident.${STATE_TONES[entry.state]}`,
      h("div", stateBadge(entry.state), " ", entry.is_muted && h("span.badge.general", "muted"), parts.length > 1 && facts(...parts)),
      actionsView(entry, event.terms[0]?.term)),
    h("ol.steps", entry.steps.map((step) =>
      h("li", h("span", stepWords(step), step.note && [": ", h("q", step.note)]), h("span.faint", when(step.at)))))));
}
