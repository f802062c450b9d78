// The whole of one thread at a glance. It follows the transcript, and moves it.

class Timeline {
  /** `onPick(thread, turn)` hears where the reader wants to go. */
  constructor(run, onPick) {
    Object.assign(this, { run, onPick, thread: undefined });
    this.node = el("figure.timeline");
  }

  moveTo(thread, turn) {
    if (thread !== this.thread) this.draw(thread);
    this.turn = turn;
    this.cursor.style.left = this.left(turn);
    this.plot.setAttribute("aria-valuenow", turn);
  }

  left(turn) {
    return `${(100 * (turn - 0.5)) / this.length}%`;
  }

  draw(thread) {
    this.thread = thread;
    const turns = this.run.threads.get(thread);
    this.length = Math.max(turns.at(-1)?.turn ?? 1, thread === null ? this.run.report.turns : 1);
    const lanes = this.lanes(turns);
    this.cursor = el("span.cursor");
    this.plot = this.slider(lanes.map(([, kind, spans]) => this.lane(kind, spans)));
    const axis = [...new Set(ticks(this.length, 6).map((turn) => turn || 1))];
    fill(
      this.node,
      thread !== null && el("figcaption", `Thread ${thread}`),
      el("div.pins", this.pins()),
      el(
        "div.lane-names",
        lanes.map(([name]) => el("span", name)),
      ),
      this.plot,
      el(
        "div.axis",
        { "aria-hidden": "true" },
        axis.map((turn) => el("span", { style: { left: this.left(turn) } }, number(turn))),
      ),
    );
  }

  lanes(turns) {
    const { artifacts, repeats } = this.run;
    const here = (item) => (item.thread ?? null) === this.thread;
    const errors = turns.filter((turn) => turn.failed).map(({ turn }) => [turn, turn]);
    const loops = [
      ...artifacts.signals
        .filter((signal) => signal.kind === "loop" && here(signal))
        .map((signal) => [signal.turn, signal.last_turn ?? signal.turn]),
      ...repeats.filter(here).map((repeat) => [repeat.first_turn, repeat.last_turn]),
    ];
    const inspected = artifacts.segments.filter((segment) => segment.selected && here(segment));
    return [
      [errors.length ? counted(errors.length, "error") : "No errors", "errors", errors],
      [loops.length ? "Loops" : "No loops", "loops", loops],
      some(artifacts.segments) && [
        "Inspected",
        "inspected",
        inspected.map((segment) => [segment.first_turn, segment.last_turn]),
      ],
    ].filter(Boolean);
  }

  /** One path for the lane, however many marks. Its stroke keeps a single turn of a long run visible. */
  lane(kind, spans) {
    const inset = Math.min(this.length / 300, 0.3);
    const outline = spans
      .map(([first, last]) => `M${first - 1 + inset} 0H${last - inset}V1H${first - 1 + inset}z`)
      .join("");
    return svg(
      `svg.lane.${kind}`,
      { viewBox: `0 0 ${this.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("path", { d: outline }),
    );
  }

  landmarks() {
    const { first_failure_turn: root, first_visible_turn: symptom, first_failure_thread: thread } = this.run.report;
    if (!root || thread !== this.thread) return [];
    const marks = [[this.run.guess ? "root.guessed" : "root", this.run.rootName, root]];
    return symptom && symptom !== root ? [...marks, ["symptom", "First symptom", symptom]] : marks;
  }

  /** Each label has a row of its own, the earlier on top, so that no stem crosses a label to its right. */
  pins() {
    const marks = this.landmarks();
    const flipped = marks.some(([, , turn]) => turn / this.length > 0.62);
    return (flipped ? marks.reverse() : marks).map(([kind, name, turn]) => {
      const leftwards = flipped && turn / this.length > 0.38;
      return el(
        `div.pin.${kind}.${leftwards ? "leftwards" : ""}`,
        { style: { left: this.left(turn) } },
        el("a", { href: this.run.link(turn, this.thread) }, `${name} · ${turn}`),
      );
    });
  }

  slider(lanes) {
    const turnAt = (event) => {
      const box = plot.getBoundingClientRect();
      return Math.min(Math.max(Math.ceil((this.length * (event.clientX - box.left)) / box.width), 1), this.length);
    };
    const onkeydown = (event) => {
      const leap = Math.ceil(this.length / 10);
      const move = {
        ArrowLeft: -1,
        ArrowRight: 1,
        PageUp: -leap,
        PageDown: leap,
        Home: -this.length,
        End: this.length,
      }[event.key];
      if (!move) return;
      event.preventDefault();
      this.onPick(this.thread, this.turn + move, { stay: true });
    };
    const stems = this.landmarks().map(([kind, , turn]) =>
      el(`span.stem.${kind}`, { style: { left: this.left(turn) } }),
    );
    const plot = el(
      "div.plot",
      {
        role: "slider",
        tabindex: 0,
        "aria-label": "Turn in view",
        "aria-valuemin": 1,
        "aria-valuemax": this.length,
        onkeydown,
        onclick: (event) => this.onPick(this.thread, turnAt(event), { stay: false }),
        onpointermove: (event) => plot.setAttribute("title", `Turn ${turnAt(event)}`),
      },
      lanes,
      stems,
      this.cursor,
    );
    return plot;
  }
}
