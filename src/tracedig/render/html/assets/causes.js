// Why the runs of a batch failed, and the ways of working that recur in them.

const CAUSES_AT_FIRST = 6;

const causeKey = ({ cause, responsible }) => (cause === "unexplained" ? cause : `${responsible}: ${cause}`);

function rankedCauses(batch, filterBy) {
  const explained = batch.causes.filter((cause) => cause.responsible);
  const rest = batch.causes.find((cause) => !cause.responsible);
  const most = Math.max(...batch.causes.map((cause) => cause.failed_runs));
  const entry = (cause) =>
    el(
      `li.${cause.responsible ? "" : "unexplained"}`,
      el(
        "div.count",
        el("b", number(cause.failed_runs)),
        meter(cause.failed_runs / most, cause.responsible ? "bad" : ""),
      ),
      el(
        "div",
        el(
          "h3",
          button(
            cause.responsible ? prose(capital(cause.cause)) : "Not explained, or only guessed at",
            () => filterBy({ cause: causeKey(cause) }),
            { title: "List these runs" },
          ),
        ),
        cause.responsible && causeDetails(cause),
        el(
          "p.examples",
          cause.examples.map((example) =>
            el("a", { href: href({ run: example.trace_id }), title: example.root_cause }, example.trace_id),
          ),
        ),
      ),
    );
  return el(
    "section",
    el("div.heading", el("h2", "Why they failed"), batch.failures > 0 && el("span.note", "Ranked by failed runs")),
    !batch.failures && el("p.nothing", "No run is known to have failed."),
    pagedList("ol.causes", explained, entry, CAUSES_AT_FIRST),
    rest && el("ul.causes", entry(rest)),
  );
}

function causeDetails(cause) {
  const passes =
    cause.rate_in_successes === null ? "" : ` and ${percent(cause.seen_in_successes, cause.successes)} of passes`;
  const weak = cause.rate_in_successes !== null && cause.rate_in_successes >= cause.rate_in_failures;
  const counts = `${cause.seen_in_failures} of ${cause.failures} failures, ${cause.seen_in_successes} of ${cause.successes} passes`;
  return [
    el(
      "p.why",
      cause.responsible !== "agent" && [el("span.tag.inspected", cause.responsible), " "],
      el("span", { title: counts }, `Seen in ${percent(cause.seen_in_failures, cause.failures)} of failures${passes}`),
      weak && [" ", el("span.tag.symptom", "as common in passes")],
    ),
    cause.intervention && el("p.try", prose(cause.intervention)),
  ];
}

function patternTable(batch, patterns, filterBy) {
  if (!patterns.length) return el("p.nothing", "No pattern was found.");
  const share = (pattern, outcome, total) => {
    const runs = pattern.rows.filter((index) => batch.rows[index]?.outcome === outcome).length;
    return el(
      "td.figure",
      { title: `${runs} of ${counted(total, "run")}` },
      percent(runs, total),
      meter(total && runs / total, outcome === "failure" ? "bad" : "good"),
    );
  };
  const row = (pattern) =>
    el(
      "tr",
      el(
        "th",
        { scope: "row" },
        button(capital(pattern.pattern), () => filterBy({ pattern: pattern.pattern }), {
          class: "link",
          title: pattern.meaning,
        }),
      ),
      el("td.figure", number(pattern.count)),
      el(
        "td.figure",
        { title: `${pattern.worked} of ${pattern.judged} with a known result` },
        percent(pattern.worked, pattern.judged),
      ),
      share(pattern, "failure", batch.failures),
      share(pattern, "success", batch.successes),
    );
  return [
    el(
      "table.compact.patterns",
      el(
        "thead",
        el(
          "tr",
          el("th", "Pattern"),
          ["Uses", "Worked", "In failures", "In passes"].map((name) => el("th.figure", name)),
        ),
      ),
      el("tbody", patterns.map(row)),
    ),
    disclosure("What the patterns mean", "", () =>
      el(
        "ul.notes",
        patterns.map(({ pattern, meaning }) => el("li", el("b", capital(pattern)), ` ${meaning}`)),
      ),
    ),
  ];
}
