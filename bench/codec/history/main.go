//go:build zstd

// Command history codes the steps of a simulation exactly, with history and with zstd at level 1.
package main

import (
	"bytes"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/skein-hpc/skein/internal/coding/kernel"
)

const rounds = 9

// An array is one step of a series.
type array struct {
	values []byte
	width  int
}

// A coder is the writer or the reader of a series. A new one has no history.
type coder interface {
	encode(dst []byte, a array) []byte
	decode(a array, body []byte) error
}

func main() {
	log.SetFlags(0)
	fmt.Println(kernel.Name(), "kernels")
	for _, months := range []int{1, 6} {
		compare(fmt.Sprintf("float32, %d values", months*month), waves[float32](months))
		compare(fmt.Sprintf("float64, %d values", months*month), waves[float64](months))
	}
}

// compare runs history and zstd in turn, once to warm up and then for the timed
// rounds, and prints the medians.
func compare(name string, series []array) {
	size, written := 0, [2]int{}
	for _, a := range series {
		size += len(a.values)
	}
	var times [2][2][]time.Duration
	writer, reader, peer := new(remembering), new(remembering), newZstd()
	for range 1 + rounds {
		writer.forget()
		reader.forget()
		reader.sent = &writer.parents
		for i, ends := range [2][2]coder{{writer, reader}, {peer, peer}} {
			var spent [2]time.Duration
			written[i], spent = run(series, ends[0], ends[1])
			times[i] = [2][]time.Duration{append(times[i][0], spent[0]), append(times[i][1], spent[1])}
		}
	}
	speed := func(i, way int) float64 {
		return float64(size) / 1e6 / slices.Sorted(slices.Values(times[i][way][1:]))[rounds/2].Seconds()
	}
	fmt.Println(name)
	for i, name := range []string{"history", "zstd 1"} {
		fmt.Printf("  %-8s ratio %6.3f  encode %5.0f MB/s, %4.1f x zstd  decode %5.0f MB/s, %4.1f x zstd\n", name,
			float64(size)/float64(written[i]), speed(i, 0), speed(i, 0)/speed(1, 0), speed(i, 1), speed(i, 1)/speed(1, 1))
	}
}

// run codes each array from a buffer that was just written, as a program's is.
func run(series []array, writer, reader coder) (written int, spent [2]time.Duration) {
	var given, got, body []byte
	for _, a := range series {
		given, got = append(given[:0], a.values...), append(got[:0], make([]byte, len(a.values))...)
		body = slices.Grow(body[:0], 2*len(given)+1024)
		start := time.Now()
		body = writer.encode(body, array{given, a.width})
		middle := time.Now()
		err := reader.decode(array{got, a.width}, body)
		spent[0], spent[1], written = spent[0]+middle.Sub(start), spent[1]+time.Since(middle), written+len(body)
		if err != nil {
			log.Fatal(err)
		}
		if !bytes.Equal(got, given) {
			log.Fatal("an array came back changed")
		}
	}
	return written, spent
}
