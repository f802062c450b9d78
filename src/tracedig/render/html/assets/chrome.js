// What every page has: the top bar, the theme, the clipboard and single-key shortcuts.

let toastTimer;

function toast(message) {
  const node = fill(document.getElementById("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(node), 2200);
}

async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  } catch {
    // Some browsers keep the clipboard from files and from pages on plain HTTP.
    const area = el("textarea", { readonly: true, "aria-label": what });
    const dialog = el(
      "dialog",
      { onclose: () => dialog.remove() },
      el("p", "The browser refused the clipboard. Copy from here:"),
      area,
      button("Close", () => dialog.close()),
    );
    area.value = text;
    document.body.append(dialog);
    dialog.showModal();
    area.select();
  }
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

function topBar(trail, markdown) {
  return el(
    "header.bar",
    el("nav", { "aria-label": "Where you are" }, el("span.brand", "tracedig"), trail),
    el(
      "div.actions",
      markdown && button("Copy as Markdown", () => copy(markdown, "Markdown")),
      button("◐", switchTheme, { "aria-label": "Switch between light and dark", title: "Light or dark" }),
    ),
  );
}

function warningBox(title, notes) {
  return (
    some(notes) &&
    el(
      "div.warnings",
      { role: "alert" },
      el("strong", title),
      el(
        "ul",
        notes.map((note) => el("li", capital(note))),
      ),
    )
  );
}

function runShortcut(event, shortcuts) {
  const typing = event.target.closest("input, select, textarea, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
}
