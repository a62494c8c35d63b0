"""Compares a report with what appbench measured in the same run, whose line comes on the standard input."""
import json
import sys

deck, *pairs = sys.stdin.read().split()
measured = dict(pair.split("=") for pair in pairs)
with open(sys.argv[1], encoding="utf-8") as file:
    report = json.load(file)


def compared(name, reported, actual, unit):
    off = f"{100 * (reported / actual - 1):+.1f}%" if actual else "-"
    return f"{name}={reported / unit:.2f} measured={actual / unit:.2f} off={off}"


print(
    deck,
    compared("plain_MB", report["network"]["plain_bytes"], float(measured["plain_bytes"]), 1e6),
    compared("sent_MB", report["network"]["sent_bytes"], float(measured["preloaded_bytes"]), 1e6),
    compared("saved_s", report["time"]["estimated_saved_seconds"], float(measured["plain_s"]) - float(measured["preloaded_s"]), 1),
)
