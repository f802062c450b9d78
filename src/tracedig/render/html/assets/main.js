// Shows the page that the URL names. A page is {key, title, node, show, shortcuts} and may have a `leave`.

let shownPage = null;
let latestVisit = 0;

async function openPage(name) {
  try {
    return name ? runPage(name, await source.run(name)) : batchPage(await source.batch(), await source.experiments());
  } catch (error) {
    const back = el("a", { href: "#" }, "Back to the start");
    const node = el("div", topBar(), el("main.problem", el("h1", "Nothing to show"), el("p", error.message), back));
    return { title: "Nothing to show", node, show() {}, shortcuts: {} };
  }
}

async function visit(event) {
  // After Back or Forward, the browser's own scroll position is the right one.
  const returning = event?.type === "hashchange" && history.state === "visited";
  history.replaceState("visited", "");
  const route = currentRoute();
  const name = route.run ?? source.only;
  const key = JSON.stringify([route.experiment, name]);
  const thisVisit = ++latestVisit;
  if (shownPage?.key !== key) {
    document.body.classList.add("loading");
    shownPage?.leave?.();
    const page = await openPage(name);
    if (thisVisit !== latestVisit) return;
    shownPage = { ...page, key };
    document.title = printable(`${page.title} · tracedig`);
    fill(document.getElementById("page"), page.node);
    scrollTo(0, 0);
  }
  document.body.classList.remove("loading");
  shownPage.show(route, { returning });
}

addEventListener("hashchange", visit);
addEventListener("keydown", (event) => shownPage && runShortcut(event, shownPage.shortcuts));
// A link to where we already are changes no fragment, yet should bring its turn back into view.
addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && visit(event));
visit();
