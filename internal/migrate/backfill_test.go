package migrate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNeedsBackfillAndDefaultChangesKind(t *testing.T) {
	for _, c := range []struct {
		from, to                   string
		needsBackfill, changesKind bool
	}{
		{"Int8", "Int64", false, false},
		{"Int8", "Nullable(Int8)", true, false},
		{"Array(Int8)", "Array(Nullable(Int8))", true, false},
		{"Date", "Date32", true, false},
		{"Int8", "String", false, true},
		{"Nullable(Int8)", "Nullable(String)", false, false},
		{"Int8 DEFAULT 1", "Nullable(Int8)", false, false},
		{"Int8 DEFAULT 1", "Int64", true, false},
		{"Int64 DEFAULT 1", "Float64", true, true},
		{"Int8 ALIAS 1", "String", false, false},
	} {
		from, to := parseColumn(t, c.from), parseColumn(t, c.to).Type
		assert.Equal(t, c.needsBackfill, needsBackfill(from, to), c)
		assert.Equal(t, c.changesKind, defaultChangesKind(from, to), c)
	}
}
