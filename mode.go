package chsink

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/mode"
)

// Mode determines how a run's rows are combined with the stored rows. Only this package's types implement it.
type Mode interface{ toInternal() mode.Mode }

func toInternalMode(m Mode) mode.Mode {
	if v := reflect.ValueOf(m); m == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		m = Append{}
	}
	return m.toInternal()
}

// Append adds rows to a MergeTree, which is ordered by the primary key if the table has one. Rows become visible during the run.
type Append struct {
	// Atomic stages the rows, and Commit adds all of them or none. No stored part is rewritten.
	Atomic bool
}

func (m Append) toInternal() mode.Mode { return mode.Append(m) }

// Upsert keeps the newest row for each primary key in a ReplacingMergeTree, which is read with FINAL. Rows become visible during the run.
type Upsert struct {
	// Version names a non-nullable timestamp or integer field; the row with the highest value wins.
	// Among equal versions, and if Version is empty, the last row written wins.
	Version string
	// Deleted names a bool field, and requires Version. A row where that field is true deletes its key, and may hold NULL in every
	// field but the key, the version, and the fields in which a TTL or a constraint of the table requires a value.
	Deleted string
}

func (m Upsert) toInternal() mode.Mode { return mode.Upsert(m) }

// Replace replaces all rows of the table with the run's rows, at Commit. The new table has the schema's columns, and inherits every
// property that the declaration does not specify: see [Layout.DropUndeclared].
type Replace struct {
	// KeepLayout keeps the live table's whole definition, including its column types, even where Layout differs.
	KeepLayout bool
}

func (m Replace) toInternal() mode.Mode { return mode.Replace(m) }

// Merge replaces, at Commit, the stored row of each incoming primary key, and inserts the rows with new keys. The table has one row for
// each key without FINAL, and a key may move between partitions. A column that the schema lacks keeps its stored value, or the value that
// the run wrote for the key under another schema.
type Merge struct {
	// Keep names fields that are written only for a new key. For an existing key they keep their stored values.
	Keep []string
	// Version names a non-nullable timestamp or integer field. Among incoming rows with the same key the highest version wins,
	// and then the last row written. An incoming row does not replace a stored row with a higher version.
	Version string
	// Deleted names a bool field. A row where that field is true removes its key, and may hold NULL in every field but the key
	// and the version. No tombstone is stored, so a later run can insert an older version of the key.
	Deleted string
	// Unchanged names a field of type list of text, which is not stored. In each row the list names the fields for which the row has no
	// value, and their cells are ignored. Such a field keeps its value from the key's previous row in the run, or else from the stored row.
	// For a new key, and after a delete, it gets its column's default. A null or empty list means that all fields are present. Listing an
	// unknown field, a key, the version or the deleted flag causes a [ValueError].
	Unchanged string
}

func (m Merge) toInternal() mode.Mode {
	m.Keep = append([]string(nil), m.Keep...)
	return mode.Merge(m)
}

// DeleteInsert removes, at Commit, all stored rows of each incoming primary key, and inserts every incoming row.
// The key need not be unique.
type DeleteInsert struct{}

func (m DeleteInsert) toInternal() mode.Mode { return mode.DeleteInsert(m) }

// Window replaces, at Commit, the stored rows with Start <= Column < End with the run's rows. An empty run clears the window, and an
// incoming row outside the window causes a [ValueError].
type Window struct {
	Column string // a date, timestamp or integer field
	// Start and End are both time.Time or both integers, or driver.Valuers that return them. For a date column, or a timestamp column
	// without a zone, a bound's zone is ignored. For a date column, a bound's time of day must be midnight.
	Start, End any
}

func (m Window) toInternal() mode.Mode {
	return mode.Window{Column: m.Column, Start: mode.NewBound(m.Start), End: mode.NewBound(m.End)}
}

// Snapshot keeps the history of each primary key (a type 2 dimension). Commit closes the current version of each changed key and opens a
// new version. A run must hold each key at most once, or once for each ObservedAt, and repeating a run changes nothing.
type Snapshot struct {
	// UpdatedAt names a timestamp or date field. A strictly newer value is a change, which takes effect at that time.
	UpdatedAt string
	// Check names the fields that are compared to detect a change, which takes effect at the commit time. NULL equals NULL. With neither
	// UpdatedAt nor Check, every field is compared. Check is unrelated to [Table.Checks], which validate rows.
	Check []string
	// CloseMissing closes the current version of each key that is absent from the run. A key that reappears gets a new version.
	CloseMissing bool
	// ValidFrom (inclusive) and ValidTo (exclusive; NULL while current) name the columns that the mode adds.
	// Default: valid_from and valid_to.
	ValidFrom, ValidTo string
	// ObservedAt names a timestamp or date field that holds the time at which the row was observed. The result equals loading each distinct
	// time as a separate run, in order, with that time as the commit time. The field is never compared to detect a change, and may be the
	// UpdatedAt field. A row that is not later than its key's stored history (with CloseMissing, the table's) is skipped and counted in
	// [WarnObservationSkipped].
	ObservedAt string
}

func (m Snapshot) toInternal() mode.Mode {
	m.Check = append([]string(nil), m.Check...)
	return mode.Snapshot(m)
}

// modeParsers has a function for each mode, which builds the mode from text arguments. Modes lists the names by calling each function
// without arguments, so ParseMode accepts only the modes in this list.
var modeParsers = []func(*mode.Args) Mode{
	func(a *mode.Args) Mode { return Append{Atomic: a.ReadBool("atomic")} },
	func(a *mode.Args) Mode { return Upsert{Version: a.ReadText("version"), Deleted: a.ReadText("deleted")} },
	func(a *mode.Args) Mode { return Replace{KeepLayout: a.ReadBool("keep_layout")} },
	func(a *mode.Args) Mode {
		return Merge{Keep: a.ReadList("keep"), Version: a.ReadText("version"), Deleted: a.ReadText("deleted"), Unchanged: a.ReadText("unchanged")}
	},
	func(*mode.Args) Mode { return DeleteInsert{} },
	func(a *mode.Args) Mode {
		return Window{Column: a.ReadText("column"), Start: a.ReadBound("start"), End: a.ReadBound("end")}
	},
	func(a *mode.Args) Mode {
		return Snapshot{
			UpdatedAt: a.ReadText("updated_at"), Check: a.ReadList("check"), CloseMissing: a.ReadBool("close_missing"),
			ValidFrom: a.ReadText("valid_from"), ValidTo: a.ReadText("valid_to"), ObservedAt: a.ReadText("observed_at"),
		}
	},
}

// Modes returns the names that [ParseMode] accepts.
func Modes() (names []string) {
	for _, parse := range modeParsers {
		names = append(names, parse(mode.NewArgs(nil)).toInternal().Name())
	}
	return names
}

// ParseMode builds a mode from text settings. name is the name of the mode's type and the keys of args are its field names, in any letter
// case and with or without underscores: "upsert" with "version", "replace" with "keep_layout". Lists are separated by commas. A window's
// bound is an integer, or an ISO 8601 date or time, in UTC unless it has an offset. An empty name means append. An unknown name or key
// causes [ErrInvalidTable].
func ParseMode(name string, args map[string]string) (Mode, error) {
	normalizedName, names := mode.NormalizeName(cmp.Or(strings.TrimSpace(name), "append")), Modes()
	i := slices.IndexFunc(names, func(known string) bool { return mode.NormalizeName(known) == normalizedName })
	if i < 0 {
		return nil, withRetrySafety(nil, fmt.Errorf("%w: mode %q is unknown; use one of %s", ErrInvalidTable, name, strings.Join(names, ", ")))
	}
	modeArgs := mode.NewArgs(args)
	parsed := modeParsers[i](modeArgs)
	if err := modeArgs.Err(names[i]); err != nil {
		return nil, withRetrySafety(nil, err)
	}
	return parsed, nil
}
