"""Run every benchmark: `python -m tests.bench`. Options are the planner's."""

import subprocess
import sys

failed = [
    subprocess.run([sys.executable, "-m", f"tests.bench.{name}", *words], check=False).returncode
    for name, words in (("planner", sys.argv[1:]), ("health", []), ("boot_server", []))
]
sys.exit(int(any(failed)))
