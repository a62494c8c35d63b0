package encoded

import (
	"errors"
	"regexp"
	"strings"
)

// Gob names a box as encoded.boxed[T] or boxed[T], and its value as field boxed[T].Value.
var (
	boxedField = regexp.MustCompile(`field boxed\[(.*)\]\.Value`)
	emptyBox   = regexp.MustCompile(`type encoded\.boxed\[(.*)\] has no exported fields`)
	anyBox     = regexp.MustCompile(`(?:encoded\.)?boxed\[(.*?)\]($|[:;)]| [a-z])`)
)

// unboxed restates an error of gob's in terms of the caller's type.
func unboxed(err error) error {
	text := err.Error()
	if !strings.Contains(text, "boxed[") {
		return err
	}
	text = boxedField.ReplaceAllString(text, "type $1")
	text = emptyBox.ReplaceAllString(text, "type $1 cannot be encoded") // Gob skips a field that is a function or a channel.
	return errors.New(anyBox.ReplaceAllString(text, "$1$2"))
}
