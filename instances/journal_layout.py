"""The names in a journal's folder, which the dispatcher writes and a replay reads."""

import re

VERSION = 1
RECORD, INSTANCE, PLAN = "epoch.json.gz", "instance.json.gz", "plan.json.gz"
ENTRY_NAME = re.compile(r"\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{6}")
