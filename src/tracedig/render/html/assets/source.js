// Where the data comes from: blocks in this file, or the viewer's server.

function embeddedSource() {
  const block = (id) => JSON.parse(document.getElementById(id).textContent);
  const batch = block("batch");
  return {
    served: false,
    only: batch.rows.length === 1 ? batch.rows[0].name : null,
    experiments: async () => [],
    batch: async () => batch,
    patterns: async () => block("patterns"),
    async run(name) {
      const index = batch.rows.findIndex((row) => row.name === name);
      if (index < 0) throw new Error(`This report has no run named ${name}.`);
      return block(`run-${index}`);
    },
  };
}

function servedSource() {
  async function ask(path, parts = {}, options = {}) {
    const response = await fetch(`/api/${path}?${href(parts).slice(1)}`, options).catch(() => {
      throw new Error("The viewer does not answer. Start tracedig view again.");
    });
    const body = await response.json();
    if (!response.ok) throw new Error(body.error);
    return body;
  }
  const posting = (body) => ({
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  return {
    served: true,
    only: null,
    experiments: () => ask("experiments"),
    batch: () => ask("batch"),
    patterns: () => ask("patterns"),
    run: (name) => ask("run", { run: name }),
    saveLabel: (name, review) => ask("label", { run: name }, posting(review)),
  };
}

const source = document.getElementById("batch") ? embeddedSource() : servedSource();
