//go:build zfp

// Command codec runs Skein's codec beside zfp, zstd and memcpy on the files that it is given,
// with an absolute bound of 1e-4 of each one's range. With -kinds, it compares the coder of other
// types with zstd, on files of any bytes.
package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/codecbench"
	"github.com/skein-hpc/skein/internal/coding/kernel/sliced"
	"github.com/skein-hpc/skein/internal/data/datafile"
)

const rounds = 7

// A row is one codec's figures, and the row of the peer whose speeds they are compared with.
type row struct {
	name    string
	figures [3]float64 // the ratio and the two speeds
	peer    int
}

// The indices of the peers' rows.
const (
	zfpRow = iota
	zstdRow
	copyRow
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: codec [-kinds] FILE...")
	}
	if os.Args[1] == "-kinds" {
		for _, path := range os.Args[2:] {
			if err := compareKind(path); err != nil {
				log.Fatal(err)
			}
		}
		return
	}
	var means []row
	for _, path := range os.Args[1:] {
		rows, err := measureFile(path)
		if err != nil {
			log.Fatal(err)
		}
		printRows(filepath.Base(path), rows)
		for i, r := range rows {
			if i == len(means) {
				means = append(means, row{r.name, [3]float64{1, 1, 1}, r.peer})
			}
			for j, f := range r.figures {
				means[i].figures[j] *= math.Pow(f, 1/float64(len(os.Args)-1))
			}
		}
	}
	printRows(fmt.Sprintf("geometric means of %d files, with %s", len(os.Args)-1, sliced.Name()), means)
}

func printRows(title string, rows []row) {
	fmt.Println(title)
	for _, r := range rows {
		fmt.Printf("  %-23s ratio %5.2f", r.name, r.figures[0])
		for j, verb := range []string{"encode", "decode"} {
			own, peer := r.figures[1+j], rows[r.peer]
			fmt.Printf("  %s %5.0f MB/s, %5.1f x %-6s %3.0f%% of memcpy", verb, own, own/peer.figures[1+j], peer.name+",", 100*own/rows[copyRow].figures[1+j])
		}
		fmt.Println()
	}
}

func measureFile(path string) ([]row, error) {
	a, err := datafile.Read(path, 0)
	switch {
	case err != nil:
		return nil, err
	case a.Float32 != nil:
		return measure(a.Float32)
	}
	return measure(a.Float64)
}

func measure[T codec.Float](values []T) ([]row, error) {
	b := codec.Abs(1e-4 * rangeWithoutFill(values))
	// The peers take so long that other work on the machine may push the data out of the caches,
	// so the pass that follows them is reported apart.
	cold := codecbench.Skein[T](b, codec.Fastest, math.MaxInt)
	cold.Name += ", cold caches"
	codecs := []codecbench.Codec[T]{zfp[T](b), zstd[T](), cold, memcpy[T]()}
	for _, c := range []struct {
		name  string
		bound codec.Bound
		piece int
	}{{"", b, math.MaxInt}, {", exact", codec.Bound{}, math.MaxInt}, {", 64 KiB frames", b, 64 << 10}, {", 8 KiB frames", b, 8 << 10}} {
		for _, level := range []codec.Level{codec.Fastest, codec.Fast, codec.Dense} {
			entrant := codecbench.Skein[T](c.bound, level, c.piece)
			entrant.Name += c.name
			codecs = append(codecs, entrant)
		}
	}
	results, err := codecbench.Measure(values, codecs, rounds)
	if err != nil {
		return nil, err
	}
	results[copyRow], results[copyRow+1] = results[copyRow+1], results[copyRow]
	rows := make([]row, len(results))
	for i, r := range results {
		if !r.Right && i != zfpRow {
			return nil, fmt.Errorf("%s has an error of %g, beyond %v", r.Name, r.MaxError, r.Bound)
		}
		if rows[i] = (row{r.Name, [3]float64{r.Ratio, r.EncodeMBps, r.DecodeMBps}, zfpRow}); r.Bound.Kind() == codec.KindExact {
			rows[i].peer = zstdRow
		}
	}
	return rows, nil
}

// rangeWithoutFill is the highest value minus the lowest, without fill values.
// Other codecs are measured with that range, and not with the trimmed one of
// codec.Rel.
func rangeWithoutFill[T codec.Float](values []T) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if x := float64(v); math.Abs(x) < 1e30 {
			low, high = min(low, x), max(high, x)
		}
	}
	return high - low
}
