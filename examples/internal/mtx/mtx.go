// Package mtx reads sparse matrices in the coordinate form of the Matrix Market format.
package mtx

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Matrix is a file's entries, as stored.
type Matrix struct {
	Rows, Cols int
	// Mirror is what an entry off the diagonal is multiplied by to give its
	// unstored mirror image: 1 if symmetric, -1 if skew-symmetric, else 0.
	Mirror  float64
	Entries []Entry
}

// Entry counts rows and columns from 0. Its value is 1 in a file that gives only the pattern.
type Entry struct {
	Row, Col int
	Value    float64
}

// Read reads a file. An error names the file and the line.
func Read(path string) (*Matrix, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m, err := parse(transform.NewReader(f, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// parser takes a file's lines in turn.
type parser struct {
	Matrix
	columns  int // the fields on an entry's line; 0 before the banner
	promised int // the entries that the header announces; -1 before the line of sizes
}

func parse(r io.Reader) (*Matrix, error) {
	p := parser{promised: -1}
	lines := bufio.NewScanner(r)
	for number := 1; lines.Scan(); number++ {
		if err := p.line(strings.Fields(strings.ToLower(lines.Text()))); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case p.promised < 0:
		return nil, errors.New("the file ends before the matrix's sizes")
	case len(p.Entries) != p.promised:
		return nil, fmt.Errorf("the file has %d entries, and its header says %d", len(p.Entries), p.promised)
	}
	return &p.Matrix, nil
}

func (p *parser) line(words []string) error {
	switch {
	case len(words) == 0:
		return nil
	case p.columns == 0:
		return p.banner(words)
	case strings.HasPrefix(words[0], "%"):
		return nil
	case p.promised < 0:
		return p.sizes(words)
	}
	return p.entry(words)
}

func (p *parser) banner(words []string) error {
	if len(words) != 5 || strings.TrimLeft(words[0], "%") != "matrixmarket" || words[1] != "matrix" {
		return errors.New(`a Matrix Market file starts with a line such as "%%MatrixMarket matrix coordinate real general"`)
	}
	var known bool
	p.columns = map[string]int{"pattern": 2, "real": 3, "double": 3, "integer": 3}[words[3]]
	p.Mirror, known = map[string]float64{"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}[words[4]]
	switch {
	case words[2] != "coordinate":
		return fmt.Errorf("the form is %q, and only coordinate can be read", words[2])
	case p.columns == 0:
		return fmt.Errorf("the values are %q, and only real, integer and pattern can be read", words[3])
	case !known:
		return fmt.Errorf("%q is none of general, symmetric, skew-symmetric and hermitian", words[4])
	}
	return nil
}

func (p *parser) sizes(words []string) (err error) {
	if len(words) != 3 {
		return fmt.Errorf("%q is not the numbers of rows, columns and entries", strings.Join(words, " "))
	}
	for i, size := range []*int{&p.Rows, &p.Cols, &p.promised} {
		if *size, err = whole("size", words[i], 0, math.MaxInt32); err != nil {
			return err
		}
	}
	if p.Mirror != 0 && p.Rows != p.Cols {
		return fmt.Errorf("a matrix of %d by %d cannot be symmetric", p.Rows, p.Cols)
	}
	return nil
}

func (p *parser) entry(words []string) error {
	if len(words) != p.columns {
		return fmt.Errorf("%q has %d fields, and an entry of this file has %d", strings.Join(words, " "), len(words), p.columns)
	}
	row, err := whole("row", words[0], 1, p.Rows)
	if err != nil {
		return err
	}
	col, err := whole("column", words[1], 1, p.Cols)
	if err != nil {
		return err
	}
	value := 1.0
	if p.columns == 3 {
		if value, err = strconv.ParseFloat(strings.Replace(words[2], "d", "e", 1), 64); err != nil { // Fortran writes 1d-8.
			return fmt.Errorf("value %q is not a number such as -1.5e3", words[2])
		}
	}
	p.Entries = append(p.Entries, Entry{row - 1, col - 1, value})
	return nil
}

func whole(name, word string, low, high int) (int, error) {
	n, err := strconv.Atoi(word)
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("%s %q is not a whole number from %d to %d", name, word, low, high)
	}
	return n, nil
}
