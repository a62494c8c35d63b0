package report

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// A partial report lags by a twentieth of the run, within these limits.
const (
	lagDivisor        = 20
	leastLag, mostLag = 250 * time.Millisecond, time.Minute
)

// Writer is rank 0's way to the report's destination. Nothing can be done once a job is being
// killed, so until it ends the Writer keeps a partial report in the file. A nil *Writer writes nothing.
type Writer struct {
	path    string // empty for stderr
	soFar   func() *Document
	started time.Time

	mu             sync.Mutex
	timer          *time.Timer
	closed, warned bool
}

// NewWriter takes a value of [config.Settings.Report], and the folder that it is relative to.
// Any goroutine may call soFar, until the Writer is closed.
func NewWriter(dest, dir string, soFar func() *Document) *Writer {
	w := &Writer{soFar: soFar, started: time.Now()}
	if dest == config.ReportToStderr {
		return w
	}
	if w.path = dest; !filepath.IsAbs(dest) && dir != "" {
		w.path = dir + string(filepath.Separator) + dest // Join would take a .. after a link wrongly.
	}
	w.refresh()
	return w
}

func (w *Writer) refresh() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	data, err := w.soFar().marshal()
	if err == nil {
		err = replace(w.path, data)
	}
	if errors.Is(err, errNotRegular) {
		return
	}
	if err != nil && !w.warned {
		w.warned = true
		fmt.Fprintf(os.Stderr, "skein: SKEIN_REPORT: a job that is cut short will leave no report: %v\n", err)
	}
	w.timer = time.AfterFunc(min(max(time.Since(w.started)/lagDivisor, leastLag), mostLag), w.refresh)
}

// Close writes the last report. If the file cannot be written, the table goes to stderr, so that
// the run's counts are not lost, and the error says so. Only the first Close or Abandon has an effect.
func (w *Writer) Close(d *Document) error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	if w.closed = true; w.timer != nil {
		w.timer.Stop()
	}
	if w.path == "" {
		_, err := os.Stderr.WriteString(d.Table())
		return err
	}
	data, err := d.marshal()
	if err == nil {
		err = WriteFile(w.path, data)
	}
	if err != nil {
		fmt.Fprint(os.Stderr, d.Table())
		return fmt.Errorf("SKEIN_REPORT: the report went to stderr instead: %w", err)
	}
	return nil
}

// Abandon is Close for a job that is failing, with the figures so far.
func (w *Writer) Abandon() error {
	if w == nil {
		return nil
	}
	return w.Close(w.soFar())
}

func (d *Document) marshal() ([]byte, error) {
	data, err := json.MarshalIndent(d, "", "  ")
	return append(data, '\n'), err
}

// WriteFile leaves a file either as it was or whole. Only what cannot be replaced is written in
// place: a device, a pipe, or a file in a folder that is closed to us.
func WriteFile(path string, data []byte) error {
	err := replace(path, data)
	if errors.Is(err, errNotRegular) || errors.Is(err, fs.ErrPermission) {
		return os.WriteFile(path, data, 0o666)
	}
	return err
}

var errNotRegular = errors.New("it is not a regular file")

// replace follows no link, since /dev/stdout is one, and may lead to the job's own log.
func replace(path string, data []byte) error {
	old, err := os.Lstat(path)
	if err == nil && !old.Mode().IsRegular() {
		return errNotRegular
	}
	dir, _ := filepath.Split(path)
	temporary := dir + ".skein-" + rand.Text()
	if err = os.WriteFile(temporary, data, 0o666); err == nil && old != nil {
		err = os.Chmod(temporary, old.Mode().Perm())
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // It may never have been made.
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	return nil
}
