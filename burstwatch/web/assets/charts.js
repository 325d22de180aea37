// Charts are plain elements sized in percent, so they fit any screen and their text keeps its size.

const SPARKLINE_DAYS = 24;
const AXIS_LABELS = 7;
const TIMELINE_LANES = 20;

const highest = (values) => values.reduce((top, value) => Math.max(top, value), 0) || 1;

const bestDay = ({ first_day, values }) => Date.parse(first_day) + Math.max(values.indexOf(highest(values)), 0) * DAY;

function sparkline({ power, days_before, closed }) {
  const days = Math.max(power.length, SPARKLINE_DAYS);
  // The days before are estimates, and must not dwarf the topic's own peak.
  const top = highest(power.slice(days_before));
  // Live topics all end today, and past ones all start together.
  const first = REPORT || closed ? 0 : days - power.length;
  const bars = power.map((value, day) => `M${first + day} 100v-${Math.min(value / top, 1) * 100}h.75V100z`);
  return h("svg.sparkline", { viewBox: `0 0 ${days} 100`, preserveAspectRatio: "none", "aria-hidden": true },
    h("path", { d: bars.slice(0, days_before).join(""), opacity: 0.3 }), h("path", { d: bars.slice(days_before).join("") }));
}

function axis(labels) {
  const step = Math.ceil(labels.length / AXIS_LABELS);
  return h("div.axis", labels.filter((_, place) => place % step === 0)
    .map(({ place, text }) => h("span", { style: { left: share(place) } }, text)));
}

// Each of `days` is {day, value, classes}, and may have its `usual`. They are hours if the `wording` says so.
function barChart(days, name, [long, short] = [longDay, shortDay]) {
  const top = highest(days.flatMap(({ value, usual = 0 }) => [value, usual]));
  const own = days.map(({ value, classes }) => (classes.includes("before") ? 0 : value));
  const peak = own.indexOf(highest(own));
  return [
    h(days.length > 40 ? "div.bars.dense" : "div.bars", { role: "img", "aria-label": `${name}: ${days.map(({ value }) => number(value)).join(", ")}` },
      days.map(({ day, value, usual, classes }, place) =>
        h(`div.${classes.join(".")}`, { title: `${long(day)}: ${number(value)}${usual == null ? "" : `, usually ${number(usual)}`}` },
          h("i", { style: { height: share(value / top) } }, place === peak && h("b", number(value))),
          usual != null && h("u", { style: { bottom: share(usual / top) } })))),
    axis(days.map(({ day }, place) => ({ place: (place + 0.5) / days.length, text: short(day) }))),
  ];
}

function hoursChart({ hours: { first_hour, posts, usual }, incident }) {
  const steps = (incident?.steps ?? []).filter(({ kind }) => ["opened", "reopened", "resolved", "dismissed"].includes(kind));
  const hours = posts.map((value, place) => {
    const day = Date.parse(first_hour) + place * HOUR;
    const step = steps.findLast(({ at }) => day <= Date.parse(at) && Date.parse(at) < day + HOUR);
    return { day, value, usual: usual[place], classes: ["emergency", step ? "relabelled" : ""] };
  });
  return [
    barChart(hours, "Posts by hour", [moment, shortHour]),
    legend(["bar.emergency", "Its posts in each hour"],
      usual.length ? ["level", "All the posts that the board usually has in that hour"] : [null, "The board's usual is not known yet"],
      hours.some(({ classes }) => classes[1]) && ["tick.dashed.emergency", "The incident opened or ended"]),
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
