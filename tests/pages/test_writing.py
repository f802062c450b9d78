from pathlib import Path

import pytest

from tracedig.files import replacing


def test_a_failed_write_keeps_the_earlier_file(tracedig, examples):
    target = Path("out/report.html")
    assert tracedig("diagnose", examples, "--html", target).exit_code == 0
    written = target.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(target) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (list(target.parent.iterdir()), target.read_bytes()) == ([target], written)
    refused = tracedig("diagnose", examples, "--html", target / "below.html")
    assert refused.exit_code == 2
    assert "below.html: cannot be written" in refused.stderr
