// Package stage creates, alters, fills, truncates and seals the temporary tables that hold a run's rows until its commit.
package stage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Kind is the layout of a stage.
type Kind int

// The kinds.
const (
	Publishable Kind = iota // has the definition that the live table will have, so its parts can be published
	Sequenced               // keeps every row with its ddl.SequenceColumn, for a mode's queries
	Insertable              // is sorted by ddl.SequenceColumn, for INSERT SELECT into the live table
)

// Stage holds the rows of a staged table on one node.
type Stage struct {
	*lease.Lease
	Diff       migrate.Difference     // the difference for the first declaration
	Name       sqltext.TableName      // the table that receives the rows
	Template   sqltext.TableName      // a table with the definition that the live table will have; equal to Name for a Publishable stage
	Definition schema.TableDefinition // the definition of Template
	Truncates  bool                   // a stream's commit discards the stored rows first

	// Set by Seal.
	UUID       string
	RowCount   int64
	Partitions []string // set only for a stream's append from a Publishable stage

	fencedName sqltext.TableName
}

// IsSequenced reports whether the stage has ddl.SequenceColumn, and keeps every row.
func (s *Stage) IsSequenced() bool { return s.Name != s.Template }

// KeepsStoredRows reports whether any stored row can remain after the commit.
func (s *Stage) KeepsStoredRows() bool { return s.Diff.KeepsStoredRows() && !s.Truncates }

var (
	deduplicationWindow = strconv.Itoa(schema.DeduplicationWindow)
	sequencedStorage    = ddl.UnsortedStorage.WithSetting(ddl.DeduplicationSetting, deduplicationWindow)
)

// GetStorage returns the storage clause of the stage.
func (s *Stage) GetStorage() ddl.Storage {
	if s.IsSequenced() {
		return s.Replication.BuildTempTableStorage(sequencedStorage)
	}
	return s.Replication.BuildTempTableStorage(s.Definition.Storage.WithSettings(s.Diff.BuildTemplateSettings()))
}

func (s *Stage) createTables(ctx context.Context, kind Kind, warnings *report.Warnings) error {
	if err := s.Exec(ctx, s.Diff.CreateDatabase()...); err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	newStep := func(statements ...ddl.Statement) func() error {
		return func() error {
			err := s.Exec(ctx, statements...)
			if transport.IsInvalidStatement(err) {
				err = s.Diff.ExplainInherited(err)
			}
			if err != nil {
				return fmt.Errorf("create its stage: %w", err)
			}
			return nil
		}
	}
	var createStage []ddl.Statement
	switch kind {
	case Publishable:
		s.Template = s.Name
	case Sequenced:
		s.Template, createStage = s.NewTable(), []ddl.Statement{s.newSequencedDDL()}
	case Insertable:
		s.Template, createStage = s.NewTable(), s.NewInsertableDDL(s.Name, s.Definition, s.Diff.Live)
	}
	var probeErr error
	err := s.RunParallel(
		func() error {
			return s.Start(ctx, warnings, newStep(s.Diff.BuildDDL(s.Template)...), newStep(createStage...))
		},
		func() error { probeErr = s.probeExchange(ctx, s.mayExchange(s.Diff.Change)); return nil })
	if err == nil && transport.IsMissingTableOrColumn(probeErr) { // a sweeper dropped the probe tables before the marker existed
		probeErr = s.probeExchange(ctx, s.mayExchange(s.Diff.Change))
	}
	return cmp.Or(err, probeErr)
}

func (s *Stage) newSequencedDDL() ddl.Statement {
	columns, traits := slices.Clone(s.Definition.Columns), s.Diff.Traits
	isEphemeral := func(c ddl.Column) bool { return c.DefaultKind == "EPHEMERAL" } // the commit needs its values
	// An expression could throw on the zero that replaces an unchanged field. Only an expression over an EPHEMERAL field is read from the stage.
	omitsExpressions := traits.UnchangedField != "" && !slices.ContainsFunc(columns, isEphemeral)
	for i, column := range columns {
		if omitsExpressions || isEphemeral(column) {
			columns[i] = ddl.Column{Name: column.Name, Type: column.Type}
		}
		columns[i].Codec = ""
		if column.IsEncrypted() {
			columns[i].Codec = column.Codec
		}
	}
	return ddl.CreateTable(s.Name, append(columns, rewrite.ListStageColumns(traits)...), s.Replication.BuildTempTableStorage(newSequencedStorage(s.Definition)))
}

// NewInsertableDDL returns the statements that create table as an Insertable stage. It has the constraints of live, because a
// row that violates a constraint must fail before the commit is recorded.
func (s *Stage) NewInsertableDDL(table sqltext.TableName, definition schema.TableDefinition, live ddl.Table) []ddl.Statement {
	storage := newSequencedStorage(definition)
	storage.OrderBy = ddl.SequenceColumn
	statements := []ddl.Statement{ddl.CreateTable(table, slices.Concat(definition.Columns, rewrite.ListStageColumns(schema.Traits{})), s.Replication.BuildTempTableStorage(storage))}
	for _, element := range live.ListElements() {
		if constraint, ok := strings.CutPrefix(element, "CONSTRAINT "); ok {
			statements = append(statements, ddl.AddConstraint(table, constraint))
		}
	}
	return statements
}

func newSequencedStorage(definition schema.TableDefinition) ddl.Storage {
	storage := sequencedStorage.WithDisksOf(definition.Storage)
	if value, ok := definition.Storage.Settings["share_nested_offsets"]; ok {
		return storage.WithSetting("share_nested_offsets", value)
	}
	return storage
}

func (s *Stage) alterColumns(ctx context.Context, change ddl.ColumnChange) error {
	if err := s.probeExchange(ctx, s.mayExchange(change)); err != nil {
		return err
	}
	statements := change.BuildStatements(s.Template)
	if s.IsSequenced() {
		statements = append(statements, change.BuildStatements(s.Name)...)
	}
	if err := s.Exec(ctx, statements...); err != nil {
		return s.ExplainError(ctx, err)
	}
	s.Definition = s.Definition.Apply(change)
	return nil
}

// UpdateName records that the table from, if it is the stage or the template, now has the name to.
func (s *Stage) UpdateName(from, to sqltext.TableName) {
	for _, name := range []*sqltext.TableName{&s.Name, &s.Template} {
		if *name == from {
			*name = to
		}
	}
}

// Replace makes the complete table name, which was built for the table live, the stage. The former stage is kept, since a record may name it.
func (s *Stage) Replace(ctx context.Context, name, template sqltext.TableName, definition schema.TableDefinition, live ddl.Table) error {
	next := *s
	next.Name, next.Template, next.Definition, next.Diff.Live = name, template, definition, live
	err := s.RunParallel(
		func() (err error) { next.UUID, err = catalog.ReadUUID(ctx, s.Session, name); return err },
		func() error { return next.readPartitions(ctx) })
	if err == nil {
		*s = next
	}
	return err
}

// Restore makes the table name, which another run sealed, the stage. Its columns are taken as the columns that live had when the rows were written.
func (s *Stage) Restore(ctx context.Context, name sqltext.TableName, uuid string, live ddl.Table) error {
	if err := s.Sync(ctx, name); err != nil {
		return err
	}
	table, err := catalog.ReadExistingTable(ctx, s.Session, name)
	if err != nil {
		return err
	}
	s.Name, s.Template, s.UUID = name, name, uuid
	if _, isSequenced := table.Columns.IndexByName()[ddl.SequenceColumn]; isSequenced {
		s.Template = sqltext.TableName{} // each build creates one, because the stage's definition is not the live table's
	}
	table.Name, table.Columns = live.Name, slices.DeleteFunc(table.Columns, func(c ddl.Column) bool { return strings.HasPrefix(c.Name, ddl.ReservedPrefix) })
	table.Storage = table.Storage.WithSetting(ddl.PartUUIDsSetting, live.Storage.Settings[ddl.PartUUIDsSetting])
	s.Diff.Live, s.Definition = table, schema.NewTableDefinition(table)
	return s.readPartitions(ctx)
}
