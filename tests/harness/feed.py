"""The change feed, and a server for webhooks."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .api import ok


def read(api, **params):
    return ok(api.get(api.own("events"), **params))


def read_all(api, after=0, **params):
    events = []
    while (page := read(api, after=after, **params))["next"] != after:
        events, after = events + page["events"], page["next"]
    return events


def summary(events):
    return [(event["type"], *event["namespace"], event["name"]) for event in events]


class Receiver:
    """Keeps the headers and the body of what it accepts. It answers once `awake` is set."""

    def __init__(self):
        self.accepted, self.tries, self.status = [], 0, 204
        self.awake = threading.Event()
        self.awake.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = receiver.status
                receiver.tries += 1
                receiver.awake.wait(60)
                if status < 300:
                    receiver.accepted.append((dict(self.headers), body))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/hook?key=secret-in-the-url"
        threading.Thread(target=self.server.serve_forever, args=[0.02]).start()

    def ids(self):
        return [int(headers["webhook-id"].rsplit("-", 1)[1]) for headers, _ in self.accepted]

    def close(self):
        self.awake.set()
        self.server.shutdown()
        self.server.server_close()
