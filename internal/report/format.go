package report

import (
	"fmt"
	"strconv"
	"strings"
)

// printable keeps a name from acting on the terminal, or from passing for a line of ours.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// fraction is a part's share of a whole, from 0 to 1.
func fraction(part, all float64) float64 {
	if all <= 0 {
		return 0
	}
	return min(part/all, 1)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func seconds(s float64) string { return fmt.Sprintf("%.3f", s) }

func whole(n int64) string { return strconv.FormatInt(n, 10) }

func bytesOrDash(n int64) string {
	if n == 0 {
		return "-"
	}
	return FormatBytes(n)
}

// FormatBytes writes a size for people, as "512 B" or "4.0 MiB".
func FormatBytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}

func formatRate(bitsPerSecond float64) string {
	if bitsPerSecond < 1e9 {
		return fmt.Sprintf("%.3g Mbit/s", bitsPerSecond/1e6)
	}
	return fmt.Sprintf("%.3g Gbit/s", min(bitsPerSecond/1e9, 999))
}
