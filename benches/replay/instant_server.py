"""An OpenAI-compatible server on loopback that answers at once. Prints its port, then serves."""

import asyncio
import json
import re
from typing import cast

LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def http(status: str, body: object) -> bytes:
    text = json.dumps(body)
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
    return f"{head}\r\n\r\n{text}".encode()


MESSAGE = {"role": "assistant", "content": '{"decision": "allow"}'}
COMPLETION = {
    "id": "chatcmpl-0",
    "object": "chat.completion",
    "created": 0,
    "model": "instant",
    "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 900, "completion_tokens": 6, "total_tokens": 906},
}
ANSWER = http("200 OK", COMPLETION)
NOT_FOUND = http("404 Not Found", {"error": {"message": "File Not Found"}})


class Connection(asyncio.Protocol):
    posts = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.unread = b""

    def data_received(self, data: bytes) -> None:
        self.unread += data
        while (head_end := self.unread.find(b"\r\n\r\n")) >= 0:
            length = LENGTH.search(self.unread, 0, head_end)
            end = head_end + 4 + (int(length[1]) if length else 0)
            if len(self.unread) < end:
                return
            self.transport.write(self.reply())
            self.unread = self.unread[end:]

    def reply(self) -> bytes:
        if self.unread.startswith(b"POST"):
            Connection.posts += 1
            return ANSWER
        if self.unread.startswith(b"GET /posts"):
            return http("200 OK", Connection.posts)
        return NOT_FOUND


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
