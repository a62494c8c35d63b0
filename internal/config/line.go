package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	escape    = `\\[$"'\\ #~` + "`]"
	expansion = `\$\{[^}]*\}?|\$\w+|\$[($]|` + "`"
)

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?([\w.]+)(?:\s*=|:\s)(.*)$`)
	// A value is made of pieces. Text that these do not match stands for itself.
	barePiece   = regexp.MustCompile(`'[^']*'|"(?:\\.|[^"\\])*"|^["']|^~(?:/|$)|\s*#.*|` + escape + `|` + expansion)
	pathPiece   = regexp.MustCompile(strings.Replace(barePiece.String(), `\s*#`, `\s+#`, 1))
	quotedPiece = regexp.MustCompile(escape + `|` + expansion)
	reference   = regexp.MustCompile(`^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::-([^{]*))?\})$`)
)

// readValue reads what follows the equals sign as a shell does, except that spaces need no quotes,
// and that # starts a comment even within a word unless the value is a path.
func readValue(text string, isPath bool, getenv Getenv) (string, error) {
	pieces := barePiece
	if isPath {
		pieces = pathPiece
	}
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "#") {
		return "", nil
	}
	return expand(pieces, text, getenv)
}

// unsetIn names the variables that a path refers to, as it was written, and that have no value.
func unsetIn(text string, getenv Getenv) (names []string) {
	const separator = "\x00" // No variable can hold this byte.
	expanded, _ := readValue(text, true, func(name string) string {
		if strings.Contains(text, "${"+name+":-") {
			return getenv(name)
		}
		return cmp.Or(getenv(name), separator+name+separator)
	})
	for i, piece := range strings.Split(expanded, separator) {
		if i%2 == 1 && !slices.Contains(names, piece) {
			names = append(names, piece)
		}
	}
	return names
}

func expand(pieces *regexp.Regexp, text string, getenv Getenv) (value string, err error) {
	value = pieces.ReplaceAllStringFunc(text, func(piece string) (meaning string) {
		if err == nil {
			meaning, err = expandPiece(piece, getenv)
		}
		return meaning
	})
	return value, err
}

func expandPiece(piece string, getenv Getenv) (string, error) {
	switch piece[0] {
	case '\\':
		return piece[1:], nil
	case '~':
		return getenv("HOME") + piece[1:], nil
	case '\'', '"':
		if len(piece) == 1 {
			return "", errors.New("the quote is not closed on its line")
		}
		if piece[0] == '\'' {
			return piece[1 : len(piece)-1], nil
		}
		return expand(quotedPiece, piece[1:len(piece)-1], getenv)
	case '$', '`':
		m := reference.FindStringSubmatch(piece)
		if m == nil {
			return "", fmt.Errorf("%q needs a shell; a settings file expands only $NAME, ${NAME} and ${NAME:-DEFAULT}", piece)
		}
		if value := getenv(m[1] + m[2]); value != "" {
			return value, nil
		}
		return expand(pathPiece, m[3], getenv)
	}
	return "", nil // a comment
}
