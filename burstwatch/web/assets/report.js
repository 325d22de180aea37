// What only a report shows: what it read, and a choice of order.

const SHOWN_BOARDS = 12;

const peakOf = (card) => highest(REPORT.details[card.topic_id].event.series.values);
// Each has a name, its meaning, and a measure of which the highest comes first. Ties keep the report's own order.
const ORDERS = new Map([
  ["", ["Emergencies first", "emergencies first, then by the outbreak power of their best day", () => 0]],
  ["power", ["Highest peak", "by the outbreak power of their best day", peakOf]],
  ["posts", ["Most posts", "by their number of posts", (card) => card.post_count]],
  ["authors", ["Most authors", "by their number of authors", (card) => card.author_count]],
  ["newest", ["Newest", "by their start, the newest first", (card) => Date.parse(card.started_at)]],
  ["oldest", ["Oldest", "by their start, the oldest first", (card) => -Date.parse(card.started_at)]],
]);
const knownOrder = (sort) => (ORDERS.has(sort) ? sort : "");
const orderOptions = () => [...ORDERS].map(([value, [name]]) => h("option", { value }, name));

const sum = (values) => values.reduce((all, value) => all + value, 0);
const postsRead = () => sum(REPORT.reading.boards.map(([, count]) => count));
const recordsSkipped = () => sum(REPORT.reading.skipped.map(({ count }) => count));

function readingView() {
  const { record_count, boards, duplicates, period, skipped, settings } = REPORT.reading;
  const entry = (name, ...content) => [h("dt", name), h("dd", content)];
  const others = boards.slice(SHOWN_BOARDS);
  return [
    skipped.length > 0 && h("div.notice",
      h("b", `${number(recordsSkipped())} of ${counted(record_count, "record")} could not be used. What they say is missing here.`),
      h("ul", skipped.map(({ label, count, example }) => h("li", `${number(count)} ${label}, such as: ${example}`)))),
    h("dl.panel.padded.reading",
      entry("Read", facts(h("b", counted(postsRead(), "post")),
        period && period.map(Date.parse).map(moment).join(" to "),
        duplicates > 0 && `${counted(duplicates, "duplicate")} among them, counted once`,
        !skipped.length && "no record skipped")),
      boards.length > 0 && entry(counted(boards.length, "board"), facts(
        ...boards.slice(0, SHOWN_BOARDS).map(([name, count]) => [h("b", h("bdi", name)), ` ${number(count)}`]),
        others.length > 0 && `${number(others.length)} more with ${counted(sum(others.map(([, count]) => count)), "post")}`)),
      entry("Settings", facts(...settings))),
  ];
}

function emptyReportView() {
  const posts = counted(postsRead(), "post");
  if (!postsRead()) return empty("No posts", "There was nothing to search.");
  return recordsSkipped() > 0
    ? empty("No topic in what could be read", `Only ${posts} could be searched.`)
    : empty("Nothing burst", `No topic was found in ${posts}.`);
}

function reportStatus() {
  const { sources } = REPORT.reading;
  const files = sources.length > 3 ? counted(sources.length, "file") : sources.join(", ");
  return h("span", `Report on ${files}`, REPORT.left_out > 0 && `, without its ${number(REPORT.left_out)} smallest topics`);
}
