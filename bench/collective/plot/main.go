// Command plot draws speed-up against link speed, from lines on its input of the
// form "MBIT_PER_SECOND SPEEDUP SERIES NAME".
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/skein-hpc/skein/bench/chart"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "plot:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) != 3 {
		return errors.New("usage: plot FILE.svg TITLE <POINTS")
	}
	var points []chart.Point
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		var p chart.Point
		if _, err := fmt.Sscan(lines.Text(), &p.X, &p.Speedup); err != nil || p.X <= 0 {
			return fmt.Errorf("%q does not start with a link speed and a speed-up", lines.Text())
		}
		p.Series, p.Tick = strings.Join(strings.Fields(lines.Text())[2:], " "), fmt.Sprint(p.X/1000)
		points = append(points, p)
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return chart.Write(os.Args[1], os.Args[2], "link speed, Gbit/s", points)
}
