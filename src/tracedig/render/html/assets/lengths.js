// A bar for each run, as long as the run, with a mark where it first failed.

const OUTCOME_ORDER = ["failure", null, "success"];
const MOST_NAMED_BARS = 19;

/** Where each bar starts, and the last ends. In a large batch the passes are drawn thinner, to leave room for the rest. */
function barEdges(rows) {
  const passes = rows.filter((row) => row.outcome === "success").length;
  const passHeight = rows.length > 40 && passes < rows.length ? Math.min((rows.length - passes) / (2 * passes), 1) : 1;
  const edges = [0];
  for (const row of rows) edges.push(edges.at(-1) + (row.outcome === "success" ? passHeight : 1));
  return edges;
}

class LengthChart {
  constructor(rows) {
    const group = (row) => OUTCOME_ORDER.indexOf(row.outcome);
    this.rows = [...rows].sort((a, b) => group(a) - group(b) || b.turns - a.turns);
    this.edges = barEdges(this.rows);
    this.longest = rows.reduce((most, row) => Math.max(most, row.turns), 1);
    this.caption = el("figcaption");
    this.drawing = svg("svg", {
      viewBox: `0 0 ${this.longest} ${this.edges.at(-1)}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": "The length of each run, with its first failure marked. The table of runs has the same figures.",
    });
    this.pointer = el("span.pointer", { hidden: true });
    const bars = el(
      "div.bars",
      {
        style: { height: `${Math.min(rows.length * 22, 420)}px` },
        onpointermove: (event) => this.point(this.indexAt(event)),
        onpointerleave: () => this.point(null),
        onclick: (event) => (location.hash = href({ run: this.rows[this.indexAt(event)].name })),
      },
      this.drawing,
      this.pointer,
    );
    const axis = ticks(this.longest, 5).map((turn) =>
      el("span", { style: { left: `${(100 * turn) / this.longest}%` } }, turn ? number(turn) : "turn 0"),
    );
    const names =
      rows.length <= MOST_NAMED_BARS &&
      el(
        "div.names",
        this.rows.map((row) => el("a", { href: href({ run: row.name }) }, row.name)),
      );
    this.node = el("figure.lengths", names, bars, el("div.axis", { "aria-hidden": "true" }, axis), this.caption);
    this.point(null);
  }

  indexAt(event) {
    const box = this.drawing.getBoundingClientRect();
    const depth = (this.edges.at(-1) * (event.clientY - box.top)) / box.height;
    return Math.max(
      this.rows.findLastIndex((_, index) => this.edges[index] <= depth),
      0,
    );
  }

  point(index) {
    const row = this.rows[index];
    this.pointer.hidden = !row;
    if (!row) return fill(this.caption, this.legend());
    const [top, bottom] = [index, index + 1].map((edge) => (100 * this.edges[edge]) / this.edges.at(-1));
    Object.assign(this.pointer.style, { top: `${top}%`, height: `${bottom - top}%` });
    const root = row.turn
      ? `, ${row.guess ? "possibly " : ""}${words(row.failure_type)} at ${place(row.turn, row.thread)}`
      : "";
    return fill(this.caption, el("span", el("b", row.name), ` ${counted(row.turns, "turn")}${root}`));
  }

  legend() {
    const keys = [
      ["root", "first failure", (row) => row.turn && !row.guess],
      ["guessed", "a guess at it", (row) => row.guess],
      ["after", "turns after it", (row) => row.turn],
      ["passed", "passed", (row) => row.outcome === "success"],
    ];
    return keys.filter(([, , applies]) => this.rows.some(applies)).map(([kind, text]) => el(`span.key.${kind}`, text));
  }

  /** A few paths draw any number of runs. Those that `shown` lacks are faded. */
  draw(shown) {
    const layers = { faded: [], before: [], after: [], passed: [], guessed: [], root: [] };
    const spaced = this.edges.at(-1) < 130;
    this.rows.forEach((row, index) => {
      const [top, bottom] = [this.edges[index], this.edges[index + 1]];
      const inset = spaced && bottom - top > 0.99 ? 0.16 : 0;
      const bar = (from, to) => `M${from} ${top + inset}H${to}V${bottom - inset}H${from}z`;
      const root = row.thread === null ? row.turn : null;
      if (!shown.has(row)) return layers.faded.push(bar(0, row.turns));
      layers[row.outcome === "success" ? "passed" : "before"].push(bar(0, root ?? row.turns));
      if (!root) return;
      layers.after.push(bar(root, row.turns));
      layers[row.guess ? "guessed" : "root"].push(`M${root} ${(top + bottom) / 2}h0`);
    });
    this.drawing.classList.toggle("few", this.rows.length < 40);
    fill(
      this.drawing,
      Object.entries(layers).map(([kind, shapes]) => svg(`path.${kind}`, { d: shapes.join("") })),
    );
  }
}
