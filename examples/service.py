"""A JSON service on loopback around a generated module. It imports nothing of netc.

    netc compile examples/xor.net -o xor_model.py
    python examples/service.py xor_model.py 8000

POST /predict takes {"x": ...}. POST /learn takes {"x": ..., "y": ...} and makes one optimiser step.
"""

import copy
import importlib
import json
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

MOST_BYTES = 10_000_000


class Service(ThreadingHTTPServer):
    def __init__(self, model: Any, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.model = model
        self.learning = threading.Lock()

    def predict(self, x: Any) -> dict[str, Any]:
        return {"prediction": self.model.predict(x)}

    def learn(self, x: Any, y: Any = None) -> dict[str, Any]:
        # Training needs a model to itself, so a copy learns while the old one goes on answering.
        with self.learning:
            learner = copy.deepcopy(self.model)
            loss = learner.step(x, y)
            if not np.isfinite(loss):
                raise ValueError("the loss on these examples is not finite")
            self.model = learner
        return {"loss": loss}


class Handler(BaseHTTPRequestHandler):
    server: Service
    timeout = 30

    def do_POST(self) -> None:
        action = {"/predict": self.server.predict, "/learn": self.server.learn}.get(self.path)
        try:
            size = int(self.headers.get("Content-Length", 0))
            if not 0 <= size <= MOST_BYTES:
                raise ValueError(f"a request may hold up to {MOST_BYTES:,} bytes")
            body = self.rfile.read(size)
            if action is None:
                self.reply(HTTPStatus.NOT_FOUND, {"error": "use /predict or /learn"})
            else:
                self.reply(HTTPStatus.OK, action(**json.loads(body)))
        except (ValueError, TypeError, RecursionError) as error:
            self.reply(HTTPStatus.BAD_REQUEST, {"error": str(error)})

    def reply(self, status: HTTPStatus, answer: dict[str, Any]) -> None:
        body = json.dumps(answer, default=lambda array: array.tolist()).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    module, port = Path(sys.argv[1]), sys.argv[2]
    sys.path.insert(0, str(module.parent))
    models = importlib.import_module(module.stem).MODELS
    (network,) = [each for each in models.values() if each.kind == "network"]
    with Service(network(), int(port)) as service:
        print(f"listening on http://127.0.0.1:{service.server_port}", flush=True)
        service.serve_forever()
