// Elements, links, and numbers and times in words.

const REPORT = JSON.parse(document.getElementById("report").textContent);
const TYPES = ["emergency", "popular", "general"];
const HOUR = 3_600_000;
const DAY = 24 * HOUR;

// h("a.link", {href}, child...). A string only ever becomes a text node. Falsy children are left out.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const { style, ...attributes } = children[0]?.constructor === Object ? children.shift() : {};
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(attributes)) if (value != null) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const byId = (id) => document.getElementById(id);
const section = (title, ...content) => h("section", h("h2", title), content);

// Changes only the nodes that differ, so that an update keeps the reader's selection and focus.
function show(parent, ...children) {
  const wanted = children.flat(Infinity).filter(Boolean);
  wanted.forEach((node, place) => {
    const old = parent.childNodes[place];
    if (old?.tagName === "DETAILS") node.open = old.open;
    if (!old) parent.append(node);
    else if (node.hasChildNodes() && old.cloneNode().isEqualNode(node.cloneNode())) show(old, [...node.childNodes]);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// An element is known again by its key or its address, and by the key of the part that it is in.
const keyOf = (element) => element.dataset.key ?? element.getAttribute("href");
const partOf = (element) => element.parentElement?.closest("[data-key]")?.dataset.key;
const focusable = () => [...document.querySelectorAll("a[href]:not([tabindex]), button[data-key], summary")];

function focusOf(element) {
  const key = keyOf(element);
  return key && { key, part: partOf(element), place: focusable().filter((other) => keyOf(other) === key).indexOf(element) };
}

// If the element is gone, as a button is once it has been used, the first of its part will do.
function focusOn(focus) {
  if (!focus) return false;
  const alike = focusable().filter((element) => keyOf(element) === focus.key);
  const found = alike[focus.place] ?? alike[0] ?? (focus.part && focusable().find((element) => partOf(element) === focus.part));
  found?.focus({ preventScroll: true });
  return Boolean(found);
}

function keepingFocus(update) {
  const element = document.activeElement;
  const focus = focusOf(element);
  update();
  if (focus && !element.isConnected) focusOn(focus);
}

// A browser may forbid storage.
const remembered = (() => {
  try {
    return localStorage;
  } catch {
    return {};
  }
})();

// All that the reader has chosen lives after the "#", so every view can be linked to.
const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));
const linkTo = (changes) => `#${query({ ...route(), ...changes })}`;
const linkToView = (view) => `#${query({ view: view === "summary" ? "" : view, board: route().board })}`;

// Posts bring their own addresses, and "javascript:" is one too.
const isWebAddress = (url) => /^https?:\/\//i.test(url ?? "");
const outward = (href) => ({ href, target: "_blank", rel: "noopener noreferrer" });

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 10 ? 1 : 0 });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const share = (part) => `${part * 100}%`;
// No classifier is certain, so rounding must not say so.
const chance = (probability) => (probability > 0.99 ? ">99%" : `${Math.round(probability * 100)}%`);

const dates = (options) => new Intl.DateTimeFormat("en-GB", options).format;
const shortDay = dates({ day: "numeric", month: "short", timeZone: "UTC" });
const longDay = dates({ day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const month = dates({ month: "short", year: "numeric", timeZone: "UTC" });
// A report is passed around, so it reads the same everywhere.
const moment = dates({
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit",
  timeZoneName: "short", timeZone: REPORT ? "UTC" : undefined,
});
const shortHour = dates({ weekday: "short", hour: "2-digit", minute: "2-digit", timeZone: REPORT ? "UTC" : undefined });
const dayIn = (timeZone, at) => Date.parse(new Date(at).toLocaleDateString("sv", { timeZone }));

function ago(at) {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

function when(iso) {
  const at = Date.parse(iso);
  return h("time", { datetime: iso, title: moment(at) }, REPORT || Date.now() - at > 60 * DAY ? moment(at) : ago(at));
}
