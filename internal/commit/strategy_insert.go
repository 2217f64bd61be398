package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/dedup"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// insertStrategy publishes a stream's append by INSERT SELECT, because materialized views do not see moved parts.
//
// Invariants:
//   - The stage numbers its rows. A block is a range of those numbers, sent in order as one chunk under its own token.
//     So the block is identical each time it is sent, however the stage has merged.
//   - One block is recorded and sent at a time. Only that block can be in doubt, and it is reconciled by sending it again.
//   - Before the first attempt, each table that the block reaches gets a checkpoint. The block is sent again only if no table
//     can have evicted its token.
type insertStrategy struct{ baseStrategy }

// maxBlockBytes bounds the memory in which the server sorts a block.
const maxBlockBytes = 32 << 20

// insertCursor is the range of sequence numbers that remains to be inserted. The next block has Step sequence numbers.
type insertCursor struct {
	From        int64              `json:"from"`
	Step        int64              `json:"step"`
	End         int64              `json:"end"`
	Checkpoints []dedup.Checkpoint `json:"marks,omitempty"` // set at the next block's first validation

	target                 sqltext.TableName
	columns, targetColumns []string
	tokenSuffix            string // makes the server store a block whose token it has kept
}

// formatBlock returns "stage WHERE predicate" for the rows of the next block.
func (c insertCursor) formatBlock(stage sqltext.TableName) string {
	return fmt.Sprintf("%s WHERE %[2]s >= %[3]d AND %[2]s < %[4]d", stage.SQL(), ddl.SequenceColumn, c.From, c.From+c.Step)
}

func (c insertCursor) newRequest(stage sqltext.TableName, stageUUID string) transport.Request {
	query := "SELECT " + sqltext.QuoteIdents(c.columns) + " FROM " + c.formatBlock(stage) + " ORDER BY " + ddl.SequenceColumn
	return transport.Request{SQL: ddl.InsertSelect(c.target, c.targetColumns, query).SQL, Flags: transport.OrderedInsert, Token: fmt.Sprintf("chsink-%s-%d%s", stageUUID, c.From, c.tokenSuffix)}
}

func (insertStrategy) buildCandidate(ctx context.Context, s *shard, _ catalog.PartsSnapshot) error {
	if err := s.ensureInsertableStage(ctx); err != nil {
		return err
	}
	var size catalog.TableSize
	cursor := &s.statement.Cursor
	err := s.RunParallel(
		func() error { return s.build.ApplyChange(ctx, s.statement.Live) },
		func() (err error) { size, err = catalog.ReadTableSize(ctx, s.Session, s.Name); return err },
		func() (err error) {
			cursor.From, cursor.End, err = catalog.ReadColumnRange(ctx, s.Session, s.Name, ddl.SequenceColumn)
			return err
		})
	if err != nil || size.RowCount == 0 {
		*cursor = insertCursor{} // the server's range of an empty table is not empty
		return err
	}
	s.statement.Action, s.statement.Candidate, s.statement.CandidateUUID = actionInsert, s.Name, s.UUID
	cursor.Step = max(1, min(transport.MaxOrderedInsertRows, min(maxBlockBytes, rewrite.GetMemoryLimit(s.Session)/16)/max(size.RowBytes, 1))) * ddl.MaxDeclarations
	return nil
}

// ensureInsertableStage copies a stage that was created before the table had a view.
func (s *shard) ensureInsertableStage(ctx context.Context) error {
	if s.IsSequenced() {
		return nil
	}
	b := s.build
	insertable, columns, rowNumber := b.Scratch.NewTable(), b.Mode.BuildSteps(b.Input, mode.StoredRows{}).Inserts[0].Columns, "rowNumberInAllBlocks()"
	if b.Live.Storage.CombinesRows() { // the insertion order determines which row of a key is kept
		rowNumber = "row_number() OVER (ORDER BY toInt64(splitByChar('_', _part)[2]), _part_offset)"
	}
	copyRows := ddl.InsertSelect(insertable, append(slices.Clip(columns), ddl.SequenceColumn),
		fmt.Sprintf("SELECT %s, %s * %d FROM %s", sqltext.QuoteIdents(columns), rowNumber, ddl.MaxDeclarations, s.Name.SQL()))
	if err := s.Exec(ctx, append(s.NewInsertableDDL(insertable, b.Input.Definition, b.Live), copyRows)...); err != nil {
		return err
	}
	return s.replaceStage(ctx, insertable, b.Template)
}

// checkRowExpressions evaluates on the staged rows every expression that the live table evaluates on insert. A row that fails must not be recorded.
func (s *shard) checkRowExpressions(ctx context.Context) error {
	expressions := s.Diff.Live.ListRowExpressions()
	if len(expressions) == 0 {
		return nil
	}
	if _, err := catalog.CountRows(ctx, s.Session, transport.TableScan, s.Name.SQL()+" WHERE NOT ignore("+strings.Join(expressions, ", ")+")"); err != nil {
		return fmt.Errorf("evaluate the key, index and TTL expressions of %s on the staged rows: %w", s.Diff.Live.Name.SQL(), err)
	}
	return nil
}

func (insertStrategy) validate(ctx context.Context, s *shard) error {
	if s.statement.Action == actionNone {
		return s.validateAndAlter(ctx)
	}
	live, err := s.readLiveState(ctx)
	if err == nil {
		err = s.checkLiveTable(live.table)
	}
	var change ddl.ColumnChange
	if err == nil {
		change, err = s.findColumnChange(ctx, live.table)
	}
	if err != nil {
		return err
	}
	cursor := &s.statement.Cursor
	cursor.target, cursor.columns, cursor.targetColumns = s.statement.Live, nil, nil
	if s.shared.viaDistributed {
		cursor.target = s.shared.inspector.Table(s.Diff.Name)
	}
	liveColumns := live.table.Columns.IndexByName()
	for _, staged := range s.Definition.Columns {
		column, exists := liveColumns[change.Rename.NewName(staged.Name)]
		if !exists || !column.IsStored() || !staged.IsStored() {
			continue
		}
		if !chtype.IsLosslessCast(column.Type, staged.Type) && change.Modify.IndexByName()[column.Name].Name == "" {
			return fmt.Errorf("%w: another client made the column %q %s, and the stream's rows are %s; change it back", report.ErrPersistentConflict, column.Name, column.Type, staged.Type)
		}
		cursor.columns, cursor.targetColumns = append(cursor.columns, staged.Name), append(cursor.targetColumns, column.Name)
	}
	return s.validateCheckpoints(ctx, live.table)
}

// markApplied advances to the next block.
func (insertStrategy) markApplied(ctx context.Context, s *shard) error {
	cursor := &s.statement.Cursor
	switch lossReason, err := s.explainLostBlock(ctx); {
	case err == nil && lossReason != "" && s.Diff.AtLeastOnce:
		cursor.tokenSuffix, s.build.isResend = "-"+s.NewQueryID(), false
		return s.warnMaybeTwice(ctx, lossReason)
	case err != nil || lossReason != "":
		s.state, s.sendErr = inDoubt, cmp.Or(err, s.newBlockInDoubtError(lossReason))
		return s.sendErr
	}
	cursor.From, cursor.Checkpoints, s.build.isResend = cursor.From+cursor.Step, nil, false
	if cursor.From >= cursor.End {
		s.state = published
	}
	return nil
}

func (insertStrategy) reconcile(ctx context.Context, s *shard, observed observedState) error {
	if s.statement.Action == actionInsert && observed.Candidate.CountRows() > 0 { // the block's token deduplicates a resend
		s.state, s.build.isResend = ready, true
		return nil
	}
	return s.reconcileAppend(ctx, observed) // the stage was emptied manually, or the view is newer than the statement
}

// truncateStrategy precedes insertStrategy in a commit that discards the stored rows. It exchanges the live table with an empty table.
type truncateStrategy struct{ baseStrategy }

func (truncateStrategy) buildCandidate(ctx context.Context, s *shard, _ catalog.PartsSnapshot) error {
	if err := s.ensureInsertableStage(ctx); err != nil {
		return err
	}
	empty := s.build.Scratch.NewTable()
	if err := s.Exec(ctx, s.Replication.CreateLike(empty, s.build.Live)); err != nil {
		return err
	}
	return s.planWholeTable(ctx, empty)
}

func (truncateStrategy) markApplied(_ context.Context, s *shard) error {
	s.Truncates, s.state = false, sealed
	return nil
}
