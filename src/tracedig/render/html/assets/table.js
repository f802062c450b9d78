// The table of runs, with its filters and its order. Both live in the URL.

const ROWS_PER_PAGE = 100;
const FILTER_NAMES = ["find", "verdict", "type", "responsible", "cause", "pattern"];
const VERDICT_ORDER = ["failure", "inconclusive", "no_failure"];
const COLUMNS = [
  { name: "run", title: "Run", value: (row) => row.name },
  { name: "verdict", title: "Verdict", value: (row) => VERDICT_ORDER.indexOf(row.verdict) },
  { name: "type", title: "What went wrong", value: (row) => row.failure_type },
  { name: "root", title: "Root", value: (row) => row.turn, figure: true },
  { name: "turns", title: "Turns", value: (row) => row.turns, figure: true },
  {
    name: "confidence",
    title: "Confidence",
    value: (row) => (row.verdict === "inconclusive" ? null : row.confidence),
    figure: true,
  },
];
const naturally = new Intl.Collator("en", { numeric: true }).compare;

class RunTable {
  /** `onChange(rows)` hears which runs pass the filters. */
  constructor(batch, onChange) {
    Object.assign(this, { batch, onChange, state: {}, patterns: [] });
    this.query = el("input", {
      type: "search",
      placeholder: "Filter runs",
      "aria-label": "Filter runs",
      oninput: debounced(() => this.query.isConnected && this.change({ find: this.query.value })),
    });
    const present = (field, name) =>
      [...new Set(batch.rows.map((row) => row[field]))]
        .filter(Boolean)
        .sort()
        .map((value) => [value, name(value)]);
    const select = (name, label, any, options) =>
      choice(label, [["", any], ...options], "", (value) => this.change({ [name]: value }));
    this.selects = {
      verdict: select(
        "verdict",
        "Verdict",
        "Any verdict",
        present("verdict", (verdict) => VERDICTS[verdict]),
      ),
      type: select("type", "Failure type", "Any type", present("failure_type", words)),
      responsible: select("responsible", "Responsible", "Anyone responsible", present("responsible", capital)),
    };
    this.headings = COLUMNS.map((column) =>
      el(
        `th.${column.name}.${column.figure ? "figure" : ""}`,
        { scope: "col" },
        button(column.title, () =>
          this.change({ sort: this.state.sort === column.name ? `-${column.name}` : column.name }),
        ),
      ),
    );
    [this.tally, this.chips, this.body, this.footer] = [
      el("span.tally", { "aria-live": "polite" }),
      el("div.chips"),
      el("tbody"),
      el("div"),
    ];
    this.node = el(
      "section.runs",
      el("div.heading", el("h2", "Runs"), this.tally),
      el("div.filters", this.query, Object.values(this.selects)),
      this.chips,
      el("table", el("thead", el("tr", this.headings)), this.body),
      this.footer,
    );
  }

  change(parts) {
    this.show({ ...this.state, ...parts });
    rememberRoute(this.state);
  }

  show(state) {
    this.state = state;
    this.query.value = state.find ?? "";
    for (const [name, select] of Object.entries(this.selects)) select.value = state[name] ?? "";
    const rows = this.sorted(this.filtered());
    const chip = (name) =>
      state[name] &&
      button(`${capital(name)} · ${state[name]} ✕`, () => this.change({ [name]: "" }), {
        "aria-label": `Remove the ${name} filter`,
      });
    fill(this.chips, chip("cause"), chip("pattern"));
    fill(this.tally, `${number(rows.length)} of ${counted(this.batch.rows.length, "run")}`);
    fill(
      this.footer,
      paged(fill(this.body), rows, runRow, ROWS_PER_PAGE),
      !rows.length && el("p.nothing", "No run passes these filters."),
    );
    this.onChange(rows);
  }

  filtered() {
    const { find = "", verdict, type, responsible, cause, pattern } = this.state;
    const sought = find.toLowerCase().split(" ").filter(Boolean);
    const withPattern = new Set(this.patterns.find((found) => found.pattern === pattern)?.rows);
    const mentions = (row) => {
      const text = [row.name, row.task_id, words(row.failure_type), row.cause, row.finding].join(" ").toLowerCase();
      return sought.every((word) => text.includes(word));
    };
    return this.batch.rows.filter(
      (row, index) =>
        (!verdict || row.verdict === verdict) &&
        (!type || row.failure_type === type) &&
        (!responsible || row.responsible === responsible) &&
        (!cause || (row.cause && causeKey(row) === cause)) &&
        (!pattern || withPattern.has(index)) &&
        mentions(row),
    );
  }

  /** Failures come first until the reader chooses, the surest on top. Rows with no value always come last. */
  sorted(rows) {
    const sort = this.state.sort ?? "";
    const direction = sort.startsWith("-") ? -1 : 1;
    const column = COLUMNS.find(({ name }) => name === sort.replace(/^-/, ""));
    this.headings.forEach((heading, index) =>
      heading.setAttribute(
        "aria-sort",
        COLUMNS[index] !== column ? "none" : direction > 0 ? "ascending" : "descending",
      ),
    );
    if (!column)
      return rows.sort(
        (a, b) => VERDICT_ORDER.indexOf(a.verdict) - VERDICT_ORDER.indexOf(b.verdict) || b.confidence - a.confidence,
      );
    return rows.sort((first, second) => {
      const [a, b] = [column.value(first), column.value(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return direction * (typeof a === "number" ? a - b : naturally(a, b));
    });
  }
}

function runRow(row) {
  const disputed = row.outcome && row.verdict !== (row.outcome === "success" ? "no_failure" : "failure");
  const type =
    row.failure_type && el("b", row.guess ? `Possibly ${words(row.failure_type)}` : capital(words(row.failure_type)));
  return el(
    `tr.${row.guess ? "guessed" : ""}`,
    el(
      "th.run",
      { scope: "row" },
      el("a", { href: href({ run: row.name }) }, row.name),
      row.warnings > 0 && [" ", el("span.tag.symptom", counted(row.warnings, "warning"))],
    ),
    el(
      "td.verdict",
      el(`span.dot.${row.verdict}`, VERDICTS[row.verdict]),
      disputed && el("p.why", `recorded as ${row.outcome === "success" ? "passed" : "failed"}`),
    ),
    el(
      "td.type",
      type,
      row.responsible && row.responsible !== "agent" && [" ", el("span.tag.inspected", row.responsible)],
      el("p", prose(row.finding)),
    ),
    el(
      "td.root.figure",
      row.turn &&
        el(
          "a",
          { href: href({ run: row.name, thread: row.thread, turn: row.turn }), title: place(row.turn, row.thread) },
          row.turn,
        ),
    ),
    el("td.turns.figure", number(row.turns)),
    el("td.confidence.figure", row.verdict !== "inconclusive" && row.confidence.toFixed(2)),
  );
}
