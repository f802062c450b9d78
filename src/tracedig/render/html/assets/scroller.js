// Scrolls through any number of rows of unknown height, with only those near the view in the document.

const ROWS_AT_ONCE = 20;
const MOST_ROWS = 100;
const MARGIN_PIXELS = 1500;

function scroller(pane, draw, onMove) {
  let rows = [];
  let first = 0;
  const end = () => first + pane.children.length;
  const topRow = () => [...pane.children].find((node) => node.offsetTop + node.offsetHeight > pane.scrollTop + 24);

  function extend() {
    const anchor = topRow();
    if (!anchor) return;
    const offset = anchor.offsetTop - pane.scrollTop;
    if (first > 0 && pane.scrollTop < MARGIN_PIXELS) {
      const from = Math.max(first - ROWS_AT_ONCE, 0);
      pane.prepend(...rows.slice(from, first).map(draw));
      first = from;
      while (pane.children.length > MOST_ROWS) pane.lastChild.remove();
    } else if (end() < rows.length && pane.scrollHeight - pane.scrollTop - pane.clientHeight < MARGIN_PIXELS) {
      pane.append(...rows.slice(end(), end() + ROWS_AT_ONCE).map(draw));
      for (; pane.children.length > MOST_ROWS && pane.firstChild !== anchor; first++) pane.firstChild.remove();
    }
    // Setting it needlessly would cut a smooth scroll short.
    if (Math.abs(anchor.offsetTop - offset - pane.scrollTop) >= 1) pane.scrollTop = anchor.offsetTop - offset;
  }

  pane.addEventListener("scroll", () => {
    extend();
    const top = topRow();
    if (top) onMove(rows[first + [...pane.children].indexOf(top)]);
  });

  return {
    /** Draws the rows around `index`, puts that one `offset` pixels from the top, and returns it. */
    show(newRows, index, offset) {
      rows = newRows;
      first = Math.max(index - ROWS_AT_ONCE, 0);
      fill(pane, rows.slice(first, index + 2 * ROWS_AT_ONCE).map(draw));
      const node = pane.children[index - first];
      if (node) pane.scrollTop = node.offsetTop - offset;
      return node;
    },
  };
}
