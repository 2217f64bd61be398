package mode

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/report"
)

var separators = regexp.MustCompile(`[^\pL\pM\pN]+`)

// NormalizeName removes case and separators, so that delete_insert, delete+insert and DeleteInsert are equal.
func NormalizeName(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "") }

// Args are a mode's arguments as text. Each argument is read once, and Err returns the accumulated problems.
type Args struct {
	unread     map[string]string
	knownNames []string
	problems   report.Problems
}

// NewArgs copies values.
func NewArgs(values map[string]string) *Args { return &Args{unread: maps.Clone(values)} }

// Err reports the malformed and the unread arguments of mode.
func (a *Args) Err(mode string) error {
	for _, key := range slices.Sorted(maps.Keys(a.unread)) {
		a.problems.Addf("mode %s takes no %q, or has it twice; its arguments are: %s", mode, key, cmp.Or(strings.Join(a.knownNames, ", "), "none"))
	}
	return a.problems.Err(report.ErrInvalidTable)
}

// ReadText returns the argument name, or "" if it is absent.
func (a *Args) ReadText(name string) string {
	a.knownNames = append(a.knownNames, name)
	for key, value := range a.unread {
		if NormalizeName(key) == NormalizeName(name) {
			delete(a.unread, key)
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// ReadBool parses the argument name as a bool, which defaults to false.
func (a *Args) ReadBool(name string) bool {
	text := a.ReadText(name)
	value, err := strconv.ParseBool(strings.ToLower(cmp.Or(text, "false")))
	if err != nil {
		a.problems.Addf("%s is %q, and must be true or false", name, text)
	}
	return value
}

// ReadList parses the argument name as a comma-separated list.
func (a *Args) ReadList(name string) []string {
	var items []string
	for item := range strings.SplitSeq(a.ReadText(name), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// ReadBound parses the argument name as an integer or a time, for NewBound.
func (a *Args) ReadBound(name string) any {
	text := a.ReadText(name)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n
	}
	compact := strings.ReplaceAll(strings.Replace(strings.ToUpper(text), " ", "T", 1), " ", "")
	for _, timeLayout := range []string{"", "T15:04", "T15:04:05"} {
		for _, offsetLayout := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(time.DateOnly+timeLayout+offsetLayout, compact); err == nil && (timeLayout != "" || offsetLayout == "") {
				return t
			}
		}
	}
	a.problems.Addf("%s is %q, and must be an integer, or a date or time such as 2026-09-01 or 2026-09-01T12:00:00Z", name, text)
	return nil
}
