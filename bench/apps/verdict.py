"""Judges a verdict by what a quicker link does: verdict.py DECK SLOW_REPORT QUICK_REPORT."""
import json
import sys

# Of four causes, the one that limits a job has at least a quarter of its time, and any other has at most half.
LEAST_IF_LIMITING, MOST_OTHERWISE = 0.25, 0.5

with open(sys.argv[2], encoding="utf-8") as slow_file, open(sys.argv[3], encoding="utf-8") as quick_file:
    slow, quick = json.load(slow_file), json.load(quick_file)
run, verdict = slow["time"]["run_seconds"], slow["verdict"]
gain = 1 - quick["time"]["run_seconds"] / run
good = gain >= LEAST_IF_LIMITING if verdict["limited_by"] == "bandwidth" else gain <= MOST_OTHERWISE
print(
    f"{sys.argv[1]} limited_by={verdict['limited_by']} bandwidth={verdict['bandwidth_seconds'] / run:.0%} quicker_link_saves={gain:.0%}",
    f"then_limited_by={quick['verdict']['limited_by']}",
    "ok" if good else "MISSED",
)
sys.exit(not good)
