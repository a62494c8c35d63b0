"""Judges a report by what appbench measured in the same run: report.py REPORT, with appbench's line as input."""
import json
import sys

MOST_OFF = 0.1

deck, *pairs = sys.stdin.read().split()
measured = dict(pair.split("=") for pair in pairs)
with open(sys.argv[1], encoding="utf-8") as file:
    report = json.load(file)

plain = 1e6 * float(measured["plain_MB"])
counted = {"plain": plain, "sent": plain / float(measured["wire_ratio"])}
off = {name: report["network"][f"{name}_bytes"] / actual - 1 for name, actual in counted.items()}
good = all(abs(share) <= MOST_OFF for share in off.values())
print(
    f"{deck} ranks={report['ranks']}",
    *(f"{name}_MB={actual / 1e6:.1f} off={off[name]:+.1%}" for name, actual in counted.items()),
    f"saved_s={float(measured['plain_s']) - float(measured['preloaded_s']):.2f} estimated={report['time']['estimated_saved_seconds']:.2f}",
    "ok" if good else "MISSED",
)
sys.exit(not good)
