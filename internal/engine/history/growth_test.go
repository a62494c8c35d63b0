package history

import "testing"

func TestHistoryThatGainsNothingStaysSmall(t *testing.T) {
	w := newWorld(t, 64<<20, 64<<20)
	for key := range 500 {
		w.pass(0, 1, signal{key, 8192}, 0)
	}
	w.audit()
	for _, r := range w.ranks {
		if s := &r.cache.store; s.reuse.now < 4*firstPages || s.pages.made > firstPages {
			t.Errorf("%d pages were made for %d that passed", s.pages.made, s.reuse.now)
		}
	}
}

func TestHistoryGrowsAtBothEndsForAStepThatDoesNotFitAtFirst(t *testing.T) {
	w := newWorld(t, 64<<20, 64<<20)
	w.wantRatio(2.5, 6, func(step int) {
		for key := range 160 {
			w.pass(0, 1, signal{key, 8192 + key}, step)
		}
	})
}

// Frames that cross cannot carry each other's acks in time.
func TestAnAckTravelsAloneOnlyIfItSavesMoreThanAPacket(t *testing.T) {
	for count, wantAlone := range map[int]bool{32: false, 8192: true} {
		w, values, alone := newWorld(t, 64<<20, 64<<20), make([]float64, count), 0
		for step := range 40 {
			var bodies [2][]byte
			for from := range bodies {
				values = signal{from, count}.at(values, 0)
				for i := range values { // An ack that comes in time saves about 5 bits a value.
					values[i] += float64(step*(1+i%32)) * 0x1p-52
				}
				bodies[from], _ = w.write(w.ranks[from].cache, nil, values, Address{Peer: 1 - from}, 8*count)
			}
			for from, body := range bodies {
				if err := w.read(w.ranks[1-from].cache, values, body); err != nil {
					t.Fatal(err)
				}
			}
			if step >= 20 {
				alone += len(w.batches)
			}
			w.deliverAll()
		}
		if alone > 10 != wantAlone {
			t.Errorf("with %d values, %d acks travelled alone", count, alone)
		}
	}
}
