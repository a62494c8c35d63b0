// Package rankdebug helps to find out what each rank of a job is doing: a log
// file per rank, the memory in use, and a stack trace when a signal ends the process.
//
// For times, use [time.Now] and [time.Since], which are monotonic.
package rankdebug

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"

	"github.com/skein-hpc/skein"
)

// filesPerDirectory limits the log files in one directory, since parallel file systems are slow with more.
const filesPerDirectory = 2048

// Log is one rank's debug file. Every write reaches the operating system at
// once, so it survives a crash. A nil *Log discards what it is given, so calls
// to it can stay in the program.
type Log struct {
	file *os.File
}

// Open opens debug<rank>.txt in dir for each rank, and keeps what an existing file
// holds. With more than 2048 ranks it goes in debug/<rank/2048>/ under dir. It
// is collective, and fails on all ranks if it does on any.
func Open(c *skein.Comm, dir string) (*Log, error) {
	path := logPath(dir, c.Rank(), c.Size())
	var l *Log
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		l = new(Log)
		l.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	}
	if err := c.Agree(err); err != nil {
		return nil, cmp.Or(fmt.Errorf("rankdebug: Open: %w", err), l.Close())
	}
	return l, nil
}

func logPath(dir string, rank, size int) string {
	if size > filesPerDirectory {
		dir = filepath.Join(dir, "debug", strconv.Itoa(rank/filesPerDirectory))
	}
	return filepath.Join(dir, fmt.Sprintf("debug%d.txt", rank))
}

// Write implements [io.Writer].
func (l *Log) Write(b []byte) (int, error) {
	if l == nil || l.file == nil {
		return len(b), nil
	}
	return l.file.Write(b)
}

// Printf writes as [fmt.Printf] does.
func (l *Log) Printf(format string, args ...any) {
	if l != nil {
		fmt.Fprintf(l, format, args...)
	}
}

// Logger writes structured records of every level to the file.
func (l *Log) Logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// Close closes the file, after which l discards what it is given. It is not collective.
func (l *Log) Close() error {
	if l == nil || l.file == nil {
		return nil
	}
	file := l.file
	l.file = nil
	return file.Close()
}
