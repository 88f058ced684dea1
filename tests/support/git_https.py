"""Serves the current directory's repositories over HTTPS to whoever has the password. Arguments: PORT PASSWORD"""

import base64
import os
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Git(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1]).decode()
        head, content = b'WWW-Authenticate: Basic realm="git"', b""
        is_known = login.partition(":")[2] == sys.argv[2]
        if is_known:
            path, _, query = self.path.partition("?")
            env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": os.getcwd(), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
            env |= {"QUERY_STRING": query, "REQUEST_METHOD": self.command, "CONTENT_TYPE": self.headers.get("Content-Type", "")}
            reply = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
            head, _, content = reply.partition(b"\r\n\r\n")
        self.wfile.write(b"HTTP/1.1 %d -\r\n%s\r\nContent-Length: %d\r\n\r\n%s" % (200 if is_known else 401, head, len(content), content))

    do_POST = do_GET


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Git)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("tls.crt", "tls.key")
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
