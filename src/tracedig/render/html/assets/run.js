// The page of one run: the diagnosis on one side, and the transcript that proves it on the other.

/** The run's data, and the look-ups that the parts of its page share. */
class Run {
  constructor(name, data) {
    Object.assign(this, data, { name });
    this.threads = turnsByThread(data.events);
    this.rootName = data.guess ? "Best guess" : "Root cause";
    this.cited = [...data.report.evidence, ...data.report.context];
    // A link names a quote by its place in this list.
    this.citations = [...this.cited, ...quotesWithin(data.artifacts)];
    this.numbers = new Map(this.citations.map((citation, index) => [citation, index + 1]));
  }

  link(turn, thread, citation) {
    return href({ run: this.name, thread, turn, quote: this.numbers.get(citation) });
  }

  quotesAt(thread, turn) {
    return this.cited.filter((citation) => citation.thread === thread && citation.turn === turn);
  }

  turnsCited(thread) {
    const { first_failure_thread: rootThread, first_failure_turn: root, first_visible_turn: symptom } = this.report;
    const cited = [...this.cited, ...this.report.causal_chain]
      .filter((item) => item.thread === thread)
      .map((item) => item.turn);
    return thread === rootThread ? [...cited, root, symptom] : cited;
  }

  tagsAt(thread, turn) {
    const { first_failure_thread: rootThread, first_failure_turn: root, first_visible_turn: symptom } = this.report;
    if (thread !== rootThread) return [];
    if (turn === root) return [[this.guess ? "root.guessed" : "root", this.rootName]];
    return turn === symptom ? [["symptom", "First symptom"]] : [];
  }
}

function quotesWithin(value) {
  if (value === null || typeof value !== "object") return [];
  return value.quote && value.turn ? [value] : Object.values(value).flatMap(quotesWithin);
}

function runPage(name, data) {
  const run = new Run(name, data);
  const timeline = new Timeline(run, (thread, turn, { stay }) => {
    transcript.go(thread, turn);
    if (!stay) transcript.bringIntoView();
  });
  const transcript = new Transcript(run, (thread, turn) => timeline.moveTo(thread, turn));
  const trail = [!source.only && el("a", { href: backToBatch() }, "All runs"), el("span.here", name)];
  const node = el(
    "div",
    topBar(trail, run.exports.markdown),
    el(
      "main.run",
      el(
        "div.diagnosis",
        verdictBlock(run),
        run.review && reviewPanel(run, transcript),
        timeline.node,
        causalGraph(run),
        advice(run),
        candidates(run),
        noticed(run),
      ),
      transcript.node,
      el("div.appendix", auditTrail(run), aboutTheRun(run), keyHints()),
    ),
  );

  function show(route, { returning }) {
    const turn = Number(route.turn);
    if (!turn) return transcript.open(run.report.first_failure_thread, run.report.first_failure_turn ?? 1);
    const element = transcript.open(route.thread ?? null, turn, run.citations[route.quote - 1]);
    if (!returning) transcript.bringIntoView(element);
  }

  const shortcuts = {
    "/": () => transcript.query.focus(),
    j: () => transcript.step(1),
    k: () => transcript.step(-1),
    n: () => transcript.stepHit(1),
    N: () => transcript.stepHit(-1),
    e: () => transcript.stepError(),
    r: () => transcript.goToRoot(),
  };
  return { title: name, node, show, shortcuts };
}

function keyHints() {
  const hints = [
    ["/", "search"],
    ["n", "next match"],
    ["j", "next turn"],
    ["k", "previous turn"],
    ["e", "next error"],
    ["r", "root"],
  ];
  return el(
    "p.keys",
    hints.map(([key, meaning]) => el("span", el("kbd", key), meaning)),
  );
}
