package conformance

import (
	"fmt"
	"strings"

	"github.com/skein-hpc/skein"
)

var encodedSuite = suite{{"encoded values", encodedValues}}

type mesh struct {
	Name  string
	Cells []float64
	Tags  map[string]int
	Finer *mesh
}

func meshOf(rank int) mesh {
	return mesh{strings.Repeat("ab", 5000*rank), fill(rank+1, func(i int) float64 { return 1 / float64(i+3) }), map[string]int{"rank": rank}, &mesh{Name: "fine"}}
}

func encodedValues(c *skein.Comm) {
	root := c.Size() - 1
	equal(must(skein.BcastEncoded(c, fmt.Sprint("from ", c.Rank()), root)), fmt.Sprint("from ", root))
	equal(must(skein.BcastEncoded(c, stamped(c.Rank(), 3*c.Rank()+1), root)), stamped(root, 3*root+1))
	equal(must(skein.BcastEncoded(c, meshOf(c.Rank()), root)), meshOf(root))
	equal(must(skein.BcastEncoded[*mesh](c, nil, 0)), nil)
	var want []mesh
	if c.Rank() == root {
		want = fill(c.Size(), meshOf)
	}
	equal(must(skein.GatherEncoded(c, meshOf(c.Rank()), root)), want)

	before, after := ring(c)
	sent := make(chan error)
	go func() { sent <- skein.SendEncoded(c, meshOf(c.Rank()), after, 4) }()
	got, status, err := skein.RecvEncoded[*mesh](c, skein.AnySource, 4)
	check(err)
	check(<-sent)
	equal([]any{*got, status.Source}, []any{meshOf(before), before})

	go func() { sent <- skein.SendEncoded(c, "text", after, 5) }()
	_, _, err = skein.RecvEncoded[int](c, before, 5)
	refused(err, "RecvEncoded", fmt.Sprintf("what rank %d sent is no encoded int", before))
	check(<-sent)
	refused(skein.SendEncoded(c, func() {}, after, 5), "SendEncoded", "gob")
	refused(errorOf(skein.GatherEncoded(c, make(chan int), 0)), "GatherEncoded", "gob")
	refused(errorOf(skein.BcastEncoded(c, "", -1)), "BcastEncoded", "root -1")
}
