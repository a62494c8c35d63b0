//go:build zfp

// Command codec runs Skein's codec beside zfp on the files that it is given,
// with an absolute bound of 1e-4 of each one's range.
package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"

	"github.com/skein-hpc/skein/cmd/skein/internal/codecbench"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/data/datafile"
)

const rounds = 7

// rows names the codecs of measure. zfp takes so long that other work on the
// machine may push the data out of the caches, so Fast runs twice after it.
var rows = []string{
	"zfp", "Fast, cold caches", "Fast", "Dense", "Fast, exact", "Dense, exact",
	"Fast, 64 KiB frames", "Dense, 64 KiB frames", "Fast, 8 KiB frames", "Dense, 8 KiB frames",
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: codec FILE...")
	}
	logs := make([][3]float64, len(rows))
	for _, path := range os.Args[1:] {
		results, err := measureFile(path)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s, %v\n", filepath.Base(path), results[0].Bound)
		for i, r := range results {
			figures := [3]float64{r.Ratio, r.EncodeMBps, r.DecodeMBps}
			printRow(rows[i], figures, [3]float64{0, results[0].EncodeMBps, results[0].DecodeMBps})
			if !r.Right && i > 0 {
				log.Fatalf("%s has an error of %g, beyond %v", rows[i], r.MaxError, r.Bound)
			}
			for j, f := range figures {
				logs[i][j] += math.Log(f) / float64(len(os.Args)-1)
			}
		}
	}
	fmt.Printf("geometric means of %d files\n", len(os.Args)-1)
	mean := func(i int) [3]float64 {
		return [3]float64{math.Exp(logs[i][0]), math.Exp(logs[i][1]), math.Exp(logs[i][2])}
	}
	for i, name := range rows {
		printRow(name, mean(i), mean(0))
	}
}

// printRow takes a ratio and two speeds.
func printRow(name string, own, peer [3]float64) {
	fmt.Printf("  %-21s ratio %5.2f  encode %5.0f MB/s, %4.1f x zfp  decode %5.0f MB/s, %5.1f x zfp\n",
		name, own[0], own[1], own[1]/peer[1], own[2], own[2]/peer[2])
}

func measureFile(path string) ([]codecbench.Result, error) {
	a, err := datafile.Read(path, 0)
	switch {
	case err != nil:
		return nil, err
	case a.Float32 != nil:
		return measure(a.Float32)
	}
	return measure(a.Float64)
}

func measure[T codec.Float](values []T) ([]codecbench.Result, error) {
	b := codec.Abs(1e-4 * rangeWithoutFill(values))
	codecs := []codecbench.Codec[T]{zfp[T](b), codecbench.Skein[T](b, codec.Fast, math.MaxInt)}
	for _, c := range []struct {
		bound codec.Bound
		piece int
	}{{b, math.MaxInt}, {codec.Bound{}, math.MaxInt}, {b, 64 << 10}, {b, 8 << 10}} {
		codecs = append(codecs, codecbench.Skein[T](c.bound, codec.Fast, c.piece), codecbench.Skein[T](c.bound, codec.Dense, c.piece))
	}
	return codecbench.Measure(values, codecs, rounds)
}

// rangeWithoutFill is the plain range by which other codecs are measured, not the trimmed one of codec.Rel.
func rangeWithoutFill[T codec.Float](values []T) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if x := float64(v); math.Abs(x) < 1e30 {
			low, high = min(low, x), max(high, x)
		}
	}
	return high - low
}
