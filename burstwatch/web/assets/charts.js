// Charts are plain elements sized in percent, so they fit any screen and their text keeps its size.

const SPARKLINE_DAYS = 24;
const AXIS_LABELS = 7;
const TIMELINE_LANES = 20;

const highest = (values) => values.reduce((top, value) => Math.max(top, value), 0) || 1;

const bestDay = ({ first_day, values }) => Date.parse(first_day) + Math.max(values.indexOf(highest(values)), 0) * DAY;

function sparkline(power) {
  const days = Math.max(power.length, SPARKLINE_DAYS);
  const top = highest(power);
  // Live topics all end today, and those of a report all start together.
  const first = REPORT ? 0 : days - power.length;
  const bars = power.map((value, day) => `M${first + day} 100v-${(value / top) * 100}h.75V100z`);
  return h("svg.sparkline", { viewBox: `0 0 ${days} 100`, preserveAspectRatio: "none", "aria-hidden": true },
    h("path", { d: bars.join("") }));
}

function axis(labels) {
  const step = Math.ceil(labels.length / AXIS_LABELS);
  return h("div.axis", labels.filter((_, place) => place % step === 0)
    .map(({ place, text }) => h("span", { style: { left: share(place) } }, text)));
}

// Each of `days` is {day, value, classes}.
function barChart(days, name) {
  const top = highest(days.map(({ value }) => value));
  const peak = days.findIndex(({ value }) => value === top);
  return [
    h("div.bars", { role: "img", "aria-label": `${name}: ${days.map(({ value }) => number(value)).join(", ")}` },
      days.map(({ day, value, classes }, place) =>
        h(`div.${classes.join(".")}`, { title: `${longDay(day)}: ${number(value)}` },
          h("i", { style: { height: share(value / top) } }, place === peak && h("b", number(value)))))),
    axis(days.map(({ day }, place) => ({ place: (place + 0.5) / days.length, text: shortDay(day) }))),
  ];
}

// Each day has the colour of the type that the topic had at its end.
function powerChart({ event: { series, change }, labels }) {
  const first = Date.parse(series.first_day);
  const changes = labels.map((label) => ({ ...label, day: dayIn(series.timezone, label.at) }));
  const days = [...series.before, ...series.values].map((value, place) => {
    const day = first + (place - series.before.length) * DAY;
    const { type, reason, day: since } = changes.findLast((label) => label.day <= day) ?? changes[0];
    return { day, value, classes: [day < first ? "before" : type, reason && since === day ? "relabelled" : ""] };
  });
  if (change !== "closed") days.at(-1)?.classes.push("partial");
  const has = (mark) => days.some(({ classes }) => classes.includes(mark));
  return [
    barChart(days, "Outbreak power by day"),
    legend(has("before") && ["bar.before", "Before it began"],
      ...TYPES.filter(has).map((type) => [`bar.${type}`, `While ${type === "emergency" ? "an emergency" : type}`]),
      has("relabelled") && ["tick.dashed", "Relabelled"], has("partial") && ["bar.hatched", "Day not complete"],
      [null, `Days begin at midnight, ${series.timezone}`]),
  ];
}

function gauge(observed, expected, top) {
  return h("td.gauge", h("div",
    h("i", { style: { width: share(observed / top) } }),
    h("i", { style: { left: share(expected / top) } })));
}

// A lane for each board, and a dot for each topic where it started. Its area follows the number of authors.
function timeline(cards) {
  const starts = cards.map((card) => Date.parse(card.started_at)).sort((a, b) => a - b);
  const first = Math.floor(starts[0] / DAY) * DAY;
  const days = Math.floor((starts.at(-1) - first) / DAY) + 1;
  const most = highest(cards.map((card) => card.author_count));
  const boards = [...new Set(cards.map((card) => card.board))];
  const dot = (card, place) =>
    h(`a.${card.type}`, {
      href: linkTo({ topic: card.topic_id }),
      title: `${card.headline}\n${card.type}, ${moment(Date.parse(card.started_at))}`,
      tabindex: -1,
      style: {
        left: share((Date.parse(card.started_at) - first) / (days * DAY)),
        // The golden ratio spreads the dots of a lane evenly.
        top: share(0.2 + ((0.5 + place * 0.618) % 1) * 0.6),
        width: `${7 + 17 * Math.sqrt(card.author_count / most)}px`,
      },
    });
  const lanes = boards.slice(0, TIMELINE_LANES).sort().map((board) => {
    const lane = cards.filter((card) => card.board === board);
    return [
      h("a.faint", { href: linkTo({ board }), title: board }, board),
      h(lane.length > 60 ? "div.lane.tall" : "div.lane", lane.map(dot).reverse()),
    ];
  });
  const name = days > 300 ? month : shortDay;
  return section("When topics began", h("div.panel.padded",
    h("div.timeline", lanes,
      axis(Array.from({ length: days + 1 }, (_, day) => ({ place: day / days, text: name(first + day * DAY) })))),
    legend(...TYPES.map((type) => [`dot.${type}`, type]), [null, "A dot stands where a topic began. The larger, the more authors."]),
    boards.length > TIMELINE_LANES && h("p.faint", `Choose a board to see the other ${boards.length - TIMELINE_LANES}.`)));
}
