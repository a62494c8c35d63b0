package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes stops a data file that was named by mistake from being read whole.
const maxFileBytes = 1 << 20

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// Getenv is [os.Getenv], or a test's replacement for it. An empty variable counts as not set.
type Getenv func(name string) string

func (getenv Getenv) value(name string) string { return strings.TrimSpace(getenv(name)) }

// source says what set a variable of the environment: a flag of "skein run", or the user.
func (getenv Getenv) source(v Variable) string {
	if slices.Contains(strings.Split(getenv(FlagsVar), ","), v.Name) {
		return "the flag --" + v.Flag
	}
	return "the environment"
}

// Load reads the SKEIN_ settings: the environment overrides the file that
// SKEIN_CONFIG names. An error names the setting and its source.
func Load(getenv Getenv) (Settings, error) {
	s := Default()
	s.sources = map[string]string{}
	err := s.load(skeinVariables, skeinFile, getenv)
	s.findCallBounds()
	return s, err
}

// LoadDropIn is [Load] followed by AdaComp's settings, which apply if the
// library was loaded under AdaComp's name or one of its variables is set.
func LoadDropIn(getenv Getenv, loadedAsAdaComp bool) (Settings, error) {
	s, err := Load(getenv)
	if err == nil {
		err = checkCallBoundNames(getenv)
	}
	if err != nil {
		return s, err
	}
	err = s.loadAdaComp(getenv, loadedAsAdaComp)
	if s.Mode == Observe { // In this mode the report is the only result.
		s.Report = cmp.Or(s.Report, ReportToStderr)
	}
	return s, err
}

// IsPlain reports whether the environment switches both Skein and its report off in so many words, so that the
// drop-in need not be preloaded.
func IsPlain(getenv Getenv) bool {
	if !strings.EqualFold(getenv.value(modeVar), Off.String()) || !strings.EqualFold(getenv.value(reportVar), NoReport) {
		return false
	}
	_, err := LoadDropIn(getenv, false) // The drop-in is still needed to say what is wrong with the others.
	return err == nil
}

// load applies a settings file, if the variable called file names one, and then the environment.
func (s *Settings) load(variables []Variable, file Variable, getenv Getenv) error {
	if path := getenv.value(file.Name); path != "" {
		err := s.readFile(variables, path, getenv)
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return fmt.Errorf("%s%s: %w", file.Name, fromSource(getenv.source(file)), err)
		}
		if err != nil {
			return err
		}
	}
	for _, v := range variables {
		if text := unquote(getenv.value(v.Name)); text != "" {
			if err := s.set(v, text, getenv.source(v)); err != nil {
				return err
			}
			if v.Name == reportVar {
				s.unsetInReport = unsetIn(text, getenv)
			}
		}
	}
	return nil
}

// unquote drops quotes that reach the environment, as they do from a
// container's env-file or a launcher's option.
func unquote(text string) string {
	if len(text) >= 2 && text[0] == text[len(text)-1] && strings.ContainsAny(text[:1], `"'`) {
		return text[1 : len(text)-1]
	}
	return text
}

func (s *Settings) set(v Variable, text, source string) error {
	if err := v.set(s, strings.TrimSpace(text)); err != nil {
		return fmt.Errorf("%s%s: %w", v.Name, fromSource(source), err)
	}
	s.sources[v.Name] = source
	return nil
}

// readFile applies KEY=VALUE lines. As in a shell, a key's last line wins.
func (s *Settings) readFile(variables []Variable, path string, getenv Getenv) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	earlier := map[string]string{}
	lookUpValue := func(name string) string { return cmp.Or(getenv(name), earlier[name]) }
	for i, line := range lineEnd.Split(text, -1) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		source := fmt.Sprintf("line %d of %s", i+1, path)
		m := assignment.FindStringSubmatch(line)
		if m == nil && s.AdaComp != nil && !strings.Contains(line, "=") { // Only AdaComp's file is read once its rules apply.
			s.skipped = append(s.skipped, fmt.Sprintf("%s has no =, and is skipped: %.80q", source, line))
			continue
		}
		if m == nil {
			return fmt.Errorf("%s is not KEY=VALUE or a # comment: %.80q", source, line)
		}
		key := m[1]
		v, err := lookUp(variables, key)
		if err == nil {
			earlier[v.Name], err = readValue(m[2], v.isPath, lookUpValue)
		}
		if err != nil {
			return fmt.Errorf("%s%s: %w", key, fromSource(source), err)
		}
		if err := s.set(v, earlier[v.Name], source); err != nil {
			return err
		}
		if v.Name == reportVar {
			s.unsetInReport = unsetIn(m[2], lookUpValue)
		}
		if strings.HasPrefix(text, TunedHeading) {
			s.tuned = append(s.tuned, source)
		}
	}
	return nil
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	decoded := transform.NewReader(f, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is not a settings file: it is longer than %d bytes", path, maxFileBytes)
	}
	return string(text), err
}

func lookUp(variables []Variable, key string) (Variable, error) {
	var names []string
	for _, v := range variables {
		if strings.EqualFold(v.Name, key) {
			return v, nil
		}
		if !v.ofCall {
			names = append(names, v.Name)
		}
	}
	if len(names) < len(variables) {
		if strings.HasPrefix(strings.ToUpper(key), callBoundPrefix) {
			return Variable{}, noSuchCall(key)
		}
		names = append(names, callBoundPrefix+"<CALL>")
	}
	return Variable{}, fmt.Errorf("unknown key; this file takes %s", strings.Join(names, ", "))
}
