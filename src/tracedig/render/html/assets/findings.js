// What the investigation concluded: the verdict, the causal graph with its quotes, and what to do about it.

const NODE_NAMES = { premise: "Earlier", effect: "Then", symptom: "First symptom", outcome: "Outcome" };
const PART_NAMES = {
  mistake: "The mistake",
  violated: "What it went against",
  effect: "What followed",
  background: "Background",
};

function turnLink(run, turn, thread, text = place(turn, thread)) {
  return el("a.turn-link", { href: run.link(turn, thread) }, text);
}

/** A quote that is a link to where it stands in the transcript. */
function citationLink(run, citation, ...caption) {
  const quote = citation.quote.length > 400 ? `${citation.quote.slice(0, 400)}…` : citation.quote;
  if (run.report.context.includes(citation)) caption.push(" ", el("span.tag.plain", "context, not proof"));
  return el(
    "a.citation",
    { href: run.link(citation.turn, citation.thread, citation), title: "Show in the transcript" },
    el("q", quote),
    caption.some(Boolean) && el("span.caption", caption),
  );
}

function verdictBlock(run) {
  const { report } = run;
  const rooted = report.first_failure_turn !== null;
  const children = run.threads.size > 1 && counted(run.threads.size - 1, "child thread");
  const missed = report.verdict === "no_failure" && report.outcome === "failure";
  const recorded = report.outcome && `recorded as ${report.outcome === "success" ? "passed" : "failed"}`;
  return el(
    `section.verdict.${report.verdict}.${run.guess ? "guessed" : ""}`,
    el(
      "p.eyebrow",
      el(`span.badge.${report.verdict}`, VERDICTS[report.verdict]),
      run.guess && el("span.badge.guess", "Cause is a guess"),
      el("span", [counted(report.turns, "turn"), children, recorded].filter(Boolean).join(" · ")),
    ),
    el("h1", headline(run)),
    warningBox("Read this diagnosis with care", warningsOf(report)),
    el("p.finding", prose(run.finding)),
    run.guess && el("p.caution", "The evidence for this turn is weak. Take it as a place to start reading."),
    missed && el("p.caution", "The run is recorded as failed, so this investigation missed the cause."),
    facts([
      ["Responsible", rooted && (report.responsible_agent ?? capital(report.responsible ?? ""))],
      [
        "Confidence",
        (rooted || report.verdict === "no_failure") && [meter(report.confidence), report.confidence.toFixed(2)],
      ],
      ["Led to", capital(report.downstream_types.map(words).join(", "))],
      ["After the root", report.wasted_turns > 0 && wasted(report)],
      ["Analyst", report.analyst === "rules" ? "Rules" : `${report.analyst}, ${report.method}`],
      ["Cost", run.spent.calls > 0 && run.spent.cost !== null && cost(run.spent)],
    ]),
  );
}

function headline(run) {
  const { verdict, failure_type: type, first_failure_turn: turn, first_failure_thread: thread } = run.report;
  if (verdict === "no_failure") return "Nothing shows a lasting failure";
  if (verdict === "inconclusive") return "Could not tell whether this run failed";
  if (turn === null) return "The run failed, and the cause is unknown";
  const what = type === "unexplained" ? "first mistake" : words(type);
  return [run.guess ? `Possibly ${what}` : capital(what), " at ", turnLink(run, turn, thread)];
}

function warningsOf({ warnings, consistency_issues: issues, coverage }) {
  const unread = coverage.records_not_understood;
  const counts =
    unread && !warnings.length
      ? [`${number(unread)} of ${counted(coverage.records, "record")} were not understood`]
      : [];
  return [...counts, ...warnings, ...issues];
}

function wasted({ wasted_turns: turns, wasted_tokens: tokens }) {
  return counted(turns, "turn") + (tokens ? `, ${counted(tokens, "token")}` : "");
}

/** The graph is a chain with side branches into its root, so it is drawn top down with each quote at its turn. */
function causalGraph(run) {
  const { report, exports } = run;
  const { nodes, edges } = report.causal_graph;
  if (!nodes.length) return null;
  const citations = [...report.evidence, ...report.context];
  const at = (node) => citations.filter((citation) => citation.turn === node.turn && citation.thread === node.thread);
  const placed = new Set(nodes.flatMap(at));
  const others = citations.filter((citation) => !placed.has(citation));
  const relation = (node) => edges.find((edge) => edge.source === node.id)?.relation ?? "";
  return [
    el(
      "section",
      el(
        "div.heading",
        el("h2", run.guess ? "How it may have gone wrong" : "How it went wrong"),
        el(
          "span.exports",
          "Copy graph as",
          button("Mermaid", () => copy(exports.mermaid, "Mermaid")),
          button("DOT", () => copy(exports.dot, "DOT")),
        ),
      ),
      el(
        `ol.graph.${run.guess ? "guessed" : ""}`,
        nodes.map((node) => graphNode(run, node, relation(node), at(node))),
      ),
    ),
    some(others) &&
      section(
        "More evidence",
        others.map((citation) => placedCitation(run, citation)),
      ),
  ];
}

function graphNode(run, node, relation, citations) {
  const caption = (citation) => !node.label.includes(citation.claim) && prose(citation.claim);
  return el(
    `li.${node.kind}.${relation}`,
    el(
      "p.step",
      el("span.kind", NODE_NAMES[node.kind] ?? run.rootName),
      node.turn && turnLink(run, node.turn, node.thread),
    ),
    el("p", prose(node.label)),
    citations.map((citation) => citationLink(run, citation, caption(citation))),
  );
}

function placedCitation(run, citation, note = prose(citation.claim || PART_NAMES[citation.part] || "")) {
  return citationLink(run, citation, el("b", capital(place(citation.turn, citation.thread))), " ", note);
}

function advice({ report }) {
  return (
    some(report.interventions) &&
    section(
      "What to change",
      el(
        "ul.advice",
        report.interventions.map((text) => el("li", prose(text))),
      ),
    )
  );
}

function candidates(run) {
  const { report } = run;
  const isRoot = (candidate) =>
    candidate.turn === report.first_failure_turn && candidate.thread === report.first_failure_thread;
  const others = report.candidates.filter((candidate) => !isRoot(candidate));
  const title = report.first_failure_turn ? "Other candidates" : "Where to look first";
  return (
    some(others) &&
    section(
      title,
      el(
        "ul.entries",
        others.map((candidate) =>
          el(
            "li",
            el(
              "p.step",
              turnLink(run, candidate.turn, candidate.thread),
              el("span", words(candidate.failure_type)),
              el("span.score", meter(candidate.score), candidate.score.toFixed(2)),
            ),
            el("p", prose(candidate.claim)),
          ),
        ),
      ),
    )
  );
}

/** With no failure to explain, the reader still wants to know what was looked at and let pass. */
function noticed(run) {
  const weightiest = [...run.artifacts.signals]
    .sort((a, b) => b.weight - a.weight)
    .slice(0, 5)
    .sort((a, b) => a.turn - b.turn);
  const title = run.report.verdict === "no_failure" ? "Noticed, and not counted as a failure" : "Noticed along the way";
  return (
    !run.report.first_failure_turn &&
    some(weightiest) &&
    section(
      title,
      el(
        "ul.entries",
        weightiest.map((signal) => signalEntry(run, signal)),
      ),
    )
  );
}

function signalEntry(run, signal) {
  return el(
    "li",
    el(
      "p.step",
      turnLink(run, signal.turn, signal.thread),
      el("span", words(signal.kind)),
      signal.recovered_at && el("span.tag.good", `recovered at turn ${signal.recovered_at}`),
    ),
    el("p", prose(signal.summary)),
  );
}
