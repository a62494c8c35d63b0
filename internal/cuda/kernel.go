package cuda

import (
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"unsafe"
)

//go:embed move.ptx
var moveTemplate string

const (
	// ptxHeader names the oldest target, since the driver compiles PTX for any
	// later one.
	ptxHeader       = ".version 6.0\n.target sm_50\n.address_size 64\n"
	threadsPerBlock = 256
)

// Action is what a kernel does with each word.
type Action struct {
	Bytes int  // the size of a word: 1, 2, 4 or 8
	Add   bool // add to the destination, and do not overwrite it
	Float bool // the word is a float, not an integer
}

// PTX is the source of the action's kernel.
func (a Action) PTX() string {
	word, register := fmt.Sprint("u", 8*a.Bytes), fmt.Sprint("u", max(16, 8*a.Bytes))
	if a.Float {
		word = fmt.Sprint("f", 8*a.Bytes)
		register = word
	}
	add := ""
	if a.Add {
		add = "ld." + word + " %old, [%to]; add." + register + " %value, %old, %value;"
	}
	fill := strings.NewReplacer("WORD", word, "REGISTER", register, "BYTES", strconv.Itoa(a.Bytes), "ADD", add)
	return ptxHeader + fill.Replace(moveTemplate)
}

// Kernel is an action that has been compiled for a device.
type Kernel struct {
	context          *Context
	module, function uintptr
}

// Compile has the driver compile an action.
func (c *Context) Compile(a Action) (*Kernel, error) {
	source, name := []byte(a.PTX()+"\x00"), []byte("move\x00")
	k := &Kernel{context: c}
	err := c.within(func() error {
		err := c.driver.moduleLoad.call(uintptr(unsafe.Pointer(&k.module)), uintptr(unsafe.Pointer(&source[0])))
		if err != nil {
			return err
		}
		err = c.driver.moduleFunction.call(uintptr(unsafe.Pointer(&k.function)), k.module, uintptr(unsafe.Pointer(&name[0])))
		if err != nil {
			return errors.Join(err, c.driver.moduleUnload.call(k.module))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// Rows is the source or the destination of a move. Table is 0 if the rows are
// contiguous. Otherwise it is the device address of one int64 for each row,
// which gives that row's offset from Address, in rows.
type Rows struct {
	Address, Table uintptr
}

// Move queues the action on a positive number of words, in rows of width words.
// No row may be the destination twice.
func (k *Kernel) Move(dst, src Rows, width, words int, stream uintptr) error {
	var launch struct{ values, addresses [6]uintptr }
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&launch)
	launch.values = [6]uintptr{dst.Address, dst.Table, src.Address, src.Table, uintptr(width), uintptr(words)}
	for i := range launch.values {
		launch.addresses[i] = uintptr(unsafe.Pointer(&launch.values[i]))
	}
	blocks := uintptr((words + threadsPerBlock - 1) / threadsPerBlock)
	return k.context.call(&k.context.driver.launch, k.function, blocks, 1, 1, threadsPerBlock, 1, 1, 0,
		stream, uintptr(unsafe.Pointer(&launch.addresses)), 0)
}

// Unload frees the kernel, whose moves must have completed.
func (k *Kernel) Unload() error { return k.context.call(&k.context.driver.moduleUnload, k.module) }
