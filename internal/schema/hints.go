package schema

import (
	"strconv"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/validate"
)

// FormatRebuildHint returns the hint to rebuild a table with storage s. It is empty if a rebuild would fail; report.JoinHints skips empty hints.
func (d *Declaration) FormatRebuildHint(s ddl.Storage) string {
	const effect = " for one run that starts with this schema, which rebuilds the table and discards all its stored rows"
	switch {
	case d.Unmanaged || s.IsReplicated() || !validate.IsReplaceable(s):
		return ""
	case d.Traits.Bounds != nil:
		return "use Replace" + effect
	}
	return "set FullRefresh" + effect
}

// FormatDeduplicationHint returns the hint to add a deduplication window to t.
func FormatDeduplicationHint(t ddl.Table) string {
	switch {
	case !t.Exists:
		return "that table is not visible to this user; grant SHOW TABLES and SHOW COLUMNS on it"
	case !t.Storage.IsMergeTree():
		return "only a table of the MergeTree family can have a deduplication window"
	}
	return "to make retries safe: " + NewAddWindowStatement(t).SQL
}

// NewAddWindowStatement returns the statement that adds a deduplication window to live.
func NewAddWindowStatement(live ddl.Table) ddl.Statement {
	return ddl.SetSetting(live.Name, live.Storage.GetDeduplicationSetting(), strconv.Itoa(DeduplicationWindow))
}
