// In the viewer, a reader confirms or corrects the diagnosis, and the server keeps that as a label.

function reviewPanel(run, transcript) {
  const { report, review } = run;
  const status = el("p.review-status", { role: "status" }, describeLabel(run, review.label));
  const save = async (answer) => {
    try {
      review.label = await source.saveLabel(run.name, answer);
      fill(status, describeLabel(run, review.label));
      fill(holder);
    } catch (error) {
      fill(status, el("span.failed", `Not saved: ${error.message}`));
    }
  };
  const confirm = () =>
    save(
      report.verdict === "no_failure"
        ? { outcome: "success" }
        : {
            outcome: "failure",
            turn: report.first_failure_turn,
            thread: report.first_failure_thread,
            failure_type: report.failure_type,
            responsible: report.responsible,
          },
    );
  const holder = el("div.review-form");
  const correct = () =>
    fill(
      holder,
      correctionForm(run, transcript, save, () => fill(holder)),
    )
      .querySelector("input")
      .focus();
  return el(
    "section.review",
    { "aria-label": "Your label" },
    status,
    el(
      "div.actions",
      (report.first_failure_turn || report.verdict === "no_failure") && button("Confirm", confirm),
      button("Correct it…", correct),
    ),
    holder,
  );
}

function describeLabel(run, label) {
  if (!label) return "Is this diagnosis right?";
  const agrees =
    label.outcome === "success" ? run.report.verdict === "no_failure" : label.root_cause === run.report.root_cause;
  const lead = el("b", agrees ? "Confirmed: " : "Corrected: ");
  if (label.outcome === "success") return [lead, "the run did not fail."];
  const root = label.first_failure_turn && [
    " at ",
    turnLink(run, label.first_failure_turn, label.first_failure_thread),
  ];
  return [
    lead,
    words(label.failure_type) || "failure",
    root,
    label.responsible && `; responsible: ${label.responsible}`,
    ".",
  ];
}

function correctionForm(run, transcript, save, cancel) {
  const { label, failure_types: types, parties } = run.review;
  const start = label?.outcome === "failure" ? label : run.report;
  const names = [...run.threads.keys()];
  const turn = el("input.turn-box", {
    type: "number",
    min: 1,
    required: true,
    value: start.first_failure_turn ?? transcript.turn,
  });
  const thread = choice(
    "Root thread",
    names.map((name, index) => [index, name ?? "Main thread"]),
    Math.max(names.indexOf(start.first_failure_thread), 0),
  );
  const type = choice(
    "Failure type",
    types.map((name) => [name, words(name)]),
    start.failure_type ?? "unexplained",
  );
  const party = choice(
    "Responsible",
    parties.map((name) => [name, name]),
    start.responsible ?? "agent",
  );
  const onsubmit = (event) => {
    event.preventDefault();
    save({
      outcome: "failure",
      turn: Number(turn.value),
      thread: names[thread.value],
      failure_type: type.value,
      responsible: party.value,
    });
  };
  return el(
    "form",
    { onsubmit },
    el("label", "Root turn", turn),
    names.length > 1 && el("label", "Thread", thread),
    el("label", "Failure type", type),
    el("label", "Responsible", party),
    el(
      "div.actions",
      el("button.primary", "Save"),
      button("It did not fail", () => save({ outcome: "success" })),
      button("Cancel", cancel),
    ),
  );
}
