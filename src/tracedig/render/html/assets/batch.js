function batchPage(batch) {
  const rows = batch.rows.map((row) => el("li", el("a", { href: href({ run: row.name }) }, row.name), " ", row.finding));
  return { title: "Runs", node: el("main", el("ul", rows)), show() {}, shortcuts: {} };
}
