"""A relay in front of Redis that can withhold one answer, after Redis has acted."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port, self.target = self.server_address[1], ("127.0.0.1", target)
        self.marks = ()  # The next request that holds all of these gets no answer.
        self.withheld = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client, muted = self.server, self.request, False
        with suppress(OSError), socket.create_connection(relay.target) as redis:
            for end in (client, redis):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                sender = select.select([client, redis], [], [])[0][0]
                if not (data := sender.recv(1 << 20)):
                    return
                if sender is client:
                    marks = relay.marks
                    if marks and all(mark in data for mark in marks):
                        relay.marks, muted = (), True
                    redis.sendall(data)
                elif muted and not data.startswith(b"-"):
                    relay.withheld += 1
                else:
                    client.sendall(data)
