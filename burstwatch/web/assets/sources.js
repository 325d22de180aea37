// Where the view gets its data: from the API, or from the report's own file.

const TIMEOUT = 10_000;
// A summary reads every board, and a decision waits for Kafka and for a checkpoint.
const LONG_TIMEOUT = 60_000;
const HISTORY_TOPICS = 2000;

// The request was understood, and there is nothing to show or do. The message says why.
class Refusal extends Error {}

// The server is "lost", has "refused" the reader, or has "failed".
class Failure extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

// `origin` leaves out a password in the page's address, which fetch would reject.
const request = (path, options = {}, timeout = TIMEOUT) =>
  fetch(new URL(path, location.origin + location.pathname), { ...options, signal: AbortSignal.timeout(timeout) });

async function call(...asking) {
  const reply = await request(...asking).catch(() => null);
  const body = await reply?.json().catch(() => null);
  if (reply?.ok && body) return { status: reply.status, body };
  if (reply?.status === 401 || reply?.status === 403) throw new Failure("refused", body?.error ?? reply.statusText);
  if (body?.error) throw reply.status < 500 ? new Refusal(body.error) : new Failure("failed", body.error);
  throw reply?.status === 500 ? new Failure("failed", "internal error; see its log") : new Failure("lost", "the server does not answer");
}

const get = async (path, values = {}, timeout = LONG_TIMEOUT) => (await call(`api/${path}?${query(values)}`, {}, timeout)).body;

// Resolves to whether it has taken effect.
async function post(path, values) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(values) };
  return (await call(`api/${path}`, options, LONG_TIMEOUT)).status === 200;
}

const api = {
  status: () => get("status", {}, TIMEOUT),
  isReading: () => request("readyz").then((reply) => reply.ok, () => false),
  summary: ({ board, days, entries }) => get("summary", { board, days, entries }),
  incidents: ({ board, days, limit }) => Promise.all([get("incidents", { board, days, limit }), get("mutes")]),
  incident: (id) => get(`incidents/${encodeURIComponent(id)}`),
  topics: ({ board, type, q, limit }) => get("topics", { board, type, q, limit }),
  history: ({ board, type, q, days }) => get("history", { board, type, q, days, limit: HISTORY_TOPICS }),
  topic: (id) => get(`topics/${encodeURIComponent(id)}`),
  terms: (q, board) => get("terms", { board, q }),
};

// What `matches` in search.py does, from the index that it wrote.
function matcher(words) {
  const { pattern, topics, stems } = REPORT.search;
  const folded = (text) => text.normalize("NFKC").toLowerCase();
  const keys = [...folded(words).matchAll(new RegExp(pattern, "gu"))]
    .map(([piece, word]) => (word ? ` ${Object.hasOwn(stems, word) ? stems[word] : word} ` : piece));
  if (!keys.length) return (card) => folded([card.headline, ...card.terms].join(" ")).includes(folded(words).trim());
  return (card) => keys.every((key) => topics[card.topic_id].includes(key));
}

const file = {
  topics({ board, type, q = "", sort }) {
    const [, , measure] = ORDERS.get(knownOrder(sort));
    const found = REPORT.topics.filter((card) => !board || card.board === board).filter(matcher(q))
      .sort((one, other) => measure(other) - measure(one));
    const ofType = (wanted) => found.filter((card) => card.type === wanted);
    return {
      topics: type ? ofType(type) : found,
      counts: Object.fromEntries(TYPES.map((each) => [each, ofType(each).length])),
      boards: REPORT.boards,
    };
  },
  topic(id) {
    if (!Object.hasOwn(REPORT.details, id)) throw new Refusal("this report has no such topic");
    return REPORT.details[id];
  },
};

const source = REPORT ? file : api;
