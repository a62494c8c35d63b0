package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// A progressBar appears only if the work takes more than half a second. On a
// terminal it redraws one line, and elsewhere it adds a line every five
// seconds.
type progressBar struct {
	out      io.Writer
	label    string
	terminal bool
	now      func() time.Time
	due      time.Time
	shown    bool
}

func newProgressBar(out io.Writer, label string, now func() time.Time) *progressBar {
	b := &progressBar{out: out, label: label, now: now, due: now().Add(time.Second / 2)}
	if f, ok := out.(*os.File); ok {
		info, err := f.Stat()
		b.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	return b
}

// show draws the bar, if it is due. done is the fraction of the work that is
// done.
func (b *progressBar) show(done float64) {
	const width = 30
	if b.now().Before(b.due) {
		return
	}
	end, pause := "\n", 5*time.Second
	if b.terminal {
		end, pause = "\r", time.Second/10
	}
	fmt.Fprintf(b.out, "%s [%-*s] %3.0f%%%s", b.label, width, strings.Repeat("=", int(done*width)), 100*done, end)
	b.due, b.shown = b.now().Add(pause), true
}

// finish erases the bar from a terminal.
func (b *progressBar) finish() {
	if b.shown && b.terminal {
		fmt.Fprint(b.out, "\x1b[K")
	}
}
