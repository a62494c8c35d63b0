package gonumvec_test

import (
	"fmt"
	"log"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/skein-hpc/skein/vecop"
	"github.com/skein-hpc/skein/vecop/gonumvec"
)

func Example() {
	m := mat.NewDense(3, 2, []float64{1, 2, 3, 4, 5, 6})
	s, err := vecop.NewSpace[float64](nil, 3)
	if err != nil {
		log.Fatal(err)
	}
	column, err := gonumvec.Wrap(s, m.ColView(1).(*mat.VecDense))
	if err != nil {
		log.Fatal(err)
	}
	if err := s.Apply(vecop.Scale(column, 10)); err != nil {
		log.Fatal(err)
	}
	back, err := gonumvec.VecDense(column)
	if err != nil {
		log.Fatal(err)
	}
	back.SetVec(0, -1)
	fmt.Println(m.RawMatrix().Data, mat.Sum(back))
	// Output: [1 -1 3 40 5 60] 99
}

func TestEmptyAndMismatched(t *testing.T) {
	empty, _ := vecop.NewSpace[float64](nil, 0)
	v, err := gonumvec.Wrap(empty, new(mat.VecDense))
	if err != nil {
		t.Fatal(err)
	}
	if back, err := gonumvec.VecDense(v); err != nil || !back.IsEmpty() {
		t.Errorf("got %v, %v", back, err)
	}
	s, _ := vecop.NewSpace[float64](nil, 2)
	if _, err := gonumvec.Wrap(s, mat.NewVecDense(3, nil)); err == nil {
		t.Error("a longer vector was accepted")
	}
	reversed, _ := s.WrapStrided([]float64{1, 2}, -1)
	if _, err := gonumvec.VecDense(reversed); err == nil {
		t.Error("a negative stride was accepted")
	}
}
