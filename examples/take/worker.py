#!/usr/bin/env python3
"""A Gantry worker that counts the words on each page of a text. Pages end in form feeds.

    gantry run -c gantry.yaml &
    python3 worker.py &
    printf 'one page\\fand then another\\f' | gantry send bulk --wait

It needs only the standard library. GANTRY_SERVER and GANTRY_TOKEN name the engine.
"""

import base64
import http.client
import json
import os
import sys
import threading
import time
import urllib.error
import urllib.request

SERVER = os.environ.get("GANTRY_SERVER", "http://127.0.0.1:7420")
TOKEN = os.environ.get("GANTRY_TOKEN", "")
SECONDS_PER_PAGE = float(os.environ.get("SECONDS_PER_PAGE", "0"))


def parse(page):
    """The work. Put your own here."""
    time.sleep(SECONDS_PER_PAGE)
    return f"{len(page.split())} words\n"


class LeaseOver(Exception):
    """The job is no longer ours."""


def post(path, body=b""):
    """Calls the engine until it answers. Calls about a lease are safe to repeat."""
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    while True:
        try:
            with urllib.request.urlopen(urllib.request.Request(SERVER + path, body, headers), timeout=60) as answer:
                return json.loads(answer.read() or "null")
        except urllib.error.HTTPError as refusal:
            if refusal.code == 410:
                raise LeaseOver from refusal
            if refusal.code < 500 and refusal.code != 429:
                sys.exit(f"{path}: {refusal.read().decode()}")
        except (OSError, http.client.HTTPException) as trouble:
            print(f"waiting for the engine: {trouble}", file=sys.stderr)
        time.sleep(1)


def keep_alive(path, seconds, finished):
    """Extends the lease, so that a page may take longer than it lasts."""
    try:
        while not finished.wait(seconds / 3):
            post(path + "/extend")
    except LeaseOver:
        pass


def work(path, job):
    try:
        text = job["body"] if "body" in job else base64.b64decode(job["body_base64"]).decode()
    except UnicodeDecodeError as error:
        return post(path + "/fail?outcome=fail", f"the text is not UTF-8: {error}".encode())
    pages = text.removesuffix("\f").split("\f")
    for done in range(job.get("checkpoint", 0) + 1, len(pages) + 1):
        try:
            output = parse(pages[done - 1])
        except Exception as error:  # It spends an attempt, and the retry goes on at this page.
            return post(path + "/fail", repr(error).encode())
        saved = {"checkpoint": done, "output": output, "progress": {"done": done, "total": len(pages)}}
        if post(path + "/extend", json.dumps(saved).encode())["yield"] and done < len(pages):
            return post(path + "/fail?outcome=yield")
    return post(path + "/done")


def main():
    while True:
        for lease in post("/v1/leases?wait=30s")["leases"]:
            path, finished = "/v1/leases/" + lease["id"], threading.Event()
            threading.Thread(target=keep_alive, args=(path, lease["seconds"], finished), daemon=True).start()
            try:
                work(path, lease["job"])
            except LeaseOver:
                print(f"the lease on job {lease['job']['id']} is over; unless it was done, it will run again", file=sys.stderr)
            finally:
                finished.set()


if __name__ == "__main__":
    main()
