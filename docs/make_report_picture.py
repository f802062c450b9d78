"""Photographs the report on one of the demo's runs: `python -m docs.make_report_picture`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.pages.browsing import chromium

PICTURE = Path(__file__).parent / "images" / "report.png"

with tempfile.TemporaryDirectory() as folder, chromium() as browser:
    subprocess.run([sys.executable, "-m", "tracedig", "demo"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    page = browser.new_page(viewport={"width": 1360, "height": 936}, device_scale_factor=1.125)
    page.goto(Path(folder, "tracedig-demo", "report.html").as_uri() + "#run=invoice-rounding")
    page.wait_for_selector(".turn.root")
    # Start the transcript at a whole turn.
    page.evaluate("""() => {
      const before = document.querySelector(".turn.root").previousSibling;
      before.parentNode.scrollTop = before.offsetTop;
    }""")
    page.screenshot(path=PICTURE)
