package main

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/chsink/chsink"
)

const deletedField, unchangedField = "_deleted", "_unchanged"

// replicatedTable is one table that the copier follows.
type replicatedTable struct {
	name string
	tableState
	batch *rowBatch // nil until the table is declared for the stream
}

// tableState is the part of the stream's position that describes one table.
type tableState struct {
	SnapshotLSN pglogrepl.LSN `json:"Copied"` // the last full copy has every transaction before this LSN; 0 if a full copy is required
	// CopyID is the comment of deletedField in ClickHouse. A rebuild is not part of a stream's commit, so a copier that
	// crashed or was fenced can have replaced the table, which then has another CopyID.
	CopyID string
	tableDefinition
}

// isStoredIn reports whether stored is still the table that the copier has written.
func (s tableState) isStoredIn(stored storedColumns) bool {
	return stored.hasColumn(deletedField) && stored[deletedField].comment == s.CopyID && stored.hasAllColumns(s.Columns)
}

func (c *copier) declareMerge(t *replicatedTable) chsink.Table {
	declared := declareTable(t.name, t.Columns,
		arrow.Field{Name: deletedField, Type: arrow.FixedWidthTypes.Boolean},
		arrow.Field{Name: unchangedField, Type: arrow.ListOf(arrow.BinaryTypes.String)})
	declared.Mode = chsink.Merge{Deleted: deletedField, Unchanged: unchangedField}
	declared.BypassViews = c.bypassViews
	declared.Masks = true // a commit changes a few scattered rows
	declared.Columns[deletedField] = chsink.Column{Comment: t.CopyID}
	return declared
}

// startBatch declares the table for the stream, which creates the table or adds its new columns.
func (c *copier) startBatch(ctx context.Context, t *replicatedTable) error {
	declared := c.declareMerge(t)
	t.batch = newRowBatch(declared, t.Columns, c.stream.Write)
	return c.stream.EnsureSchema(ctx, declared)
}

// truncateTable discards the table's stored rows at the next commit, and the uncommitted rows that were added so far.
func (c *copier) truncateTable(ctx context.Context, t *replicatedTable) error {
	t.batch.takeRecordBatch().Release()
	return c.stream.Truncate(ctx, t.name)
}

// readDefinitionInTransaction calls readReplicatedDefinition in a new transaction.
func (c *copier) readDefinitionInTransaction(ctx context.Context, name string) (d tableDefinition, err error) {
	err = pgx.BeginTxFunc(ctx, c.pg, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(pgx.Tx) error {
		d, err = c.readReplicatedDefinition(ctx, name)
		return err
	})
	return d, err
}

// readReplicatedDefinition reads the definition of table name. It returns an unsupportedTableError if the WAL cannot replicate the table.
func (c *copier) readReplicatedDefinition(ctx context.Context, name string) (tableDefinition, error) {
	d, err := readDefinition(ctx, c.pg, name, c.slotName)
	if err != nil {
		return d, err
	}
	switch {
	case d.hasChildren:
		return d, unsupportedTableError{name, "has partitions or children, whose changes are logged separately; name each partition or child with -table"}
	case d.hasDeferrableKey || slices.ContainsFunc(d.Columns, func(c column) bool { return c.IsKey && c.Unlogged }):
		return d, unsupportedTableError{name, "has a deferrable or generated primary key, by which the log cannot identify a row; use a non-deferrable key without generated columns"}
	case d.ReplicaIdentity != "d" && d.ReplicaIdentity != "f":
		return d, unsupportedTableError{name, "does not log its primary key; set its REPLICA IDENTITY to DEFAULT or FULL"}
	case d.ReplicaIdentity == "f" && d.hasVirtualColumn:
		return d, unsupportedTableError{name, "has a virtual generated column and REPLICA IDENTITY FULL, so in PostgreSQL " +
			"its updates and deletes would fail while it is published; set its REPLICA IDENTITY to DEFAULT, or make the column STORED"}
	}
	d.Columns = slices.DeleteFunc(d.Columns, func(c column) bool { return c.Unlogged })
	for i := range d.Columns {
		d.Columns[i].NotNull = d.Columns[i].IsKey // the WAL may be older than a NOT NULL
	}
	return d, nil
}

// matchesRelation reports whether relation has the replica identity of d, and the columns of d or a prefix of them.
func (d tableDefinition) matchesRelation(relation *pglogrepl.RelationMessage) bool {
	isSameColumn := func(a *pglogrepl.RelationMessageColumn, b column) bool {
		return a.Name == b.Name && a.DataType == b.TypeOID && a.TypeModifier == b.TypeModifier
	}
	return relation.ReplicaIdentity == d.ReplicaIdentity[0] && len(relation.Columns) <= len(d.Columns) && slices.EqualFunc(relation.Columns, d.Columns[:len(relation.Columns)], isSameColumn)
}

// syncDefinitions compares each table with the PostgreSQL and ClickHouse catalogs. It adds new columns, and makes a full copy
// of each table that the WAL alone cannot update.
func (c *copier) syncDefinitions(ctx context.Context) error {
	if err := c.checkPublication(ctx); err != nil {
		return err
	}
	var stale []*replicatedTable
	for _, t := range c.replicatedTables {
		d, err := c.readDefinitionInTransaction(ctx, t.name)
		if err != nil {
			return err
		}
		if d.PublicationEntryOID == 0 {
			if err := c.publishTable(ctx, t.name); err != nil {
				return err
			}
		}
		stored, err := c.destination.readStoredColumns(ctx, t.name)
		if err != nil {
			return err
		}
		if t.SnapshotLSN == 0 || !d.isCompatibleWith(t.tableDefinition) || !t.isStoredIn(stored) || stored.needsRebuild(d.Columns) {
			stale = append(stale, t)
			continue
		}
		hasNewColumns := len(d.Columns) > len(t.Columns)
		if t.batch != nil && hasNewColumns {
			if err := t.batch.flush(ctx); err != nil {
				return err
			}
		}
		t.tableDefinition = d
		if t.batch == nil || hasNewColumns {
			if err := c.startBatch(ctx, t); err != nil {
				return err
			}
		}
	}
	return c.copyTables(ctx, stale)
}
