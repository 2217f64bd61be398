package chsink_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
)

type modeArgs = map[string]string

func TestParseModeAllModes(t *testing.T) {
	untested := chsink.Modes()
	for _, c := range []struct {
		name     string
		args     modeArgs
		expected chsink.Mode
	}{
		{"", nil, chsink.Append{}},
		{"append", modeArgs{"atomic": "TRUE"}, chsink.Append{Atomic: true}},
		{"upsert", modeArgs{"Version": " V ", "deleted": "gone"}, chsink.Upsert{Version: "V", Deleted: "gone"}},
		{"replace", modeArgs{"KeepLayout": "1"}, chsink.Replace{KeepLayout: true}},
		{"merge", modeArgs{"keep": "a, b,", "version": "v", "deleted": "d"}, chsink.Merge{Keep: []string{"a", "b"}, Version: "v", Deleted: "d"}},
		{"merge", modeArgs{"unchanged": "same"}, chsink.Merge{Unchanged: "same"}},
		{"delete_insert", nil, chsink.DeleteInsert{}},
		{" Delete+Insert ", nil, chsink.DeleteInsert{}},
		{"window", modeArgs{"column": "n", "start": "-1", "end": "18446744073709551615"}, chsink.Window{Column: "n", Start: int64(-1), End: uint64(math.MaxUint64)}},
		{"snapshot", modeArgs{"updated_at": "at"}, chsink.Snapshot{UpdatedAt: "at"}},
		{"snapshot", modeArgs{"observed_at": "seen"}, chsink.Snapshot{ObservedAt: "seen"}},
		{
			"snapshot",
			modeArgs{"check": "a,b", "close-missing": "true", "valid_from": "f", "valid_to": "t"},
			chsink.Snapshot{Check: []string{"a", "b"}, CloseMissing: true, ValidFrom: "f", ValidTo: "t"},
		},
	} {
		mode, err := chsink.ParseMode(c.name, c.args)
		require.NoError(t, err)
		require.Equal(t, c.expected, mode)
		untested = slices.DeleteFunc(untested, func(name string) bool { return name == c.name })
	}
	require.Empty(t, untested)
}

func TestParseModeWindowBoundTimeAndOffset(t *testing.T) {
	for text, expected := range map[string]string{
		"2026-09-01":                 "2026-09-01T00:00:00Z",
		"2026-09-01 12:30":           "2026-09-01T12:30:00Z",
		"2026-09-01t12:30:15.25z":    "2026-09-01T12:30:15.25Z",
		"2026-09-01 12:30:15+09":     "2026-09-01T12:30:15+09:00",
		"2026-09-01T12:30:15+0530":   "2026-09-01T12:30:15+05:30",
		"2026-09-01 12:30:15 -03:00": "2026-09-01T12:30:15-03:00",
		"2026-09-01T00:00+09:00":     "2026-09-01T00:00:00+09:00",
	} {
		mode, err := chsink.ParseMode("window", modeArgs{"column": "at", "start": text, "end": "2027-01-01"})
		require.NoError(t, err)
		require.Equal(t, expected, mode.(chsink.Window).Start.(time.Time).Format(time.RFC3339Nano))
	}
}

func TestParseModeInvalidArguments(t *testing.T) {
	for phrase, c := range map[string]struct {
		name string
		args modeArgs
	}{
		`"marge" is unknown; use one of append`: {"marge", nil},
		`"?" is unknown`:                        {"?", nil},
		"its arguments are: keep, version":      {"merge", modeArgs{"kep": "a"}},
		"its arguments are: none":               {"delete_insert", modeArgs{"version": "v"}},
		"has it twice":                          {"replace", modeArgs{"keep_layout": "1", "KeepLayout": "0"}},
		"must be true or false":                 {"append", modeArgs{"atomic": "maybe"}},
		`start is "01/09/2026"`:                 {"window", modeArgs{"column": "d", "start": "01/09/2026", "end": "2027-01-01"}},
		`end is ""`:                             {"window", modeArgs{"column": "d", "start": "1"}},
	} {
		_, err := chsink.ParseMode(c.name, c.args)
		require.ErrorIs(t, err, chsink.ErrInvalidTable)
		require.ErrorContains(t, err, phrase)
	}
}
