package plain

import (
	"cmp"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

const (
	accessTag = collectiveTag + 1 + iota
	getTag
	putTag
)

// messageWindow is a window for transports that have none. Accesses are noted,
// and carried out with messages at the next fence.
type messageWindow struct {
	plain    *Comm
	buf      []byte
	accesses [][]access // this epoch's accesses, by target rank
	origins  []int32    // for each rank, how many ranks access it
	asked    []access
	requests []transport.Request
}

// access tells a target what to send or receive.
type access struct{ tag, offset, length int }

// NewMessageWindow opens buf to the ranks of t, which nothing else may use. It
// does not communicate.
func NewMessageWindow(t transport.Comm, buf []byte) transport.Window {
	return &messageWindow{plain: New(t), buf: buf, accesses: make([][]access, t.Size()), origins: make([]int32, t.Size())}
}

func (w *messageWindow) Get(dst []byte, rank, offset int) error {
	w.accesses[rank] = append(w.accesses[rank], access{getTag, offset, len(dst)})
	return w.track(w.plain.t.Irecv(dst, rank, getTag))
}

func (w *messageWindow) Put(src []byte, rank, offset int) error {
	w.accesses[rank] = append(w.accesses[rank], access{putTag, offset, len(src)})
	return w.track(w.plain.t.Isend(src, rank, putTag))
}

func (w *messageWindow) track(r transport.Request, err error) error {
	if err == nil {
		w.requests = append(w.requests, r)
	}
	return err
}

func (w *messageWindow) Fence() error {
	err := w.announce()
	for origins := w.origins[w.plain.rank]; origins > 0 && err == nil; origins-- {
		err = w.serve()
	}
	if err != nil {
		return err
	}
	for _, r := range w.requests {
		_, waitErr := r.Wait()
		err = cmp.Or(err, waitErr)
	}
	w.requests = w.requests[:0]
	for rank := range w.accesses {
		w.accesses[rank] = w.accesses[rank][:0]
	}
	return err
}

// announce counts how many ranks access each rank, and then sends each target
// its list of accesses. No rank finishes the count before all have left the
// previous fence, so epochs cannot mix.
func (w *messageWindow) announce() error {
	for rank, list := range w.accesses {
		w.origins[rank] = int32(min(len(list), 1))
	}
	counts := memory.Bytes(w.origins)
	err := w.plain.Allreduce(counts, counts, Reduction{Width: 4, Combiner: Builtin(transport.Int32, transport.Sum)})
	for rank, list := range w.accesses {
		if len(list) > 0 && err == nil {
			err = w.track(w.plain.t.Isend(memory.Bytes(list), rank, accessTag))
		}
	}
	return err
}

// serve receives one origin's list of accesses, and starts the matching sends
// and receives.
func (w *messageWindow) serve() error {
	t := w.plain.t
	message, status, err := t.Mprobe(transport.AnySource, accessTag, true)
	if err != nil {
		return err
	}
	w.asked = append(w.asked[:0], make([]access, status.Bytes/memory.SizeOf[access]())...)
	err = message.Recv(memory.Bytes(w.asked))
	for _, a := range w.asked {
		switch {
		case err != nil:
		case a.tag == getTag:
			err = w.track(t.Isend(w.buf[a.offset:][:a.length], status.Source, getTag))
		default:
			err = w.track(t.Irecv(w.buf[a.offset:][:a.length], status.Source, putTag))
		}
	}
	return err
}

func (w *messageWindow) Close() error { return nil }
