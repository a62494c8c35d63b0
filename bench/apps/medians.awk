# Sums up appbench's lines for one deck and link: the median of each figure, and the last answers.
function median(key,    i, j, sorted) {
  for (i = 1; i <= NR; i++) {
    for (j = i; j > 1 && sorted[j - 1] > value[key, i] + 0; j--) sorted[j] = sorted[j - 1]
    sorted[j] = value[key, i] + 0
  }
  return (sorted[int((NR + 1) / 2)] + sorted[int(NR / 2) + 1]) / 2
}

{
  deck = $1
  for (i = 2; i <= NF; i++) if (split($i, pair, "=") == 2) value[pair[1], NR] = pair[2]
}

END {
  if (!NR) exit 1
  plain = median("plain_s")
  printf "%s link=%s plain_s=%.2f speedup=%.2f tuned_speedup=%.2f wire_ratio=%.2f tuned_ratio=%.2f", deck, link,
    plain, plain / median("preloaded_s"), plain / median("tuned_s"), median("wire_ratio"), median("tuned_ratio")
  printf " plain_answer=%s answer=%s tuned_answer=%s\n", value["plain_answer", NR], value["answer", NR], value["tuned_answer", NR]
}
