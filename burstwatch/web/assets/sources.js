// Where the view gets its data: from the API, or from the report's own file.

const TIMEOUT = 10_000;

// The request was understood, and there is nothing to show. The message says why.
class Refusal extends Error {}

// `origin` leaves out a password in the page's address, which fetch would reject.
const request = (path) => fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(TIMEOUT) });

async function get(path, values = {}) {
  const reply = await request(`api/${path}?${query(values)}`);
  if (reply.ok) return reply.json();
  throw reply.status < 500 ? new Refusal((await reply.json()).error) : new Error(reply.statusText);
}

const api = {
  topics: ({ board, type, q, limit }) => get("topics", { board, type, q, limit }),
  topic: (id) => get(`topics/${encodeURIComponent(id)}`),
  terms: (q, board) => get("terms", { board, q }),
  isWorking: () => request("readyz").then((reply) => reply.ok, () => false),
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
      stale_boards: [],
    };
  },
  topic(id) {
    if (!Object.hasOwn(REPORT.details, id)) throw new Refusal("this report has no such topic");
    return REPORT.details[id];
  },
};

const source = REPORT ? file : api;
