package codec_test

import (
	"fmt"
	"log"
	"math"

	"github.com/skein-hpc/skein/codec"
)

func Example() {
	field := make([]float32, 10000)
	for i := range field {
		field[i] = float32(20 * math.Sin(float64(i)/100))
	}
	frame, err := codec.Encode(nil, field, codec.Abs(0.01), codec.Fast)
	if err != nil {
		log.Fatal(err)
	}

	info, err := codec.Inspect(frame)
	if err != nil {
		log.Fatal(err)
	}
	back := make([]float32, info.Count)
	if _, err := codec.Decode(back, frame); err != nil {
		log.Fatal(err)
	}

	worst := 0.0
	for i := range field {
		worst = max(worst, math.Abs(float64(back[i]-field[i])))
	}
	fmt.Println(info.Count, "values within", info.Bound, worst <= 0.01)
	fmt.Println("under an eighth of the size:", len(frame) < 4*len(field)/8)
	// Output:
	// 10000 values within abs:0.01 true
	// under an eighth of the size: true
}

func ExampleParseBound() {
	b, _ := codec.ParseBound("REL: 1d-4")
	fmt.Println(b.Kind(), b.Value())
	_, err := codec.ParseBound("pointwise:2")
	fmt.Println(err)
	// Output:
	// rel 0.0001
	// codec: ParseBound: bound "pointwise:2" is not less than 1, as a pointwise bound must be
}
