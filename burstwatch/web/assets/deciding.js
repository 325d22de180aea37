// The dialog in which a person decides. No update touches it, so what they type stays.

const MEANINGS = {
  acknowledge: "Everyone who was paged hears that it is in hand, and it will not escalate.",
  resolve: "Everyone who was paged gets the all-clear.",
  dismiss: "It was a false alarm. The like of it on this board will need more evidence.",
  reopen: "It pages again.",
  mute: "Nobody is paged for it meanwhile. It is still shown here.",
  lift: "An incident that is still open and unanswered pages now.",
};

const dialog = byId("deciding");
const fields = byId("decision").elements;
let asked;

function showScope() {
  byId("muting").hidden = byId("muting").disabled = asked.action !== "mute";
  fields.term.parentNode.hidden = fields.term.disabled = fields.scope.value !== "term";
  fields.of.parentNode.hidden = fields.of.disabled = fields.scope.value === "topic";
  fields.of.required = fields.scope.value === "board";
}

function ask(question) {
  asked = question;
  const scopes = [question.id && ["topic", "This topic"], ["term", "A word"], ["board", "A board"]].filter(Boolean);
  byId("decision").reset();
  fields.scope.replaceChildren(...scopes.map(([value, name]) => h("option", { value }, name)));
  fields.of.replaceChildren(...boardOptions(live.boards, question.board));
  fields.of.value = question.board ?? "";
  fields.term.value = question.term ?? "";
  fields.by.value = remembered.by ?? "";
  fields.confirm.textContent = capital(question.action);
  fields.confirm.disabled = false;
  byId("question").replaceChildren(h("div", h("h2", capital(question.action)),
    question.headline && h("p", { dir: "auto" }, h("b", question.headline)), h("p.faint", MEANINGS[question.action])));
  byId("refusal").replaceChildren();
  showScope();
  dialog.showModal();
  (question.action === "mute" ? fields.scope : fields.note).focus();
}

function send({ action, id }) {
  const remark = { by: fields.by.value.trim(), note: fields.note.value.trim() };
  if (action === "lift") return post(`mutes/${encodeURIComponent(id)}/lift`, remark);
  if (action !== "mute") return post(`incidents/${encodeURIComponent(id)}/${action}`, remark);
  const board = fields.of.value;
  const scope = { topic: { topic_id: id }, term: { term: fields.term.value, board }, board: { board } }[fields.scope.value];
  return post("mutes", { ...remark, ...scope, duration: fields.duration.value });
}

byId("decision").addEventListener("submit", async (event) => {
  event.preventDefault();
  const question = asked;
  remembered.by = fields.by.value.trim();
  fields.confirm.disabled = true;
  byId("refusal").replaceChildren(h("p.faint", "Sending…"));
  let trouble = "";
  try {
    if (!(await send(question))) trouble = "It is in the log, but no worker has applied it yet. One will, so there is no need to send it again.";
  } catch (error) {
    trouble = error instanceof Refusal ? `${capital(error.message)}.` : `It may not have arrived: ${error.message}.`;
  }
  // The reader may have closed the dialog meanwhile, and must still learn that it failed.
  if (trouble && !(dialog.open && asked === question)) alert(`${capital(question.action)}: ${trouble}`);
  else if (asked === question) {
    fields.confirm.disabled = false;
    byId("refusal").replaceChildren(trouble && h("p.notice", trouble));
    if (!trouble) dialog.close();
  }
  refresh();
});
fields.scope.addEventListener("change", showScope);
fields.cancel.addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => focusOn(asked.focus));
document.addEventListener("click", ({ target }) => {
  const asks = target.closest("[data-asks]")?.dataset.asks;
  if (asks) ask({ ...JSON.parse(asks), focus: focusOf(target) });
});
