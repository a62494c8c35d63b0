"""Prints the share of a report's bytes, small and local calls aside, that were compressed, and the codec's ratio on them."""
import json
import sys

deck, path = sys.argv[1:]
with open(path, encoding="utf-8") as file:
    report = json.load(file)
entries = report["total"], report["point_to_point"]


def compressed(key):
    return sum(entry["compressed"][key] for entry in entries)


# A message that did not shrink has been through the codec.
tried = sum(entry["not_compressed"].get("did_not_pay", {}).get("bytes", 0) for entry in entries)
missed = sum(
    amount["bytes"]
    for entry in entries
    for reason, amount in entry["not_compressed"].items()
    if reason not in ("too_small", "one_host", "did_not_pay")
)
reached = compressed("bytes") + tried
ratio = (compressed("raw_bytes") + tried) / (compressed("wire_bytes") + tried)
print(f"{deck} reach={100 * reached / (reached + missed):.1f}% codec_ratio={ratio:.2f}")
