package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// A progressBar stays hidden during short work. It redraws one line on a
// terminal, and elsewhere adds a line now and then.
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

// show takes the share of the work that is done, from 0 to 1.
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
