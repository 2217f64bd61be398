package schema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/schema"
)

func TestRebuildHintIsEmptyIfRebuildWouldFail(t *testing.T) {
	managed, storage := mustDeclare(t, schema.Table{}), ddl.ParseStorage(sortedByID)
	assert.Contains(t, managed.FormatRebuildHint(storage), "set FullRefresh")
	assert.Empty(t, managed.FormatRebuildHint(ddl.ParseStorage("Replicated"+sortedByID)))
	assert.Empty(t, managed.FormatRebuildHint(ddl.ParseStorage("Distributed(c, d, t)")))
	assert.Empty(t, mustDeclare(t, schema.Table{Unmanaged: true}).FormatRebuildHint(storage))
	managed.Traits = mode.Window{}.Traits()
	assert.Contains(t, managed.FormatRebuildHint(storage), "use Replace")
}

func TestDeduplicationHintDependsOnEngine(t *testing.T) {
	for expected, table := range map[string]ddl.Table{
		"grant SHOW TABLES": {},
		"MergeTree family":  parseTable(t, "id Int64", "Memory"),
		"SETTING non_replicated_deduplication_window = 10000": parseTable(t, "id Int64", sortedByID),
		"SETTING replicated_deduplication_window = 10000":     parseTable(t, "id Int64", "Replicated"+sortedByID),
	} {
		assert.Contains(t, schema.FormatDeduplicationHint(table), expected)
	}
}
