"""Requests to a server, through OpenAI's client and by hand."""

import http.client
import json
import socket

from helpers.audio import SAMPLE

KEY = "s3cret"


def transcribe(server, file=SAMPLE, key=KEY, **fields):
    return server.client(key).audio.transcriptions.create(
        file=file, **{"model": "whisper-1"} | fields
    )


def ask(server, method="GET", path="/v1/models", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path, body, {"Authorization": f"Bearer {KEY}", **named})
    response = connection.getresponse()
    response.body = response.read()
    return response


def multipart(data):
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
    return head + data + b"\r\n--edge--\r\n"


def begin_upload(server, data, share=1.0):
    """A connection that has sent this share of a request, and the rest of that request."""
    body = multipart(data)
    head = (
        f"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
        f"\r\nAuthorization: Bearer {KEY}\r\n"
        "Content-Type: multipart/form-data; boundary=edge\r\n\r\n"
    )
    connection, sent = socket.create_connection(("127.0.0.1", server.port)), int(len(body) * share)
    connection.sendall(head.encode() + body[:sent])
    return connection, body[sent:]


def finish_upload(connection, rest):
    with connection:
        connection.sendall(rest)
        (response := http.client.HTTPResponse(connection)).begin()
        return json.load(response)
