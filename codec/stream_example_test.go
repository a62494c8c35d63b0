package codec_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"math"

	"github.com/skein-hpc/skein/codec"
)

func ExampleEncoder() {
	const steps = 50
	var file bytes.Buffer
	encoder := codec.NewEncoder[float64](&file)
	field := make([]float64, 10000)
	for step := range steps {
		for i := range field {
			field[i] = math.Sin(float64(i*i) + float64(step)/1000) // rough in space, smooth in time
		}
		if err := encoder.Encode(field, codec.Bound{}, codec.Fast); err != nil {
			log.Fatal(err)
		}
	}
	if err := encoder.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("exact, in under half the size:", file.Len() < steps*8*len(field)/2)

	decoder := codec.NewDecoder[float64](&file)
	for step := 0; ; step++ {
		var err error
		if field, err = decoder.Decode(field[:0]); errors.Is(err, io.EOF) {
			fmt.Println(step, "arrays")
			break
		} else if err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// exact, in under half the size: true
	// 50 arrays
}
