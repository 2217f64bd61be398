package report

import (
	"fmt"
	"slices"
	"strings"
)

// The sentinel errors. The root package documents them.
var (
	ErrInvalidTable          = NewSentinel("invalid table declaration")
	ErrSchemaMismatch        = NewSentinel("schema mismatch")
	ErrUnknownTable          = NewSentinel("unknown table")
	ErrOutcomeUnknown        = NewSentinel("outcome unknown")
	ErrConflict              = NewSentinel("conflict with another writer")
	ErrPublishedWithConflict = NewSentinel("published, in conflict with another client")
	ErrCheckFailed           = NewSentinel("check failed")
)

// The kinds of ErrConflict that a repeat cannot fix.
var (
	ErrFenced             = fmt.Errorf("%w: the stream was opened again or removed", ErrConflict)
	ErrPersistentConflict = fmt.Errorf("%w", ErrConflict)
)

// ErrMaskedSecret is the error for a definition that the sink would have to copy without its secrets.
var ErrMaskedSecret = fmt.Errorf("%w: the table's definition has a secret, such as a key, that the server shows as [HIDDEN], so the sink cannot copy it; "+
	"use Append, Upsert or Replace with KeepLayout in a plain run on one server, move the secret into a function or the server's configuration, "+
	"or show it to this user with format_display_secrets_in_show_and_select", ErrSchemaMismatch)

// Problems collects validation messages, so that one error can list them all.
type Problems []string

func (p *Problems) Addf(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

// Err returns an error that wraps sentinel and lists the problems, or nil if p is empty.
func (p Problems) Err(sentinel error) error {
	switch len(p) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%w: %s", sentinel, p[0])
	}
	return fmt.Errorf("%w:\n- %s", sentinel, strings.Join(p, "\n- "))
}

// WrapTableError prefixes err with the table name. It returns nil for a nil err.
func WrapTableError(name string, err error) error {
	if err == nil {
		return nil
	}
	return Annotate(fmt.Errorf("table %q: %w", name, err), "table %q", name)
}

// JoinHints joins the non-empty hints as alternatives. If all are empty, it suggests another table name.
func JoinHints(hints ...string) string {
	hints = slices.DeleteFunc(slices.Clone(hints), func(hint string) bool { return hint == "" })
	if len(hints) == 0 {
		return "write to a table of another name"
	}
	return strings.Join(hints, "; or ")
}

// HintIf returns hint if applies is true, and otherwise "", which JoinHints omits. It is for hints only.
func HintIf(applies bool, hint string) string {
	if applies {
		return hint
	}
	return ""
}
