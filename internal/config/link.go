package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Link is the speed of a link in bits per second, or zero if none is given.
type Link float64

var linkSyntax = regexp.MustCompile(`^([0-9.]+) *([mMgG])(?:(?i:bits?(?:/s)?)|bps|b/s|b)?$`)

// ParseLink reads a rate such as 100mbit, 2.5gbit or 10Gbit/s.
func ParseLink(text string) (Link, error) {
	if m := linkSyntax.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		unit := 1e6
		if strings.EqualFold(m[2], "g") {
			unit = 1e9
		}
		if n, err := strconv.ParseFloat(m[1], 64); err == nil && n*unit >= 1e6 && n*unit <= 1e12 {
			return Link(n * unit), nil
		}
	}
	return 0, fmt.Errorf("%q is not a rate in bits per second from 1mbit to 1000gbit, such as 100mbit or 2.5gbit", text)
}

func (l Link) String() string {
	if l < 1e9 {
		return fmt.Sprintf("%g Mbit/s", l/1e6)
	}
	return fmt.Sprintf("%g Gbit/s", l/1e9)
}
