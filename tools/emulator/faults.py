"""Injects faults that occur on AWS but never in the emulators.

A rule has a `fault` and an `operation`. It may be narrowed by `match` (text in the path or body), `chance` and `times`.

error        answers with `code`, `status` and `message`, without doing the work
lost_reply   does the work, and drops the connection
slow         answers `seconds` late
duplicate    sends a batch of messages twice, the copies `seconds` late
failed_entry skips the last entry of a batch, and lists it as failed in a 200 response
partial      launches one instance, however many were asked for
vcpu_quota   refuses a launch that would take its cluster over `vcpus`
listing_lag  hides instances from DescribeInstances for their first `seconds`. Meanwhile other calls do not know them or
             their tags either. With `role`, only such instances
broken_boot  leaves the instance without Python
"""

import json
import random
import threading
import time

from emulator.request import Reply


class Faults:
    def __init__(self):
        self._lock = threading.Lock()
        self.replace([])

    def replace(self, rules):
        self.rules = [rule | {"fired": 0} for rule in rules]
        self._random = random.Random(0)

    def draw(self, request, *kinds):
        """Returns the first rule of these kinds that fires for this request, or None."""
        with self._lock:
            for rule in self.rules:
                if rule["fault"] not in kinds or rule["operation"] not in (request.operation, "*"):
                    continue
                matches = rule.get("match", "").encode() in request.path.encode() + request.body
                if matches and rule["fired"] != rule.get("times") and self._random.random() < rule.get("chance", 1):
                    rule["fired"] += 1
                    return rule
        return None

    def apply(self, request, serve):
        rule = self.draw(request, "error", "lost_reply", "slow", "duplicate", "failed_entry") or {"fault": None}
        if rule["fault"] == "error":
            return request.error(rule.get("status", 400), rule["code"], rule.get("message", "injected"))
        if rule["fault"] == "failed_entry":
            *others, last = request.values["Entries"]
            result = json.loads(serve(request.changed(Entries=others)).body) if others else {"Successful": []}
            result["Failed"] = [
                *result.get("Failed", []),
                {"Id": last["Id"], "SenderFault": False, "Code": "InternalError"},
            ]
            return Reply(200, json.dumps(result).encode())
        if rule["fault"] == "duplicate":
            threading.Timer(rule.get("seconds", 0), serve, [request]).start()
        if rule["fault"] == "slow":
            time.sleep(rule["seconds"])
        reply = serve(request)
        return None if rule["fault"] == "lost_reply" else reply
