"""Puts TLS and a proxy in front of the HTTP server on the loopback port that is its argument.

Prints three ports: the proxy's, one that serves only by way of the proxy, and one that the proxy will not connect to.
"""

import asyncio
import base64
import ssl
import sys

LOGIN = base64.b64encode(b"fleet:p@ss")


async def copy(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    except OSError:
        pass
    writer.close()


async def relay(reader, writer, port):
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


async def listen(handler, **options):
    server = await asyncio.start_server(handler, "127.0.0.1", 0, **options)
    return server.sockets[0].getsockname()[1]


async def main():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("tls.crt", "tls.key")
    open_port = await listen(lambda reader, writer: relay(reader, writer, int(sys.argv[1])), ssl=tls)
    closed_port = await listen(lambda _, writer: writer.close())

    async def proxy(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if head.startswith(b"CONNECT 127.0.0.1:%d " % closed_port) and LOGIN in head:
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await relay(reader, writer, open_port)
        else:
            writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
            writer.close()

    print(await listen(proxy), closed_port, open_port, sep="\n", flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
