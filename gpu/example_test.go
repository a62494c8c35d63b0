package gpu_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
)

// Each rank passes a value to the next, from device to device.
func Example() {
	err := skein.Run(context.Background(), func(c *skein.Comm) error {
		count, err := gpu.Count()
		if err != nil {
			return err
		}
		device, err := gpu.Open(c.Rank() % count)
		if err != nil {
			return err
		}
		defer device.Close()
		group, err := gpu.NewGroup(c, device)
		if err != nil {
			return err
		}
		defer group.Close()
		stream, err := gpu.NewStream(device)
		if err != nil {
			return err
		}
		defer stream.Close()
		buffer, err := gpu.NewBuffer[int](device, 2)
		if err != nil {
			return err
		}
		defer buffer.Close()

		values := []int{c.Rank(), 0}
		recv := []gpu.Transfer[int]{{Rank: (c.Rank() + c.Size() - 1) % c.Size(), Buf: buffer.Slice(1, 2)}}
		send := []gpu.Transfer[int]{{Rank: (c.Rank() + 1) % c.Size(), Buf: buffer.Slice(0, 1)}}
		err = errors.Join(gpu.Upload(stream, buffer, values), gpu.Exchange(group, stream, recv, send), gpu.Download(stream, values, buffer))
		fmt.Println("rank", values[0], "received", values[1])
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}
