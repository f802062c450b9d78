// Builds elements and words. Text enters the page only here, and only as text nodes.

// Controls and direction overrides are shown, one character for one, so offsets into a text stay true.
const UNPRINTABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function printable(text) {
  return String(text).replace(UNPRINTABLE, (c) => (c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : "\ufffd"));
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child || child === 0) node.append(printable(child));
  }
  return node;
}

function build(node, classes, parts) {
  if (classes.length) node.setAttribute("class", classes.join(" "));
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, parts);
}

/** `el("a.chip", {href}, "text", child)`. Attributes are optional, and empty children are left out. */
function el(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes.filter(Boolean), parts);
}

function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes.filter(Boolean), parts);
}

/** A sentence in which `backticks` set off commands and names. */
function prose(text) {
  const pieces = text.split("`");
  return pieces.length % 2 ? pieces.map((piece, index) => (index % 2 ? el("code", piece) : piece)) : text;
}

/** Null for an empty list, so that `some(list) && ...` draws nothing. */
const some = (list) => (list?.length ? list : null);
const button = (label, onclick, attributes = {}) => el("button", { type: "button", onclick, ...attributes }, label);
const section = (title, ...children) => el("section", el("h2", title), children);

/** Its content is built when it is first opened. */
function disclosure(title, note, content) {
  const details = el("details", el("summary", el("span.title", title), el("span.note", note)));
  details.addEventListener("toggle", () => details.append(el("div.disclosed", content())), { once: true });
  return details;
}

function choice(label, options, value, onchange) {
  const select = el(
    "select",
    { "aria-label": label, onchange: () => onchange?.(select.value) },
    options.map(([key, text]) => el("option", { value: key }, text)),
  );
  select.value = value;
  return select;
}

/** Draws the first items of a long list, and more on request. */
function paged(container, items, draw, step) {
  let shown = 0;
  const more = button("", () => extend(), { class: "more" });
  const extend = () => {
    container.append(...items.slice(shown, shown + step).map((item, index) => draw(item, shown + index)));
    shown = Math.min(shown + step, items.length);
    more.hidden = shown === items.length;
    fill(more, `Show more (${number(items.length - shown)} left)`);
  };
  extend();
  return more;
}

function pagedList(selector, items, draw, step = 100) {
  const list = el(selector);
  return [list, paged(list, items, draw, step)];
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return el(
    "dl.facts",
    known.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

function meter(fraction, kind = "") {
  return el(`span.meter.${kind}`, { "aria-hidden": "true" }, el("span", { style: { width: `${100 * fraction}%` } }));
}

function debounced(action, milliseconds = 150) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (count, total) => (total ? `${Math.round((100 * count) / total)}%` : "–");
const words = (identifier) => (identifier ?? "").replaceAll("_", " ");
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const place = (turn, thread) => (thread == null ? `turn ${turn}` : `turn ${turn} of ${thread}`);
const turnRange = (first, last) => (first === last ? `turn ${first}` : `turns ${first}–${last}`);
const cost = (spend) => (spend.cost === null ? "cost unknown" : `$${spend.cost.toFixed(4)}`);
const VERDICTS = { failure: "Failure", no_failure: "No failure found", inconclusive: "Inconclusive" };

/** Round values from 0 up to `limit`, about `count` of them. */
function ticks(limit, count) {
  const rough = Math.max(limit / count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  return Array.from({ length: Math.floor(limit / step) + 1 }, (_, index) => index * step);
}
