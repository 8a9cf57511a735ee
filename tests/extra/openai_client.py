"""Uses `understudy serve` through the official client. Arguments: the base URL and the key."""

import asyncio
import json
import sys

import openai
from openai.types.chat import ChatCompletion, ChatCompletionChunk

url, key = sys.argv[1:]
client = openai.OpenAI(base_url=url, api_key=key, max_retries=0)


def asking(text, **more):
    return {"model": "merge", "messages": [{"role": "user", "content": text}], **more}


def raises(kind, call):
    try:
        call()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


assert [model.id for model in client.models.list()] == ["merge"]
assert client.models.retrieve("merge").id == "merge"

raw = client.chat.completions.with_raw_response.create(**asking("héllo\nworld"))
reply = ChatCompletion.model_validate_json(raw.text)
assert reply.choices[0].message.content == "héllo\nworld"
assert reply.choices[0].finish_reason == "stop"
assert reply.merge["judge_confidence"] == 0.9
assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens

options = {"stream": True, "stream_options": {"include_usage": True}}
chunks = list(client.chat.completions.create(**asking("héllo\nworld", **options)))
for chunk in chunks:
    ChatCompletionChunk.model_validate(chunk.to_dict())
assert "".join(c.choices[0].delta.content or "" for c in chunks if c.choices) == "héllo\nworld"
assert chunks[-1].usage == reply.usage

with client.chat.completions.stream(**asking("tool")) as stream:
    streamed = stream.get_final_completion()
for completion in (streamed, client.chat.completions.create(**asking("tool"))):
    (call,) = completion.choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("water", {"litres": 2})

unknown = asking("hi", model="other")
error = raises(openai.NotFoundError, lambda: client.chat.completions.create(**unknown))
assert error.code == "model_not_found"
error = raises(openai.BadRequestError, lambda: client.chat.completions.create(**asking("hi", n=2)))
assert error.param == "n"
raises(openai.AuthenticationError, client.with_options(api_key="wrong").models.list)


async def crowd():
    async with openai.AsyncOpenAI(base_url=url, api_key=key, max_retries=0) as many:

        async def one(text):
            try:
                reply = await many.chat.completions.create(**asking(text))
            except openai.RateLimitError as error:
                return error.code
            assert reply.choices[0].message.content == text
            return "answered"

        return await asyncio.gather(*(one(f"slow {number}") for number in range(200)))


assert set(asyncio.run(crowd())) == {"answered", "queue_full"}
