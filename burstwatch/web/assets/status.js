// The status, on every view and in the tab's title. A board whose state is unknown must not look quiet.

const NOTICES_UNFOLDED = 2;

// What the server last said, and why it has said nothing since, if so.
const live = { boards: [], notices: [], incidents: [], new_count: 0, unwatched: [], isReading: true, heardAt: null, failure: null };
// The status may come, and yet the view fail.
const failure = () => live.failure ?? live.viewFailure;

const lastAnswer = (since) => (since ? ["Its last answer was ", when(since), "."] : "It has not answered since polling began.");
const names = (boards) => (boards.length > 3 ? counted(boards.length, "board") : boards.join(", "));
const affected = ({ source, boards }) => boards.some((board) => !source.includes(board)) && ` This affects ${names(boards)}.`;

// The gravest comes first. Each has its word for the status, for several at once, and for one.
const NOTICES = {
  failing: {
    label: "Not answering", isGrave: true, several: "sources are not answering",
    words: (notice) => [`${notice.source} is not answering.`, lastAnswer(notice.since),
      affected(notice), notice.error && ` The last poll: ${notice.error}.`],
  },
  unpolled: {
    label: "Not polled", isGrave: true, several: "sources are not being polled",
    words: ({ source, boards }) => [`Nothing is polling ${source ?? boards[0]}.`, "Check that burstwatch ingest is running."],
  },
  silent: {
    label: "Silent", isGrave: true, several: "busy boards have fallen silent",
    words: ({ boards, since }) => [`${boards[0]} has fallen silent.`,
      "Its last post was ", when(since), ", which is far beyond its usual gaps. People may be unable to post."],
  },
  catching_up: {
    label: "Catching up", several: "sources or boards are catching up",
    words: ({ source, boards }) => [`${source ?? boards[0]} is catching up.`, "Its newest posts are not in yet."],
  },
  behind: {
    label: "Catching up", several: "boards are behind",
    words: ({ boards }) => [`${boards[0]} is behind.`, "Its newest posts were already old when they came: it is loading history, or gets its posts late."],
  },
};

const FAILURES = {
  lost: ["Server lost", "The server does not answer."],
  refused: ["Token refused", "The server refuses this page. Reload it, and give the token."],
  failed: ["Server failing", "The server cannot answer."],
};

const noticeOn = (board) => live.notices.find((notice) => notice.boards.includes(board));
const isUnheard = (board) => Boolean(noticeOn(board)) || live.unwatched.includes(board);
// Whether an absence of news on that board, or on all, means that nothing has happened.
const isTrusted = (board) => !failure() && live.isReading && (board ? !isUnheard(board) : !live.notices.length);

// [label, tone], where no tone means that all is well.
function trueState() {
  if (failure()) return [FAILURES[failure().kind][0], "emergency"];
  if (!live.heardAt) return ["Connecting", "general"];
  if (!live.isReading) return ["Not reading posts", "emergency"];
  const kind = Object.keys(NOTICES).find((each) => live.notices.some((notice) => notice.kind === each));
  if (kind) return [NOTICES[kind].label, NOTICES[kind].isGrave ? "emergency" : "waiting"];
  return live.boards.length ? ["Live", ""] : ["No posts yet", "waiting"];
}

function tabTitle() {
  const [label, tone] = trueState();
  return `${live.new_count ? `(${live.new_count}) ` : ""}${tone ? `${label} · ` : ""}burstwatch`;
}

function failureView({ kind, message }) {
  return h("p.notice", h("b", FAILURES[kind][1]), kind !== "lost" && ` It says: ${message}.`,
    live.heardAt && ` What you see is as of ${moment(live.heardAt)}, and anything may have happened since.`);
}

function noticesView() {
  if (failure()) return failureView(failure());
  return [
    !live.isReading && h("p.notice", h("b", "The server is not reading posts."), " Its log and /readyz say why."),
    Object.entries(NOTICES).map(([kind, { isGrave, several, words }]) => {
      const tone = isGrave ? "emergency" : "waiting";
      const lines = live.notices.filter((notice) => notice.kind === kind).map(words)
        .map(([what, ...rest]) => [h("b", what), " ", rest]);
      if (lines.length <= NOTICES_UNFOLDED) return lines.map((line) => h(`p.notice.${tone}`, line));
      return h(`details.notice.${tone}`, h("summary", { "data-key": kind }, h("b", `${number(lines.length)} ${several}.`)),
        h("ul", lines.map((line) => h("li", line))));
    }),
  ];
}

function noticeBadge(board) {
  const notice = NOTICES[noticeOn(board)?.kind];
  if (!notice) return live.unwatched.includes(board) && h("span.badge.general", "no longer watched");
  return h(`span.badge.${notice.isGrave ? "emergency" : "waiting"}`, notice.label.toLowerCase());
}

// Says that all is quiet, but only if the boards' posts are known to be arriving.
const calm = (board, title, advice) =>
  (isTrusted(board) ? empty(title, advice) : empty("Nothing is known", live.unwatched.includes(board) ? "This board is no longer watched." : "Posts may be missing, as the notice above says."));
