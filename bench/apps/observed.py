"""Judges mode observe on one deck: observed.py REPORT TRUE_RATIO, with appbench's rounds as input."""
import json
import statistics
import sys

rounds = [line.split() for line in sys.stdin]
figures = [dict(word.split("=") for word in words[1:]) for words in rounds]
slowdown = statistics.median(float(f["preloaded_s"]) / float(f["plain_s"]) for f in figures) - 1
with open(sys.argv[1]) as report:
    forecast = json.load(report)["forecast"]
predicted, true = forecast["plain_bytes"] / forecast["bounds"][0]["sent_bytes"], float(sys.argv[2])
miss = predicted / true - 1
good = abs(miss) <= 0.15 and slowdown < 0.05
print(f"{rounds[0][0]} predicted={predicted:.2f} true={true:.2f} miss={miss:+.1%} slowdown={slowdown:+.1%}", "ok" if good else "MISSED")
sys.exit(not good)
