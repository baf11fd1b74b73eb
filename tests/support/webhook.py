"""An HTTP server on the loopback that takes webhooks."""

import http.server
import json
import threading

from support.daemon import wait_for


class Webhook(http.server.ThreadingHTTPServer):
    """Answers with `status`, or never if that is None. `taken` has the bodies answered with 200."""

    def __init__(self, status=200):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.paths, self.taken = status, [], []
        self.is_closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.is_closing.set()
        self.shutdown()
        self.server_close()

    def wait_for(self, count):
        wait_for(lambda: len(self.taken) >= count, f"{count} alerts")
        return self.taken


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status
        self.server.paths.append(self.path)
        if status is None:
            self.server.is_closing.wait()
            return
        if status == 200 and self.headers["Content-Type"] == "application/json":
            self.server.taken.append(body)
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(b"thanks")

    def log_message(self, *_):
        pass
