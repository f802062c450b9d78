// The turns of a run: how they are grouped, folded and drawn.

const MISHAPS = ["format_error", "api_error", "denied"];
const PARTS_AT_ONCE = 50;

/** A map from each thread, the main one (null) first, to its turns in order. */
function turnsByThread(events) {
  const threads = new Map([[null, new Map()]]);
  for (const event of events) {
    const thread = event.thread ?? null;
    if (!threads.has(thread)) threads.set(thread, new Map());
    const turns = threads.get(thread);
    if (!turns.has(event.turn)) turns.set(event.turn, { turn: event.turn, thread, events: [], failed: false });
    const turn = turns.get(event.turn);
    turn.events.push(event);
    turn.failed ||= Boolean(event.failed) || MISHAPS.includes(event.marker);
  }
  return new Map([...threads].map(([thread, turns]) => [thread, [...turns.values()].sort((a, b) => a.turn - b.turn)]));
}

/** Turns, with one row in place of each stretch of a repeat. A turn in `keep` is never folded away. */
function foldedRows(turns, repeats, keep) {
  const rows = [];
  let next = 0;
  for (const turn of turns) {
    while (repeats[next]?.last_turn < turn.turn) next++;
    const repeat = repeats[next];
    if (!repeat || turn.turn < repeat.folded_from || keep.has(turn.turn)) rows.push(turn);
    else if (rows.at(-1).repeat === repeat) rows.at(-1).last = turn.turn;
    else rows.push({ repeat, turn: turn.turn, last: turn.turn });
  }
  return rows;
}

function textsOf(event) {
  return event.fields ? [event.text, ...event.fields.map(([, value]) => value)] : [event.text];
}

function drawFold({ repeat, turn, last }, unfold) {
  const round = turnRange(repeat.first_turn, repeat.folded_from - 1);
  return el(
    "div.fold",
    button(
      [
        el("strong", `${capital(turnRange(turn, last))} folded`),
        el("span", `The pattern of ${round} comes round ${number(repeat.rounds)} times`),
        el("span.link", "Unfold"),
      ],
      unfold,
    ),
  );
}

/** `tags` are [kind, words] pairs that say what this turn is in the diagnosis. */
function drawTurn(turn, { link, tags, wanted, current }) {
  const [first] = turn.events;
  const newVoice = (event, index) => index > 0 && voiceOf(event) !== voiceOf(turn.events[index - 1]);
  const classes = [first.role, ...tags.map(([kind]) => kind), current && "current"].filter(Boolean).join(".");
  return el(
    `article.turn.${classes}`,
    { "data-turn": turn.turn, tabindex: -1, "aria-label": capital(place(turn.turn, turn.thread)) },
    el("a.number", { href: link, title: "Link to this turn" }, turn.turn),
    el(
      "div.body",
      el(
        "header",
        who(first),
        tags.map(([kind, text]) => el(`span.tag.${kind}`, text)),
      ),
      abridged(turn.events, textsOf, wanted, (event, index) => [
        newVoice(event, index) && el("header", who(event)),
        drawEvent(event, wanted),
      ]),
    ),
  );
}

const voiceOf = (event) =>
  event.speaker ?? (event.role === "tool" && event.tool ? `${event.tool} output` : capital(event.role));
const who = (event) => el(`span.who.${event.role}`, voiceOf(event));

/** A turn may hold thousands of calls, and a call thousands of arguments. Those that are wanted are drawn regardless. */
function abridged(items, texts, wanted, draw) {
  if (items.length <= PARTS_AT_ONCE) return items.map(draw);
  const firstWith = (holds) => items.findIndex((item) => texts(item).some(holds));
  const needed = new Set(wanted.quotes.map((quote) => firstWith((text) => text.includes(quote.text))));
  if (wanted.search) needed.add(firstWith((text) => text.search(wanted.search) >= 0));
  const stretch = (start, end) => {
    const stop = Math.min(start + PARTS_AT_ONCE, end);
    return [items.slice(start, stop).map((item, index) => draw(item, start + index)), stop < end && more(stop, end)];
  };
  const more = (start, end) =>
    button(
      `${number(end - start)} more`,
      ({ target }) => target.replaceWith(...el("div", stretch(start, end)).childNodes),
      { class: "gap" },
    );
  const stops = [...needed].filter((index) => index >= PARTS_AT_ONCE).sort((a, b) => a - b);
  return [
    stretch(0, PARTS_AT_ONCE),
    [...stops, items.length].map((stop, order) => {
      const start = order ? stops[order - 1] + 1 : PARTS_AT_ONCE;
      return [start < stop && more(start, stop), stop < items.length && draw(items[stop], stop)];
    }),
  ];
}

function drawEvent(event, wanted) {
  const exit = event.exit_code ? `exit ${event.exit_code}` : "";
  const notes = [event.failed && "failed", exit, words(event.marker)].filter(Boolean).join(" · ");
  const status = notes && el(`div.status.${event.failed || MISHAPS.includes(event.marker) ? "bad" : ""}`, notes);
  if (event.kind === "call")
    return el("div.call", el("div.tool-name", event.tool ?? "call"), drawArguments(event, wanted), status);
  if (event.kind === "result" || event.role === "tool") {
    const output = event.text.trim() ? passage("pre", event.text, wanted) : el("pre.empty", "no output");
    return el(`div.result.${event.failed ? "failed" : ""}`, status, output);
  }
  return [status, passage(`div.said.${event.kind}`, event.text, wanted)];
}

/** Arguments read best decoded. The raw call is added where only it holds a quote or a hit. */
function drawArguments(event, wanted) {
  if (!event.fields) return event.text !== "{}" || wanted.quotes.length ? passage("pre", event.text, wanted) : null;
  const onlyRaw = (holds) => holds(event.text) && !event.fields.some(([, value]) => holds(value));
  const quotes = wanted.quotes.filter((quote) => onlyRaw((text) => text.includes(quote.text)));
  const search = wanted.search && onlyRaw((text) => text.search(wanted.search) >= 0) ? wanted.search : null;
  return [
    el(
      "dl",
      abridged(
        event.fields,
        ([, value]) => [value],
        wanted,
        ([name, value]) => [el("dt", name), el("dd", passage("pre", value, wanted))],
      ),
    ),
    (some(quotes) || search) && passage("pre.raw", event.text, { quotes, search }),
  ];
}
