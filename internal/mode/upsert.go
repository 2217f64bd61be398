package mode

import (
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/validate"
)

// Upsert relies on a ReplacingMergeTree to keep the newest row of each key.
type Upsert struct{ Version, Deleted string }

func (Upsert) Name() string          { return "upsert" }
func (Upsert) Effect() schema.Effect { return schema.Inserts }

func (m Upsert) Traits() schema.Traits {
	args := omitEmpty(m.Version, m.Deleted)
	return schema.Traits{IsKeyed: true, IdentityFields: args, DeletedField: m.Deleted, UsesReplacingEngine: true, EngineArgs: args}
}

func (m Upsert) CheckFields(d *schema.Declaration, problems *report.Problems) {
	checkVersion(d, m.Version, problems)
	if m.Deleted != "" && m.Version == "" {
		problems.Addf("Deleted needs a Version, to order a delete among the writes of its key")
	}
	checkDeleted(d, m.Deleted, problems)
}

func (Upsert) CheckTable(d *schema.Declaration, table schema.TableDefinition, hints ...string) (_ report.Problems, warnings []report.Warning) {
	if !validate.KeyDeterminesPartition(table.Storage, d.PrimaryKey) {
		warnings = append(warnings, report.Warnf(report.WarnPartitionOutsideKey, "", "PARTITION BY %s uses a column outside the PrimaryKey: "+
			"a key that changes partition keeps its old row there, which only FINAL hides; Merge moves such rows", table.Storage.PartitionBy))
	}
	return validate.CheckUpsertTable(table.Columns, table.Storage, d.PrimaryKey, d.Traits.EngineArgs, d.HasServerVersion(table), hints...), warnings
}

func (Upsert) BuildScopePredicate(Input) string        { return "" }
func (Upsert) BuildSteps(in Input, _ StoredRows) Steps { return in.buildCopySteps() }
