// One text from the trace, clipped until asked for, with its quotes and search hits always in sight.

const HEAD = { characters: 900, lines: 12 };
const TAIL = { characters: 300, lines: 3 };
const AROUND = { characters: 200, lines: 2 };
const SHORTEST_GAP = 160;
const REVEALED_AT_ONCE = 40000;
const HITS_MARKED = 300;
const HITS_UNCLIPPED = 3;

/** `wanted` is {quotes: [{text, active}], search: RegExp or null}. */
function passage(selector, text, wanted = { quotes: [] }) {
  const quotes = wanted.quotes.flatMap((quote) => {
    const start = quote.text ? text.indexOf(quote.text) : -1;
    return start < 0 ? [] : [{ start, end: start + quote.text.length, kind: quote.active ? "quote.active" : "quote" }];
  });
  const hits = searchHits(text, wanted.search);
  const marks = [...quotes, ...hits];
  const parts = [];
  let done = 0;
  for (const [start, end] of stretchesInSight(text, [...quotes, ...hits.slice(0, HITS_UNCLIPPED)])) {
    if (start > done) parts.push(gap(text, done, start, marks));
    parts.push(marked(text, start, end, marks));
    done = end;
  }
  return el(selector, parts);
}

function searchHits(text, search) {
  const hits = [];
  for (const hit of search ? text.matchAll(search) : []) {
    if (hits.push({ start: hit.index, end: hit.index + hit[0].length, kind: "hit" }) === HITS_MARKED) break;
  }
  return hits;
}

function stretchesInSight(text, marks) {
  const around = marks.map((mark) => [reachBack(text, mark.start, AROUND), reachOn(text, mark.end, AROUND)]);
  const others = [...around, [reachBack(text, text.length, TAIL), text.length]].sort((a, b) => a[0] - b[0]);
  const stretches = [[0, reachOn(text, 0, HEAD)]];
  for (const [start, end] of others) {
    const last = stretches.at(-1);
    if (start - last[1] < SHORTEST_GAP) last[1] = Math.max(last[1], end);
    else stretches.push([start, end]);
  }
  return stretches;
}

function reachOn(text, from, { characters, lines }) {
  const ahead = text
    .slice(from, from + characters)
    .split("\n", lines)
    .join("\n");
  return wholeCharacter(text, from + ahead.length);
}

function reachBack(text, from, { characters, lines }) {
  const behind = text
    .slice(Math.max(from - characters, 0), from)
    .split("\n")
    .slice(-lines)
    .join("\n");
  return wholeCharacter(text, from - behind.length);
}

function wholeCharacter(text, offset) {
  return text.codePointAt(offset - 1) > 0xffff ? offset + 1 : offset;
}

function gap(text, start, end, marks) {
  const reveal = () => {
    const stop = wholeCharacter(text, Math.min(start + REVEALED_AT_ONCE, end));
    const revealed = el(
      "span",
      { tabindex: -1 },
      marked(text, start, stop, marks),
      stop < end && gap(text, stop, end, marks),
    );
    control.replaceWith(revealed);
    revealed.focus({ preventScroll: true });
  };
  const control = button(`${number(end - start)} more characters`, reveal, { class: "gap" });
  return control;
}

/** Marks may overlap, so the text is cut wherever one starts or ends. */
function marked(text, start, end, marks) {
  const edges = marks.flatMap((mark) => [mark.start, mark.end]).filter((edge) => start < edge && edge < end);
  const cuts = [...new Set([start, ...edges, end])].sort((a, b) => a - b);
  return cuts.slice(1).map((stop, index) => {
    const piece = text.slice(cuts[index], stop);
    const kinds = marks.filter((mark) => mark.start <= cuts[index] && stop <= mark.end).map((mark) => mark.kind);
    return kinds.length ? el(`mark.${kinds.join(".")}`, piece) : piece;
  });
}
