// The page of many runs: how many failed, why, where, and a way into each.

// Where the reader left the batch, so that coming back from a run finds the same filters and the same place.
let leftBatch = null;

function backToBatch() {
  return href(leftBatch?.experiment === currentRoute().experiment ? { ...leftBatch?.state } : {});
}

function batchPage(batch, experiments) {
  const { experiment } = currentRoute();
  const chart = batch.rows.length ? new LengthChart(batch.rows) : null;
  const table = new RunTable(batch, (rows) => chart?.draw(new Set(rows)));
  const filterBy = (filter) => {
    table.change({ ...Object.fromEntries(FILTER_NAMES.map((name) => [name, ""])), ...filter });
    table.node.scrollIntoView();
    table.chips.firstChild.focus({ preventScroll: true });
  };
  const patterns = el("div", el("p.nothing", "Reading every run…"));
  source.patterns().then(
    (found) => {
      table.patterns = found;
      fill(patterns, patternTable(batch, found, filterBy));
      if (table.state.pattern) table.show(table.state);
    },
    (error) => fill(patterns, el("p.nothing", error.message)),
  );

  const node = el(
    "div",
    topBar(experimentChoice(batch, experiments), batch.markdown),
    el(
      "main.batch",
      batchHeading(batch),
      el(
        "div.columns",
        rankedCauses(batch, filterBy),
        el("div", chart && section("Where each run first failed", chart.node), section("Patterns", patterns)),
      ),
      table.node,
    ),
  );
  return {
    title: batch.experiment ?? counted(batch.rows.length, "run"),
    node,
    show(route) {
      table.show(route);
      if (leftBatch && leftBatch.experiment === experiment && href(leftBatch.state) === href(route))
        scrollTo(0, leftBatch.scrollY);
      leftBatch = null;
    },
    leave: () => (leftBatch = { experiment, state: table.state, scrollY }),
    shortcuts: { "/": () => table.query.focus() },
  };
}

function experimentChoice(batch, experiments) {
  const options = experiments.map(({ name, results }) => [name, `${name} (${counted(results, "run")})`]);
  if (!options.length) return el("span.here", "All runs");
  return choice("Experiment", options, batch.experiment, (name) => (location.hash = href({ experiment: name })));
}

function batchHeading(batch) {
  const { rows, failures, successes, undecided, spent } = batch;
  const explained = batch.causes.filter((cause) => cause.responsible);
  const understood = explained.reduce((sum, cause) => sum + cause.failed_runs, 0);
  const warned = rows.filter((row) => row.warnings).length;
  const shares = [
    ["failure", failures],
    ["inconclusive", undecided],
    ["no_failure", successes],
  ].filter(([, count]) => count);
  const extent =
    understood === failures ? "every failure" : `${number(understood)} of the ${number(failures)} failures`;
  const sentences = [
    understood > 0 &&
      `${counted(explained.length, "cause")} ${explained.length === 1 ? "explains" : "explain"} ${extent}.`,
    successes > 0 && `${counted(successes, "run")} passed.`,
    spent.calls > 0 && `The diagnoses took ${counted(spent.calls, "model call")} (${cost(spent)}).`,
  ];
  const warning = `${counted(warned, "run")} came with warnings, and may have been read or diagnosed only in part. The table marks them.`;
  return el(
    "section.totals",
    el("h1", `${number(failures)} of ${counted(rows.length, "run")} failed`),
    el("p.finding", sentences.filter(Boolean).join(" ")),
    el(
      "div.shares",
      { "aria-hidden": "true" },
      shares.map(([kind, count]) => el(`span.${kind}`, { style: { flexGrow: count } })),
    ),
    warningBox("Read these counts with care", [...batch.caveats, ...(warned ? [warning] : [])]),
  );
}
