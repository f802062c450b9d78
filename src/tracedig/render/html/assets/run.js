function runPage(name, { report }) {
  const evidence = report.evidence.map((citation) => el("li", `${place(citation.turn, citation.thread)}: ${citation.quote}`));
  const node = el("main", el("h1", VERDICTS[report.verdict]), el("p", prose(report.root_cause)), el("ul", evidence));
  return { title: name, node, show() {}, shortcuts: {} };
}
