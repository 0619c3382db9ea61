"""A SOCKS5 proxy on loopback, which leads to one server whatever host is asked for."""

import contextlib
import select
import socket
import socketserver
import threading


class SocksProxy(socketserver.ThreadingTCPServer):
    """Without a `target`, it answers as a web server would."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.hosts = target, []
        #: An address that only this proxy leads to. Its port is new, as clients are kept by address.
        self.address = f"http://provider.invalid:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __str__(self):
        return "{}:{}".format(*self.server_address)

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        client.recv(256)  # the ways to log in
        if self.server.target is None:
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            return
        client.sendall(b"\x05\x00")
        self.server.hosts.append(client.recv(512)[5:-2].decode())
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.target) as server, contextlib.suppress(ConnectionError):
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(65_536)):
                    return
                (server if source is client else client).sendall(data)
