"""Judges mode observe on one deck: observed.py REPORT TRUE_RATIO RATIO_IN_MODE_ALWAYS, with appbench's line as input."""
import json
import sys

MOST_MISS, MOST_SLOWDOWN = 0.2, 0.05

deck, *pairs = sys.stdin.read().split()
slowdown = 1 / float(dict(pair.split("=") for pair in pairs)["speedup"]) - 1
with open(sys.argv[1], encoding="utf-8") as file:
    forecast = json.load(file)["forecast"]
predicted, true = forecast["plain_bytes"] / max(forecast["bounds"][0]["sent_bytes"], 1), float(sys.argv[2])
miss, blind = predicted / true - 1, bool(forecast["cannot_see"])
good = (abs(miss) <= MOST_MISS or blind) and slowdown < MOST_SLOWDOWN
print(
    f"{deck} predicted={predicted:.2f} true={true:.2f} miss={miss:+.1%} always={sys.argv[3]}",
    f"says_it_cannot_see={blind} slowdown={slowdown:+.1%}",
    "ok" if good else "MISSED",
)
sys.exit(not good)
