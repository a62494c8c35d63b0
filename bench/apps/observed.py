"""Judges mode observe on one deck: observed.py REPORT TRUE_RATIO, with appbench's line as input."""
import json
import sys

deck, *pairs = sys.stdin.read().split()
slowdown = 1 / float(dict(pair.split("=") for pair in pairs)["speedup"]) - 1
with open(sys.argv[1]) as report:
    forecast = json.load(report)["forecast"]
predicted, true = forecast["plain_bytes"] / forecast["bounds"][0]["sent_bytes"], float(sys.argv[2])
miss = predicted / true - 1
good = abs(miss) <= 0.15 and slowdown < 0.05
print(f"{deck} predicted={predicted:.2f} true={true:.2f} miss={miss:+.1%} slowdown={slowdown:+.1%}", "ok" if good else "MISSED")
sys.exit(not good)
