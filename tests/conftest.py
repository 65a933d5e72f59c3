import os
from pathlib import Path

# Set before netc is imported, and inherited by the processes that tests start.
os.environ.setdefault("NETC_CACHE", str(Path(__file__).parent.parent / "build" / "test-cache"))
