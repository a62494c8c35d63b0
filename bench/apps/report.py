"""Compares a report with what appbench measured in the same run, whose line comes on the standard input."""
import json
import sys

deck, *pairs = sys.stdin.read().split()
measured = dict(pair.split("=") for pair in pairs)
with open(sys.argv[1], encoding="utf-8") as file:
    report = json.load(file)


def compared(name: str, reported: float, actual: float, unit: float) -> str:
    off = f"{100 * (reported / actual - 1):+.1f}%" if actual else "-"
    return f"{name}={reported / unit:.2f} measured={actual / unit:.2f} off={off}"


plain_bytes = 1e6 * float(measured["plain_MB"])
print(
    deck,
    compared("plain_MB", report["network"]["plain_bytes"], plain_bytes, 1e6),
    compared("sent_MB", report["network"]["sent_bytes"], plain_bytes / float(measured["wire_ratio"]), 1e6),
    compared("saved_s", report["time"]["estimated_saved_seconds"], float(measured["plain_s"]) - float(measured["preloaded_s"]), 1),
)
