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

const file = {
  topics({ board, type, q = "" }) {
    const words = q.toLowerCase().split(/\s+/);
    const found = REPORT.topics.filter((card) =>
      (!board || card.board === board) &&
      words.every((word) => [card.headline, ...card.terms].join(" ").toLowerCase().includes(word)));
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
