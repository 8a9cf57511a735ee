"""Keeps one comment on a pull request up to date. The job's result does not depend on it."""

import hashlib
import json
import os
import urllib.request
from itertools import count
from pathlib import Path
from typing import Any

PAGE = 100


def call(method: str, path: str, body: str | None = None) -> Any:
    request = urllib.request.Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}",
        data=None if body is None else json.dumps({"body": body}).encode(),
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['TOKEN']}")
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)


def earlier(comments: str, marker: str) -> int | None:
    """Anyone can copy the marker, so only a bot's comment counts."""
    for page in count(1):
        found = call("GET", f"{comments}?per_page={PAGE}&page={page}")
        for comment in found:
            if (comment["user"] or {}).get("type") == "Bot" and comment["body"].startswith(marker):
                return int(comment["id"])
        if len(found) < PAGE:
            break
    return None


def main() -> None:
    # Each config has a comment of its own.
    marker = f"<!-- understudy {hashlib.sha256(os.environ['CONFIG'].encode()).hexdigest()[:12]} -->"
    summary, problem = os.environ.get("SUMMARY"), os.environ.get("PROBLEM")
    if summary and not problem:
        text = Path(summary).read_text(encoding="utf-8")
    else:
        text = f"# No verdict\n\n{problem or 'The job ended before the gate ran.'}\n"
    body = f"{marker}\n{text}\nThis is about the commit {os.environ['COMMIT']}.\n"
    comments = f"{os.environ['PULL_REQUEST']}/comments"
    try:
        if (number := earlier(comments, marker)) is None:
            call("POST", comments, body)
        else:
            call("PATCH", f"comments/{number}", body)
    except OSError as error:
        print(
            f"::warning::The comment was not written ({error}), so any earlier one is out of date. "
            "The job needs `pull-requests: write`, which a fork never gets. Its summary has the verdict."
        )


if __name__ == "__main__":
    main()
