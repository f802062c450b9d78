// What each stage left behind, and what is known about the run besides its turns.

const ENTAILMENT_TAGS = { supports: "good", contradicts: "bad", context: "plain", irrelevant: "plain" };
const REVEALED = {
  reference: "The outcome and the grader's reference",
  outcome: "The outcome alone",
  nothing: "The run alone",
};

function auditTrail(run) {
  const { signals, segments, cells, hypotheses, control, model_calls: calls } = run.artifacts;
  const inspected = segments.filter((segment) => segment.selected).length;
  const entries = (items, draw) => () => pagedList("ul.entries", items, (item) => draw(run, item));
  return section(
    "Audit trail",
    disclosure("Coverage", coverageNote(run.report.coverage), () => coverageFacts(run.report.coverage)),
    some(signals) && disclosure("Signals", number(signals.length), entries(signals, signalEntry)),
    some(segments) &&
      disclosure(
        "Segments",
        `${number(inspected)} of ${number(segments.length)} inspected`,
        entries(segments, segmentEntry),
      ),
    some(cells) && disclosure("REPL cells", number(cells.length), entries(cells, cellEntry)),
    some(hypotheses) &&
      disclosure(
        "Hypotheses and their evidence",
        `${hypotheses.length} weighed`,
        entries(rankedHypotheses(run), hypothesisEntry),
      ),
    control && disclosure("Control verdict", VERDICTS[control.verdict], () => controlEntry(run, control)),
    some(calls) &&
      disclosure("Model calls and cost", `${counted(run.spent.calls, "call")}, ${cost(run.spent)}`, () => [
        spendTable(run),
        entries(calls, modelCallEntry)(),
      ]),
  );
}

function coverageNote({ records, records_not_understood: unread }) {
  return unread
    ? el("span.tag.symptom", `${number(unread)} of ${counted(records, "record")} not understood`)
    : counted(records, "record");
}

function coverageFacts({ records_skipped: skipped, warnings, ...counts }) {
  return facts([
    ...Object.entries(counts).map(([name, count]) => [capital(words(name)), number(count)]),
    ...Object.entries(skipped).map(([reason, count]) => [`Skipped: ${reason}`, number(count)]),
  ]);
}

function segmentEntry(run, segment) {
  const analysis = run.artifacts.analyses.find((analysis) => analysis.segment === segment.id);
  const span =
    turnRange(segment.first_turn, segment.last_turn) + (segment.thread === null ? "" : ` of ${segment.thread}`);
  return el(
    `li.${segment.selected ? "" : "faint"}`,
    el(
      "p.step",
      el("b", segment.id),
      turnLink(run, segment.first_turn, segment.thread, span),
      el("span", segment.activity),
      el(`span.tag.${segment.selected ? "inspected" : "plain"}`, segment.selected ? "inspected" : "left out"),
      analysis && el("span.tag.plain", analysis.role),
    ),
    some(segment.reasons) && el("p.why", prose(capital(segment.reasons.join("; ")))),
    analysis && analysisNotes(run, analysis),
  );
}

function analysisNotes(run, { summary, findings, causal_clues: clues, memory_issues: lapses }) {
  const claims = new Set(findings.map((finding) => finding.claim));
  const finding = (found) =>
    el(
      "li",
      el("a.turn-link", { href: run.link(found.turn, found.thread, found) }, place(found.turn, found.thread)),
      " ",
      prose(found.claim),
      found.recovered && " (recovered)",
    );
  const notes = [...clues, ...lapses].filter((note) => !claims.has(note));
  return [
    el("p", prose(summary)),
    el(
      "ul.notes",
      findings.map(finding),
      notes.map((note) => el("li", prose(note))),
    ),
  ];
}

function cellEntry(run, cell) {
  return el(
    "li",
    el("p.step", el("b", `Cell ${cell.number}`), el("span", cell.investigation)),
    el("div.call", passage("pre", cell.code)),
    cell.output && el("div.result", passage("pre", cell.output)),
    cell.error && el("div.result.failed", passage("pre", cell.error)),
  );
}

function rankedHypotheses({ artifacts }) {
  const ranking = artifacts.judgment?.ranking ?? [];
  const ranked = artifacts.hypotheses.map((hypothesis) => {
    const rank = ranking.findIndex((ruling) => ruling.hypothesis === hypothesis.id);
    return { hypothesis, rank: rank < 0 ? ranking.length + 1 : rank, ruling: ranking[rank]?.reason };
  });
  return ranked.sort((a, b) => a.rank - b.rank);
}

function hypothesisEntry(run, { hypothesis, rank, ruling }) {
  return el(
    "li",
    el(
      "p.step",
      el("b", hypothesis.id),
      hypothesis.turn && turnLink(run, hypothesis.turn, hypothesis.thread),
      el("span", hypothesis.turn ? words(hypothesis.failure_type) : "no failure"),
      ruling !== undefined && el(`span.tag.${rank ? "plain" : "inspected"}`, rank ? "lost" : "chosen"),
      el("span.score", meter(hypothesis.score), hypothesis.score.toFixed(2)),
    ),
    el("p", prose(hypothesis.claim)),
    ruling && el("p.why", el("b", rank ? "Why it lost: " : "Why it won: "), prose(ruling)),
    weighedEvidence(run, hypothesis),
  );
}

function weighedEvidence(run, hypothesis) {
  const { pruned, entailments } = run.artifacts;
  const {
    kept = hypothesis.citations,
    dropped = [],
    contradicting = hypothesis.against,
  } = pruned.find((entry) => entry.hypothesis === hypothesis.id) ?? {};
  const entry = (citation, fate, reason) => {
    const entailment = entailments.find(
      (found) => found.hypothesis === hypothesis.id && sameQuote(found.citation, citation),
    );
    const label = entailment && el(`span.tag.${ENTAILMENT_TAGS[entailment.label]}`, entailment.label);
    const link = placedCitation(run, citation, [
      el("span.tag.plain", fate),
      " ",
      label,
      " ",
      prose(reason ?? (entailment?.reason || citation.claim)),
    ]);
    link.classList.add(fate);
    return link;
  };
  return [
    kept.map((citation) => entry(citation, "kept")),
    contradicting.map((citation) => entry(citation, "against")),
    dropped.map(({ citation, reason }) => entry(citation, "dropped", reason)),
  ];
}

function sameQuote(a, b) {
  return a.turn === b.turn && a.thread === b.thread && a.quote === b.quote;
}

function controlEntry(run, control) {
  return [
    el(
      "p.step",
      el("b", VERDICTS[control.verdict]),
      el("span", words(control.harm)),
      el("span.score", meter(control.confidence), control.confidence.toFixed(2)),
    ),
    el("p", prose(control.reason)),
    control.citations.map((citation) => placedCitation(run, citation)),
  ];
}

function spendTable({ report, spent }) {
  const row = ([stage, spend]) =>
    el(
      "tr",
      el("th", { scope: "row" }, capital(stage)),
      [number(spend.calls), number(spend.input_tokens), number(spend.output_tokens), cost(spend)].map((text) =>
        el("td.figure", text),
      ),
    );
  return el(
    "table.compact",
    el(
      "thead",
      el(
        "tr",
        el("th", "Stage"),
        ["Calls", "Tokens in", "Tokens out", "Cost"].map((name) => el("th.figure", name)),
      ),
    ),
    el("tbody", [...Object.entries(report.spend), ["in all", spent]].map(row)),
  );
}

function modelCallEntry(run, call) {
  return el(
    "li.bare",
    disclosure(`Reply: ${call.stage}`, call.error ? el("span.tag.bad", "rejected") : call.model, () => [
      call.error && el("p.why", call.error),
      el("div.result", passage("pre", call.reply)),
    ]),
  );
}

function aboutTheRun({ report, trace }) {
  const text = (title, value) =>
    value && disclosure(title, counted(value.length, "character"), () => el("div.result", passage("pre", value)));
  const { test_log: testLog, ...expected } = trace.reference ?? {};
  return section(
    "About the run",
    facts([
      ["File", report.source],
      ["Format", report.format],
      ["Agent's model", report.agent_model],
      ["Task", report.task_id],
      ["Trial", report.trial],
      ["Ended", trace.ending ?? (trace.stopped_by && `by ${trace.stopped_by}`)],
      ["Analyst saw", REVEALED[report.reveal]],
      ["Compared with", report.compared_with.join(", ")],
    ]),
    text("Task", trace.task),
    text("Policy", trace.policy),
    text("Submitted patch", trace.patch),
    text("Grader's reference", some(Object.keys(expected)) && JSON.stringify(expected, null, 2)),
    text("Test log", testLog),
  );
}
