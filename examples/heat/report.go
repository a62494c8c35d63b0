package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"os"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
)

// report takes the field to rank 0 one plane at a time, in global order.
func (p *problem) report(c *skein.Comm, out io.Writer, layout *halo.Layout, s state) error {
	exact, checksum, worst := p.solution(p.steps), fnv.New64a(), 0.0
	var middle []float64
	for z := range p.size[2] {
		plane, err := p.gatherPlane(c, layout, s.u, z)
		if err != nil {
			return err
		}
		if err := binary.Write(checksum, binary.LittleEndian, plane); err != nil {
			return err
		}
		for i, u := range plane {
			worst = max(worst, math.Abs(u-exact(halo.Point{i % p.size[0], i / p.size[0], z})))
		}
		if z == p.size[2]/2 {
			middle = plane
		}
	}
	if c.Rank() != 0 {
		return nil
	}
	fmt.Fprintf(out, "ranks: %v\nmethod: %v\nchecksum: %016x\nerror: %.3e\n", layout.Ranks(), s.plan.Method(), checksum.Sum64(), worst)
	if p.png == "" {
		return nil
	}
	return writePNG(p.png, middle, p.size[0], p.size[1])
}

// gatherPlane gives rank 0 the cells at height z, and the other ranks nothing.
func (p *problem) gatherPlane(c *skein.Comm, layout *halo.Layout, u *halo.Array[float64], z int) ([]float64, error) {
	partOf := func(rank int) halo.Box {
		box := layout.OwnedBy(rank)
		box.Lo[2], box.Hi[2] = max(box.Lo[2], z), min(box.Hi[2], z+1)
		return box
	}
	own := make([]float64, layout.Count(partOf(c.Rank())))
	if err := u.CopyTo(own, 0, partOf(c.Rank())); err != nil {
		return nil, err
	}
	var parts skein.Parts[float64]
	if err := skein.Gatherv(c, &parts, own, 0); err != nil || c.Rank() != 0 {
		return nil, err
	}
	plane := make([]float64, p.size[0]*p.size[1])
	for rank, part := range parts.All() {
		box := partOf(rank)
		for y := box.Lo[1]; y < box.Hi[1] && len(part) > 0; y++ {
			row := plane[y*p.size[0]:][box.Lo[0]:box.Hi[0]]
			part = part[copy(row, part):]
		}
	}
	return plane, nil
}

// writePNG draws a plane with Y upwards, from black for zero through red and
// yellow to white for its warmest cell. Small planes are enlarged.
func writePNG(path string, plane []float64, width, height int) error {
	zoom, warmest := max(512/max(width, height), 1), slices.Max(plane)
	img := image.NewRGBA(image.Rect(0, 0, width*zoom, height*zoom))
	for y := range height * zoom {
		for x := range width * zoom {
			heat := 3 * plane[(height-1-y/zoom)*width+x/zoom] / warmest
			channel := func(from float64) uint8 { return uint8(255 * min(max(heat-from, 0), 1)) }
			img.SetRGBA(x, y, color.RGBA{channel(0), channel(1), channel(2), 255})
		}
	}
	var file bytes.Buffer
	if err := png.Encode(&file, img); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}
