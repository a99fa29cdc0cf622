"""One bucket in memory."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        mock, uri = self.server, f"s3:/{self.path}"
        mock.methods.append(self.command)
        status, body, headers = 200, b"", {}
        upload = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if message := mock.refusals.get(self.command):
            error = f"<Error><Code>AccessDenied</Code><Message>{message}</Message></Error>"
            status, body = 403, error.encode()
        elif self.command == "PUT":
            mock.write(uri, mock.distort(upload))
        else:
            body = mock.read(uri)
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            headers = {"Content-Range": f"bytes {first}-{min(last, len(body) - 1)}/{len(body)}"}
            status, body = 206, body[first : last + 1]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = answer

    def log_message(self, *_):
        pass


class MockS3(ThreadingHTTPServer):
    """Also a lake. `refusals` has a message for each method that is to fail."""

    location, ca_file, tls = "s3://bucket", None, None
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.server, self.endpoint = self, f"http://127.0.0.1:{self.server_port}"
        self.objects, self.methods, self.refusals, self.distort = {}, [], {}, bytes
        self.read, self.write, self.files = (
            self.objects.get,
            self.objects.__setitem__,
            self.objects.keys,
        )
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, address):
        with contextlib.suppress(OSError):
            stream = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            with stream:
                super().finish_request(stream, address)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
