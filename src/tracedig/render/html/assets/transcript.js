// The transcript beside the diagnosis: one thread at a time, with search and jumps.

const LEAD_IN_PIXELS = 96;

class Transcript {
  /** `onMove(thread, turn)` hears which turn is in view. */
  constructor(run, onMove) {
    Object.assign(this, { run, onMove, thread: null, turn: 0, citation: null, search: null, hits: [] });
    this.unfolded = new Set();
    this.pane = el("div.turns", { tabindex: 0, role: "group", "aria-label": "Turns" });
    this.scroller = scroller(
      this.pane,
      (row) => this.draw(row),
      (row) => this.scrolledTo(row),
    );
    this.node = el("section.transcript", { "aria-label": "Transcript" }, this.toolbar(), this.pane);
  }

  toolbar() {
    const { threads, report } = this.run;
    const names = [...threads.keys()];
    const find = debounced(() => this.find(this.query.value));
    this.query = el("input", {
      type: "search",
      placeholder: "Search the transcript",
      "aria-label": "Search the transcript",
      oninput: find,
      onkeydown: (event) => event.key === "Enter" && this.findOrStep(event.shiftKey ? -1 : 1),
    });
    this.tally = el("span.tally", { "aria-live": "polite" });
    this.steppers = el(
      "span.steppers",
      { hidden: true },
      button("↑", () => this.stepHit(-1), { "aria-label": "Previous match" }),
      button("↓", () => this.stepHit(1), { "aria-label": "Next match" }),
    );
    this.threadChoice =
      names.length > 1 &&
      choice(
        "Thread",
        names.map((name, index) => [index, name ?? "Main thread"]),
        0,
        (index) => this.go(names[index], 1),
      );
    const turnBox = el("input.turn-box", {
      inputmode: "numeric",
      placeholder: "Turn",
      "aria-label": "Go to turn",
      onkeydown: (event) =>
        event.key === "Enter" && Number(turnBox.value) > 0 && this.go(this.thread, Number(turnBox.value)),
    });
    return el(
      "div.toolbar",
      el("div.search", this.query, this.tally, this.steppers),
      this.threadChoice,
      turnBox,
      report.first_failure_turn && button("Root", () => this.goToRoot()),
      [...threads.values()].some((turns) => turns.some((turn) => turn.failed)) &&
        button("Next error", () => this.stepError()),
    );
  }

  get turns() {
    return this.run.threads.get(this.thread);
  }

  /** Shows the turn, or the nearest that there is, and returns its element. */
  open(thread, turn, citation = null) {
    this.thread = this.run.threads.has(thread) ? thread : null;
    this.turn = (this.turns.find((row) => row.turn >= turn) ?? this.turns.at(-1))?.turn ?? 0;
    this.citation = citation;
    if (this.threadChoice) this.threadChoice.value = [...this.run.threads.keys()].indexOf(this.thread);
    const node = this.redraw(this.turn, LEAD_IN_PIXELS);
    if (!node) fill(this.pane, el("p.nothing", "No turn of this run could be read."));
    const mark = node?.querySelector("mark.active") ?? node?.querySelector("mark.hit") ?? node?.querySelector("mark");
    if (mark) {
      const below = mark.getBoundingClientRect().top - this.pane.getBoundingClientRect().top;
      if (below > 0.7 * this.pane.clientHeight) this.pane.scrollTop += below - 0.4 * this.pane.clientHeight;
    }
    this.turnInView = this.turn;
    this.onMove(this.thread, this.turn);
    return node;
  }

  /** Beside the diagnosis it is in view already, and the keyboard stays with the citations. */
  bringIntoView(turnElement) {
    if (getComputedStyle(this.node).position === "sticky") return;
    this.node.scrollIntoView();
    turnElement?.focus({ preventScroll: true });
  }

  redraw(turn, offset) {
    const keep = new Set([this.turn, ...this.run.turnsCited(this.thread)]);
    const repeats = this.run.repeats.filter((repeat) => repeat.thread === this.thread && !this.unfolded.has(repeat));
    this.rows = foldedRows(this.turns, repeats, keep);
    return this.scroller.show(
      this.rows,
      Math.max(
        this.rows.findIndex((row) => row.turn === turn),
        0,
      ),
      offset,
    );
  }

  draw(row) {
    if (row.repeat) return drawFold(row, (event) => this.unfold(row, event.target.closest(".fold")));
    const current = row.turn === this.turn;
    const quotes = this.run.quotesAt(row.thread, row.turn).map((citation) => ({ text: citation.quote }));
    if (current && this.citation) quotes.push({ text: this.citation.quote, active: true });
    const link = this.run.link(row.turn, row.thread);
    return drawTurn(row, {
      link,
      current,
      tags: this.run.tagsAt(row.thread, row.turn),
      wanted: { quotes, search: this.search },
    });
  }

  unfold(row, node) {
    this.unfolded.add(row.repeat);
    this.redraw(row.turn, node.offsetTop - this.pane.scrollTop).focus({ preventScroll: true });
  }

  /** The turn that was opened stays the one in view until it scrolls out of sight. */
  scrolledTo(topRow) {
    const [opened, view] = [this.pane.querySelector(".current"), this.pane].map((node) =>
      node?.getBoundingClientRect(),
    );
    const inSight = opened && opened.bottom > view.top && opened.top < view.bottom;
    this.turnInView = inSight || !topRow ? this.turn : topRow.turn;
    this.onMove(this.thread, this.turnInView);
  }

  go(thread, turn) {
    this.open(thread, turn);
    history.replaceState(history.state, "", this.run.link(this.turn, this.thread));
  }

  goToRoot() {
    const { first_failure_thread: thread, first_failure_turn: turn } = this.run.report;
    if (turn) this.go(thread, turn);
  }

  step(direction) {
    const shown = this.rows.filter((row) => !row.repeat);
    const next =
      direction > 0
        ? shown.find((row) => row.turn > this.turnInView)
        : shown.findLast((row) => row.turn < this.turnInView);
    if (next) this.go(this.thread, next.turn);
  }

  stepError() {
    const failed = [...this.run.threads.values()].flat().filter((turn) => turn.failed);
    const next = this.following(failed, 1);
    if (next) this.go(next.thread, next.turn);
  }

  /** The turn of `turns` that comes after the one in view, or before it, wrapping round the whole run. */
  following(turns, direction) {
    const order = new Map([...this.run.threads.keys()].map((thread, index) => [thread, index]));
    const distance = (turn) => order.get(turn.thread) - order.get(this.thread) || turn.turn - this.turnInView;
    if (direction < 0) return turns.findLast((turn) => distance(turn) < 0) ?? turns.at(-1);
    return turns.find((turn) => distance(turn) > 0) ?? turns[0];
  }

  findOrStep(direction) {
    if (!this.find(this.query.value)) this.stepHit(direction);
  }

  /** Whether the query was a new one. */
  find(query) {
    if (query === (this.searched ?? "")) return false;
    this.searched = query;
    this.search = query ? new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi") : null;
    const matches = (turn) => turn.events.some((event) => textsOf(event).some((text) => text.search(this.search) >= 0));
    this.hits = query ? [...this.run.threads.values()].flat().filter(matches) : [];
    this.steppers.hidden = this.hits.length < 2;
    fill(this.tally, query && "No match");
    if (this.hits.length) this.showHit(this.hits[0]);
    else this.open(this.thread, this.turnInView);
    return true;
  }

  stepHit(direction) {
    if (this.hits.length) this.showHit(this.following(this.hits, direction));
  }

  showHit(hit) {
    fill(this.tally, `${number(this.hits.indexOf(hit) + 1)} of ${counted(this.hits.length, "turn")}`);
    this.go(hit.thread, hit.turn);
  }
}
