"""How fast the HTML report opens, scrolls and searches in headless Chromium, on invented runs that do not fold.

python -m benchmarks.pages
"""

import json
import random
import statistics
import tempfile
from pathlib import Path

from benchmarks.measuring import TRACEDIG, measure
from tests.pages.browsing import chromium

# Runs, turns in each, and characters in the first output.
# The batches come first: a child's peak memory starts from this process's, which a large run would raise.
CASES = ((200, 100, 0), (1_000, 100, 0), (1, 700, 0), (1, 10_000, 0), (1, 20, 20_000_000))
TRIES = 3

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
OPENED = f"window.opened = new Promise((done) => (onload = done)).then(() => {PAINTED}).then(() => performance.now())"
SCROLL = """async () => {
  const pane = document.querySelector("div.turns"), frames = [];
  pane.scrollTop = 0;
  for (let last = await new Promise(requestAnimationFrame); frames.length < 300; ) {
    pane.scrollTop += 120;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}"""
ENTER = f"""async ([label, text]) => {{
  const input = document.querySelector(`input[aria-label="${{label}}"]`), started = performance.now();
  input.value = text;
  input.dispatchEvent(new KeyboardEvent("keydown", {{ key: "Enter" }}));
  await {PAINTED};
  return performance.now() - started;
}}"""


def invented_run(seed, turns, first_output):
    rng = random.Random(seed)
    vocabulary = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(500)]

    def lines(count):
        return "\n".join(" ".join(rng.choices(vocabulary, k=9)) for _ in range(count))

    messages = [{"role": "user", "content": "Find why the totals are wrong."}]
    for step in range(turns // 2 - 1):
        arguments = json.dumps({"command": "grep -rn " + "_".join(rng.sample(vocabulary, 2))})
        call = {"id": f"c{step}", "type": "function", "function": {"name": "bash", "arguments": arguments}}
        output = lines(first_output // 63 if first_output and not step else 30)
        messages.append({"role": "assistant", "content": lines(2), "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
    return {"messages": [*messages, {"role": "assistant", "content": "I give up."}], "reward": 0}


def write_case(folder, runs, turns, first_output):
    (folder / "runs").mkdir()
    for seed in range(runs):
        (folder / "runs" / f"{seed}.json").write_text(json.dumps(invented_run(seed, turns, first_output)))
    command = (TRACEDIG, "diagnose", folder / "runs", "--json", "--store", folder / "store")
    measure(*command)
    return measure(*command, "--html", folder / "report.html")


def opened(browser, report):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(OPENED)
    page.goto(report.as_uri())
    return page, page.evaluate("window.opened")


def main(browser):
    for runs, turns, first_output in CASES:
        with tempfile.TemporaryDirectory() as folder:
            writing, report = write_case(Path(folder), runs, turns, first_output), Path(folder, "report.html")
            pages, openings = zip(*(opened(browser, report) for _ in range(TRIES)), strict=True)
            for page in pages[:-1]:
                page.close()
            figures = [
                f"{report.stat().st_size / 1e6:.1f} MB",
                f"written in {writing.cpu:.1f} s CPU",
                f"opens in {statistics.median(openings):.0f} ms",
            ]
            if runs > 1:
                figures.append(f"peak memory of writing {writing.peak_mb:.0f} MB")
            else:
                frames = sorted(pages[-1].evaluate(SCROLL))
                figures += [
                    f"frames: median {frames[150]:.0f} ms, 99th percentile {frames[297]:.0f} ms",
                    f"jump {pages[-1].evaluate(ENTER, ['Go to turn', turns // 2]):.0f} ms",
                    f"search {pages[-1].evaluate(ENTER, ['Search the transcript', 'give up']):.0f} ms",
                ]
            pages[-1].close()
            print(f"{runs:,} x {turns:,} turns: {'; '.join(figures)}", flush=True)


if __name__ == "__main__":
    with chromium() as started:
        main(started)
