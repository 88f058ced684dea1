"""A scripted STS and CloudFormation on loopback that counts its calls, for the drift benchmark."""

import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

ACCOUNT = "111111111111"
PAGE = 100


def tag(name: str, content: object) -> str:
    return f"<{name}>{content}</{name}>"


def page(query: dict[str, str], name: str, items: list[str]) -> str:
    start = int(query.get("NextToken", 0))
    following = tag("NextToken", start + PAGE) if start + PAGE < len(items) else ""
    return tag(name, "".join(tag("member", it) for it in items[start : start + PAGE])) + following


def answer(query: dict[str, str], templates: dict[str, str]) -> str:
    state = tag("StackStatus", "CREATE_COMPLETE") + tag("CreationTime", "2026-01-01T00:00:00Z")
    match query["Action"]:
        case "GetCallerIdentity":
            return tag("Account", ACCOUNT)
        case "DescribeStacks":
            return page(query, "Stacks", [tag("StackId", it) + tag("StackName", it) + state for it in templates])
        case "GetTemplate":
            return tag("TemplateBody", escape(templates[query["StackName"]]))
        case "ListExports":
            return page(query, "Exports", [tag("Name", it) + tag("ExportingStackId", it) for it in templates])
        case _:
            return page(query, "Imports", list(templates)[:1])


def serve(templates: dict[str, str]) -> tuple[str, Counter[str]]:
    """Serves a stack, with one export, for each template. Returns the address, and the calls by action."""
    calls: Counter[str] = Counter()
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            query = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            action = query["Action"]
            with lock:
                calls[action] += 1
            body = tag(f"{action}Response", tag(f"{action}Result", answer(query, templates))).encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}", calls
