package lease

import (
	"context"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// NewTable reserves the name of a table that is dropped when the run ends. Start the lease before creating the table.
func (l *Lease) NewTable() sqltext.TableName {
	table := l.newTableName(stagePrefix)
	l.registerTable(table)
	return table
}

// NewProbeTable is NewTable for a table that never holds a row. Until the lease is started, a sweeper may drop the table.
func (l *Lease) NewProbeTable() sqltext.TableName {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probeTables = append(l.probeTables, l.newTableName(stagePrefix))
	return l.probeTables[len(l.probeTables)-1]
}

func (l *Lease) newTableName(prefix string) sqltext.TableName {
	return sqltext.TableName{Database: l.database, Name: formatTableName(prefix, l.RunID, int(l.nameSerial.Add(1)))}
}

func (l *Lease) qualifyNames(names []string) (tables []sqltext.TableName) {
	for _, name := range names {
		tables = append(tables, sqltext.TableName{Database: l.database, Name: name})
	}
	return tables
}

func (l *Lease) registerTable(table sqltext.TableName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isConfirmed = false
	if !slices.Contains(l.tables, table) {
		l.tables = append(l.tables, table)
	}
}

// Scratch is a set of a lease's tables that are dropped together. It is not safe for concurrent use.
type Scratch struct {
	Lease  *Lease
	tables []sqltext.TableName
}

// NewTable is Lease.NewTable for a table of the set.
func (s *Scratch) NewTable() sqltext.TableName {
	s.tables = append(s.tables, s.Lease.NewTable())
	return s.tables[len(s.tables)-1]
}

// Keep removes tables from the set, so that they last until the run ends.
func (s *Scratch) Keep(tables ...sqltext.TableName) {
	s.tables = slices.DeleteFunc(s.tables, func(table sqltext.TableName) bool { return slices.Contains(tables, table) })
}

// DropAll empties the set. A table that it fails to drop is dropped when the run ends.
func (s *Scratch) DropAll(ctx context.Context) {
	_ = s.Lease.Drop(ctx, s.tables...)
	s.tables = nil
}

// FillTable retries fill, whose statements are not idempotent, with a new temporary table for each attempt. It returns the last table.
func (l *Lease) FillTable(ctx context.Context, fill func(context.Context, sqltext.TableName) error) (sqltext.TableName, error) {
	return retryWithNewTable(ctx, l.Session, l, fill)
}

// FillTable is Lease.FillTable for a table that has the same name on every node.
func (g *Group) FillTable(ctx context.Context, fill func(context.Context, sqltext.TableName) error) (sqltext.TableName, error) {
	return retryWithNewTable(ctx, g.topology.Entry.Session, g, fill)
}

// tableOwner is a Lease or a Group.
type tableOwner interface {
	NewTable() sqltext.TableName
	Drop(context.Context, ...sqltext.TableName) error
	ExplainError(context.Context, error) error
}

func retryWithNewTable(ctx context.Context, session *transport.Session, owner tableOwner, fill func(context.Context, sqltext.TableName) error) (table sqltext.TableName, err error) {
	err = session.Retry(ctx, func(ctx context.Context) error {
		if table.Name != "" {
			if err := owner.Drop(ctx, table); err != nil {
				return err
			}
		}
		table = owner.NewTable()
		return fill(ctx, table)
	})
	return table, owner.ExplainError(ctx, err)
}

// FenceTable renames a table of the run, so that no delayed statement can reach it. It is idempotent.
func (l *Lease) FenceTable(ctx context.Context, from, to sqltext.TableName) error {
	rename := transport.NewStatement(ddl.RenameTable(from, to))
	rename.NoRetry = false // no name is used twice, so a second rename only fails
	if _, err := l.Do(ctx, rename); !transport.IsMissingTableOrColumn(err) && transport.GetErrorCode(err) != transport.CodeTableExists {
		return err
	}
	return nil
}
