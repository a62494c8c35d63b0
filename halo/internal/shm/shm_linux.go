package shm

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/memory/libc"
)

const readWrite = unix.PROT_READ | unix.PROT_WRITE

var mappingLimit = sync.OnceValue(func() int64 {
	const kernelDefault = 65530
	text, err := os.ReadFile("/proc/sys/vm/max_map_count")
	if err != nil {
		return kernelDefault
	}
	var limit int64
	if _, err := fmt.Sscan(string(text), &limit); err != nil {
		return kernelDefault
	}
	return limit
})

// mappings counts the memory mappings that the process holds through this package.
var mappings atomic.Int64

// reserve counts n more mappings, or fails. It leaves a quarter of the kernel's limit to the rest of the process,
// since the Go runtime dies when it cannot map memory.
func reserve(n int) error {
	limit := mappingLimit() / 4 * 3
	if held := mappings.Add(int64(n)); held > limit {
		mappings.Add(int64(-n))
		return fmt.Errorf("the process would hold %d memory mappings, and the limit is %d (three quarters of vm.max_map_count)", held, limit)
	}
	return nil
}

// MachineBytes is the size of this machine's memory and swap.
func MachineBytes() int {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return math.MaxInt
	}
	return int(info.Totalram+info.Totalswap) * int(info.Unit)
}

// File is a file in memory that has no path.
type File struct {
	fd     int
	handle Handle
	prot   int
}

// name is the file's label under /proc.
func (h Handle) name() string { return fmt.Sprintf("skein-%x", h.Token) }

// Create makes a file that holds size bytes, all zero.
func Create(size int) (*File, error) {
	f := &File{prot: readWrite}
	rand.Read(f.handle.Token[:])
	var err error
	if f.fd, err = unix.MemfdCreate(f.handle.name(), unix.MFD_CLOEXEC); err != nil {
		return nil, fmt.Errorf("creating a shared-memory file: %w", err)
	}
	f.handle.Process, f.handle.Descriptor = os.Getpid(), f.fd
	if err := unix.Ftruncate(f.fd, int64(size)); err != nil {
		return nil, errors.Join(fmt.Errorf("growing a shared-memory file to %d bytes: %w", size, err), f.Close())
	}
	return f, nil
}

// Handle lets another process open the file, until it is closed.
func (f *File) Handle() Handle { return f.handle }

// Open opens another process's file for reading. The token guards against a
// process number that means something else here, as it may in a container.
func Open(h Handle) (*File, error) {
	path := fmt.Sprintf("/proc/%d/fd/%d", h.Process, h.Descriptor)
	if target, err := os.Readlink(path); err != nil {
		return nil, err
	} else if !strings.HasPrefix(target, "/memfd:"+h.name()) {
		return nil, fmt.Errorf("%s is another file", path)
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	return &File{fd: fd, handle: h, prot: unix.PROT_READ}, nil
}

// Close releases the descriptor. Views of the file stay valid.
func (f *File) Close() error {
	if f.fd < 0 {
		return nil
	}
	fd := f.fd
	f.fd = -1
	return unix.Close(fd)
}

// View maps spans of a file at consecutive addresses. MPI may send from it, so it is mapped and unmapped through
// libc, where MPI's registration cache sees that.
type View struct {
	data  []byte
	spans int
}

// Map makes a view of the spans, which are whole pages.
func (f *File) Map(spans ...Span) (*View, error) {
	size := 0
	for _, s := range spans {
		size += s.Len
	}
	if err := reserve(len(spans)); err != nil {
		return nil, err
	}
	data, err := libc.Map(size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON, -1, 0)
	if err != nil {
		mappings.Add(int64(-len(spans)))
		return nil, fmt.Errorf("reserving %d bytes of addresses: %w", size, err)
	}
	v := &View{data, len(spans)}
	for _, s := range spans {
		if err := libc.MapOver(data[:s.Len], f.prot, unix.MAP_SHARED, f.fd, int64(s.Offset)); err != nil {
			return nil, errors.Join(fmt.Errorf("mapping %d bytes at offset %d: %w", s.Len, s.Offset, err), v.Close())
		}
		data = data[s.Len:]
	}
	return v, nil
}

// Bytes is the view's memory, which is valid until Close.
func (v *View) Bytes() []byte { return v.data }

// Abandon is Close for a view that a transfer may still touch. Its addresses stay valid for good, but anonymous
// memory takes the file's place.
func (v *View) Abandon() error {
	if v.data == nil {
		return nil
	}
	data := v.data
	v.data = nil
	mappings.Add(int64(-v.spans))
	return libc.MapOver(data, readWrite, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE, -1, 0)
}

// Close unmaps the view.
func (v *View) Close() error {
	if v.data == nil {
		return nil
	}
	data := v.data
	v.data = nil
	mappings.Add(int64(-v.spans))
	return libc.Unmap(data)
}
