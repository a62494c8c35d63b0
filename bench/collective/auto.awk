# Sums up the lines of part auto: for each link and size, the least, median and greatest
# speed-up of auto; then how many cells meet each aim, and the ones that do not.
{
  for (i = 7; i <= NF; i++) if (split($i, pair, "=") == 2) v[pair[1]] = pair[2] + 0
  cell = $2 " " v["bytes"] " " $6 " " $5 " " $4
  if ($3 != "auto") {
    if (!(cell in forced) || v["preloaded_ms"] < forced[cell]) forced[cell] = v["preloaded_ms"]
    next
  }
  cells[++count] = cell
  ms[cell] = v["preloaded_ms"]
  speedup[cell] = v["speedup"]
  total[cell] = v["total_speedup"]
  group = $2 " " v["bytes"]
  if (!size[group]++) groups[++group_count] = group
  for (i = size[group]; i > 1 && sorted[group, i - 1] > v["speedup"]; i--) sorted[group, i] = sorted[group, i - 1]
  sorted[group, i] = v["speedup"]
}

END {
  for (g = 1; g <= group_count; g++) {
    group = groups[g]
    n = size[group]
    printf "%s: %.2f, %.2f, %.2f\n", group, sorted[group, 1], (sorted[group, int((n + 1) / 2)] + sorted[group, int(n / 2) + 1]) / 2, sorted[group, n]
  }
  for (c = 1; c <= count; c++) {
    cell = cells[c]
    if (speedup[cell] >= 0.95 && total[cell] >= 0.9) keep_up++
    else printf "behind plain MPI: %s: %.2f, and %.2f by total time\n", cell, speedup[cell], total[cell]
    if (!(cell in forced)) continue
    compared++
    if (ms[cell] <= 1.1 * forced[cell]) near++
    else printf "behind a forced level: %s: %.2f times its time\n", cell, ms[cell] / forced[cell]
  }
  printf "%d of %d cells reach 0.95 of plain MPI, and 0.9 by total time\n", keep_up, count
  printf "%d of %d are within 10%% of the quicker forced level\n", near, compared
}
