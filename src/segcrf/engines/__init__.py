"""Running a trained network without torch."""

import os

# Unless told before it is imported, ONNX Runtime stores an identifier for the machine and reports usage to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
