package rankdebug_test

import (
	"context"
	"log"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/rankdebug"
)

func Example() {
	err := skein.Run(context.Background(), func(c *skein.Comm) error {
		rankdebug.TraceSignals()
		debug, err := rankdebug.Open(c, ".")
		if err != nil {
			return err
		}
		debug.Printf("set up, using %.1f MiB\n", rankdebug.MemoryMiB())
		return debug.Close()
	})
	if err != nil {
		log.Fatal(err)
	}
}
