"""A company's HTTP proxy that asks for a password, and takes every host to be this machine."""

import select
import socket
import threading
from base64 import b64encode
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

PASSWORD = "CANARY-proxy"
LOGIN = b"Basic " + b64encode(f"staff:{PASSWORD}".encode())


class Relay(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        method, target, _ = head.decode().split(" ", 2)
        if LOGIN not in head:
            self.wfile.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            return
        self.server.asked.append(f"{method} {target}")
        port = urlsplit(f"//{target}" if method == "CONNECT" else target).port
        with socket.create_connection(("127.0.0.1", port)) as far:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                origin = target[: target.index("/", len("http://"))].encode()
                far.sendall(head.replace(origin, b"", 1) + b"Connection: close\r\n\r\n")
            other = {self.connection: far, far: self.connection}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class CompanyProxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, env, cleanup):
        """Makes itself the only proxy in `env`."""
        super().__init__(("127.0.0.1", 0), Relay)
        self.asked = []
        self.url = f"http://staff:{PASSWORD}@127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        cleanup.callback(self.server_close)
        cleanup.callback(self.shutdown)
        for name in [name for name in env if "proxy" in name.lower()]:
            del env[name]
        env |= {"HTTPS_PROXY": self.url, "http_proxy": self.url}
