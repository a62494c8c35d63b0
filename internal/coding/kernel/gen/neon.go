package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64"
	"github.com/skein-hpc/skein/internal/coding/kernel/gen/neon"
)

// writeNEON writes the assembly of package kernel or sliced, and its declarations beside it.
func writeNEON(pkg string) {
	const constraint = "//go:build !purego\n\n"
	path := flag.Lookup("out").Value.String()
	declarations := strings.TrimSuffix(path, ".s") + ".go"
	switch pkg {
	case "kernel":
		neon.Kernels(func(field string, size int) (name, signature string) {
			return enter(entryPoint{field, signatureOf(field), map[int]*element{4: &single, 8: &double}[size]})
		})
		writeEntries(declarations)
	case "sliced":
		source := constraint + "package sliced\n"
		neon.Sliced(func(loop string, size int) (name, signature string) {
			if size > 0 {
				loop += fmt.Sprint(8 * size)
			}
			name, signature = loop+"NEON", signatureIn("loops_amd64.go", "func "+loop+"AVX2")
			source += "\n//go:noescape\nfunc " + name + signature + "\n"
			return name, signature
		})
		writeGo(declarations, source)
	default:
		log.Fatalf("package %s has no kernels for NEON", pkg)
	}
	if err := os.WriteFile(path, []byte(generated+constraint+arm64.Source()), 0o644); err != nil {
		log.Fatal(err)
	}
}
