package rewrite

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/poll"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// CreateWithoutMerges creates table with the definition of template and with merges disabled.
func (b *Builder) CreateWithoutMerges(ctx context.Context, table, template sqltext.TableName) error {
	// A SETTINGS clause would move a setting that the table declares to the front of its definition.
	if b.Conn.Server().Supports(transport.CopyWithSettings) && b.Live.Storage.Settings[ddl.MergeLimitSetting] == "" {
		return b.Exec(ctx, ddl.CreateLikeWithSetting(table, template, ddl.MergeLimitSetting, "0"))
	}
	return b.Exec(ctx, ddl.CreateLike(table, template), ddl.SetSetting(table, ddl.MergeLimitSetting, "0"))
}

// LinkLivePartitions links the partitions ids of the live table into target, with Change applied. snapshot describes the live table.
func (b *Builder) LinkLivePartitions(ctx context.Context, snapshot catalog.PartsSnapshot, target sqltext.TableName, ids []string) error {
	source, err := b.prepareSource(ctx, snapshot, b.Live.Name, ids)
	if err != nil {
		return err
	}
	return b.linkPartitions(ctx, snapshot, target, source, ids)
}

// prepareSource returns a table that has the partitions ids of stored in the candidate's columns. Without a Change, that is the live table.
func (b *Builder) prepareSource(ctx context.Context, snapshot catalog.PartsSnapshot, stored sqltext.TableName, ids []string) (sqltext.TableName, error) {
	if b.Change.IsEmpty() {
		return b.Live.Name, nil
	}
	source := b.Scratch.NewTable()
	err := b.Exec(ctx, b.Replication.CreateLike(source, b.Live))
	if err == nil {
		err = b.linkPartitions(ctx, snapshot, source, stored, ids)
	}
	if err == nil {
		err = b.ApplyChange(ctx, source)
	}
	return source, err
}

// ApplyChange applies Change to table, which is the live table or has some of its rows.
func (b *Builder) ApplyChange(ctx context.Context, table sqltext.TableName) error {
	change, err := migrate.PrepareChange(ctx, b.Session, table, b.Live.Name, b.Live.Columns, b.Live.Views, b.Change)
	if err != nil {
		return err
	}
	alter := func(c ddl.ColumnChange) error { return b.Exec(ctx, c.BuildStatements(table)...) }
	if table == b.Live.Name {
		return migrate.AlterLiveTable(ctx, b.Topology, b.Node, b.Live, change, alter)
	}
	return alter(change)
}

// linkPartitions hard-links the partitions ids from source into target. It copies a partition with lightweight updates, which a link would lose.
func (b *Builder) linkPartitions(ctx context.Context, snapshot catalog.PartsSnapshot, target, source sqltext.TableName, ids []string) error {
	var commands []ddl.PartCommand
	patched, copied := snapshot.ListPatchedPartitions(), rowCopy{target: target}
	for _, id := range ids {
		if source == b.Live.Name && slices.Contains(patched, id) {
			copied.partitions = append(copied.partitions, id)
		} else if _, exists := snapshot.Partitions[id]; exists {
			commands = append(commands, ddl.AttachFrom(source, id))
		}
	}
	if err := b.Exec(ctx, ddl.ChangeParts(target, commands)...); err != nil || len(copied.partitions) == 0 {
		return err
	}
	if err := b.copyRows(ctx, &copied, b.Live.Columns, source.SQL()+" WHERE "+catalog.FormatPartitionPredicate(copied.partitions), "0"); err != nil {
		return err
	}
	return copied.verify(ctx, b.Session)
}

// rowCopy is a copy of stored rows. Its zero value copied nothing.
type rowCopy struct {
	target          sqltext.TableName
	partitions      []string
	newestPredicate string // matches the newest row of each key, if that was computed beforehand
	rowCount        int64  // the expected number of rows in target; 0 if a TTL may have removed rows
}

// copyRows copies the rows of from, which has the form "table WHERE predicate", that do not match deletePredicate. It sets c.rowCount.
func (b *Builder) copyRows(ctx context.Context, c *rowCopy, allColumns ddl.Columns, from, deletePredicate string) error {
	storage, columns := b.Live.Storage, allColumns.FilterNames(ddl.Column.IsStored)
	if c.newestPredicate != "" {
		from += " AND " + c.newestPredicate
	} else if storage.EngineFamily() == ddl.ReplacingMergeTree { // a copy would lose the order that determines the newest row of a key
		from = "(SELECT " + sqltext.QuoteIdents(columns) + ", _part, _part_offset FROM " + from + mode.FormatReplacingClause(storage) + ") WHERE 1"
	}
	from += " AND " + mode.NegatePredicate(deletePredicate)
	return b.RunParallel(
		func() error {
			return b.Exec(ctx, ddl.InsertSelect(c.target, columns, "SELECT "+sqltext.QuoteIdents(columns)+" FROM "+from))
		},
		func() (err error) {
			if storage.TTL == "" {
				c.rowCount, err = catalog.CountRows(ctx, b.Session, transport.ModeQuery, from)
			}
			return err
		},
	)
}

// verify counts the copied rows. A row that moved to another partition would not be published, so it does not count.
func (c rowCopy) verify(ctx context.Context, session *transport.Session) error {
	if c.rowCount == 0 {
		return nil
	}
	copied, err := catalog.CountRows(ctx, session, transport.ModeQuery, c.target.SQL()+" WHERE "+catalog.FormatPartitionPredicate(c.partitions))
	if err == nil && copied != c.rowCount {
		return fmt.Errorf("the rewrite copied %d of the %d retained rows; nothing was published", copied, c.rowCount)
	}
	return err
}

// WaitForMutations reads the snapshot of table again until no mutation is pending, which linked parts would miss.
func WaitForMutations(ctx context.Context, session *transport.Session, table sqltext.TableName, snapshot catalog.PartsSnapshot) (_ catalog.PartsSnapshot, err error) {
	poller := poll.Poller{Interval: 100 * time.Millisecond, Deadline: time.Now().Add(session.Limits.Timeout)}
	for err == nil && snapshot.PendingMutation != "" {
		if snapshot.MutationError != "" || poller.Wait(ctx) != nil {
			if ctx.Err() != nil {
				return snapshot, fmt.Errorf("wait for the mutation %q: %w", snapshot.PendingMutation, context.Cause(ctx))
			}
			return snapshot, fmt.Errorf("%w: the mutation %q is not finished, and a rewrite would miss it; let it finish or kill it, "+
				"which leaves it partly applied, and commit again. %s", report.ErrConflict, snapshot.PendingMutation, snapshot.MutationError)
		}
		snapshot, err = catalog.ReadPartsSnapshot(ctx, session, table)
	}
	return snapshot, err
}
