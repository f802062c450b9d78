// What is on screen is named by the URL's fragment, so every view is a link and Back works.

function currentRoute() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** A fragment within the current experiment. */
function href(parts) {
  const entries = Object.entries({ experiment: currentRoute().experiment, ...parts });
  return `#${new URLSearchParams(entries.filter(([, value]) => value != null && value !== ""))}`;
}

/** Records a change that is already on screen. */
function rememberRoute(parts) {
  history.replaceState(history.state, "", href(parts));
}
