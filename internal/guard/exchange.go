package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// After an exchange, the former table has the effect of every statement that other clients ran since the baseline was linked.
//
// Invariants:
//   - Its concurrent inserts are copied into a table with the first name of a pair. The former table is then renamed to the second
//     name. Only one process can succeed in that, and only its copy is moved.
//   - A move empties the copy, and all moves have one query id, so no row is moved twice.

// ExchangeRecord describes the table that an exchange publishes.
type ExchangeRecord struct {
	DefinitionHash string           `json:"definition"`         // of the former table, from HashDefinition
	Renames        ddl.Renames      `json:"renames,omitempty"`  // of the former table's columns
	Versions       map[string]int64 `json:"versions"`           // by partition of the candidate
	LastMutationID string           `json:"mutation,omitempty"` // of the candidate
}

// FinishExchange follows an exchange that the caller knows to be applied. former is the former table's name.
func (g Guard) FinishExchange(ctx context.Context, former sqltext.TableName) error {
	isFirstAttempt := true
	return g.repeatUntilStable(ctx, func(ctx context.Context) error {
		if !isFirstAttempt {
			return g.recoverExchange(ctx)
		}
		isFirstAttempt = false
		return g.finishFormerTable(ctx, former)
	})
}

// RecoverExchange makes the exchange fail unless it is applied, and then does what remains of FinishExchange.
func (g Guard) RecoverExchange(ctx context.Context) error {
	return g.repeatUntilStable(ctx, g.recoverExchange)
}

func (g Guard) recoverExchange(ctx context.Context) error {
	if err := g.checkNoRetainedTable(ctx); err != nil {
		return err
	}
	candidate, found, err := g.findTable(ctx, g.CandidateUUID)
	if found && !g.IsRecoveryTable(candidate.Name) {
		fenced, _ := g.NewTablePair()
		g.Adopt(fenced)
		return cmp.Or(g.FenceTable(ctx, candidate.Name, fenced), errTableGone) // the next attempt sees which table was renamed
	}
	if err != nil {
		return err
	}
	former, found, err := g.findTable(ctx, g.LiveUUID)
	if !found {
		return err
	}
	if copied, isCopied := g.FindPartner(former.Name); isCopied {
		return g.moveRows(ctx, copied, former.Name, true)
	}
	return g.finishFormerTable(ctx, former.Name)
}

const formerContent = "the table as it was before the commit, with the effect of the other clients' statements"

func (g Guard) finishFormerTable(ctx context.Context, name sqltext.TableName) error {
	if err := g.WaitForDefinition(ctx, g.Live); err != nil { // a replica that has not applied the exchange still writes to the former table
		return err
	}
	parts, err := g.drainFormerTable(ctx, name)
	switch {
	case err != nil:
		return err
	case parts.UUID != g.LiveUUID:
		return errTableGone
	case HashDefinition(parts.DefinitionSQL) != g.Exchange.DefinitionHash:
		return g.retainTable(ctx, name, "the commit has undone an ALTER TABLE of another client", formerContent)
	case parts.Mutations.PendingMutation != "":
		return g.retainTable(ctx, name, fmt.Sprintf("the commit has undone the mutation [%s] of another client", parts.Mutations.PendingMutation), formerContent)
	}
	storage := ddl.ParseStorage(cutStorageClause(parts.DefinitionSQL))
	if (partComparer{before: g.Before, storage: storage, isReplicated: g.Replication.IsReplicated()}).isUnchanged(parts.Parts) {
		return nil
	}
	if err := g.blockInserts(ctx, name); err != nil {
		return err
	}
	tables, err := catalog.ReadTables(ctx, g.Session, name.Database, []string{name.Name, g.Live.Name, g.Baseline})
	former, live := tables[name.Name], tables[g.Live.Name]
	switch {
	case err != nil, !tables[g.Baseline].Exists: // the owner drops its tables only after it has finished
		return err
	case live.UUID != g.CandidateUUID:
		return g.retainTable(ctx, name, "the table was replaced or dropped before the sink had added the rows that other clients inserted during the commit", formerContent)
	}
	copied, claimed := g.NewTablePair()
	g.Adopt(copied, claimed)
	removedFrom, err := g.withComparer(ctx, former, func(string) bool { return true }, func(c rowComparer) error { return g.copyRows(ctx, c, live, copied) })
	switch {
	case errors.Is(err, report.ErrSchemaMismatch), transport.IsInvalidStatement(err) && !transport.IsMissingTableOrColumn(err) && transport.GetErrorCode(err) != transport.CodeAccessDenied:
		return g.retainTable(ctx, name, fmt.Sprintf("the new table refuses rows that other clients inserted during the commit (%v)", err), formerContent)
	case err != nil:
		return err
	case removedFrom != "":
		return g.retainTable(ctx, name, "the commit has undone "+describeRemoval(removedFrom, parts.Mutations, g.LastMutationID), formerContent)
	}
	if err := g.FenceTable(ctx, name, claimed); err != nil {
		return err
	}
	if uuid, err := catalog.ReadUUID(ctx, g.Session, claimed); uuid == "" {
		return cmp.Or(err, errTableGone)
	}
	return g.moveRows(ctx, copied, claimed, false)
}

// cutStorageClause returns the text of a definition from its engine on.
func cutStorageClause(definitionSQL string) string {
	_, clause, _ := sqltext.CutAtKeyword(definitionSQL, "ENGINE")
	clause, _, _ = sqltext.CutAtKeyword(strings.TrimPrefix(clause, "= "), "COMMENT")
	return clause
}

// describeRemoval names the statement that removed or changed rows of the partition id. knownID is that of the last earlier mutation.
func describeRemoval(id string, mutations catalog.Mutations, knownID string) string {
	if mutations.LastMutationID != knownID {
		return fmt.Sprintf("the mutation [%s] of another client", mutations.LastMutation)
	}
	return "a statement of another client, such as DROP PARTITION, TRUNCATE or a lightweight UPDATE, that changed the partition with the id " + id
}

// copyRows creates copied like live, with the concurrent inserts that c finds. Columns that the commit added take their defaults.
func (g Guard) copyRows(ctx context.Context, c rowComparer, live ddl.Table, copied sqltext.TableName) error {
	change, liveColumns := ddl.ColumnChange{Rename: g.Exchange.Renames}, live.Columns.IndexByName()
	var oldNames, newNames []string
	for _, old := range c.source.Columns {
		if column := liveColumns[change.Rename.NewName(old.Name)]; column.Name != "" && column.IsStored() && old.IsStored() && change.FindFormerName(column.Name) == old.Name {
			oldNames, newNames = append(oldNames, old.Name), append(newNames, column.Name)
			if !column.Type.Equal(old.Type) {
				change.Modify = append(change.Modify, column)
			}
		}
	}
	if err := migrate.CheckLosslessCast(ctx, g.Session, c.source.Name, c.source.Columns, change); err != nil {
		return err
	}
	// Without a UUID, a part could be mistaken for an identical part, by findTornMove or by a replicated table's deduplication.
	statements := []ddl.Statement{g.Replication.CreateLike(copied, live), ddl.SetSetting(copied, ddl.PartUUIDsSetting, "1")}
	for _, query := range c.listInsertedRowQueries() {
		statements = append(statements, ddl.InsertSelect(copied, newNames, fmt.Sprintf("SELECT %s FROM (%s) WHERE %s", sqltext.QuoteIdents(oldNames), query, g.formatNotReplacedPredicate(c, live, query))))
	}
	return g.Exec(ctx, statements...)
}

// formatNotReplacedPredicate excludes the rows of query whose key was written again after the exchange. In a ReplacingMergeTree
// without a version, a moved row would override that newer row.
func (g Guard) formatNotReplacedPredicate(c rowComparer, live ddl.Table, query string) string {
	if !live.Storage.CombinesRows() || mode.ParseVersionColumn(live.Storage) != "" {
		return "1"
	}
	published, oldColumns := catalog.PartsSnapshot{Partitions: map[string]catalog.Partition{}}, c.source.Columns.IndexByName()
	for id, version := range g.Exchange.Versions {
		published.Partitions[id] = catalog.Partition{Version: version}
	}
	ids, key := published.ListPartitionIDs(), formatKeyDigest(live)
	isNewer := published.FormatNewPartPredicate(catalog.LastBlockField, ids, mode.NegatePredicate(catalog.FormatPartitionPredicate(ids)))
	row := formatDigest(live, live.Columns.FilterNames(func(column ddl.Column) bool {
		return column.IsStored() && oldColumns[column.Name].Type.Equal(column.Type)
	}))
	hasKey := fmt.Sprintf("%[1]s IN (SELECT %[1]s FROM (%[2]s))", key, query)
	// A newer part also has older rows after a merge.
	return fmt.Sprintf("%[1]s NOT IN (SELECT %[1]s FROM %[2]s WHERE %[3]s AND %[4]s AND %[5]s NOT IN (SELECT %[5]s FROM %[6]s WHERE %[4]s))", key, live.Name.SQL(), isNewer, hasKey, row, c.baseline.SQL())
}

// moveRows moves the parts of copied into the live table. isResumed says that an earlier attempt may have moved some.
func (g Guard) moveRows(ctx context.Context, copied, former sqltext.TableName, isResumed bool) error {
	if isResumed {
		if err := lease.WaitForStatement(ctx, g.Node, lease.NewStatementRef(g.Live.Database, g.PublishQueryID(), ""), g.Live, copied); err != nil {
			return err
		}
	} else if err := g.Sync(ctx, g.Live); err != nil {
		return err
	}
	snapshots, err := catalog.ReadPartsSnapshots(ctx, g.Session, g.Live.Database, []string{copied.Name, g.Live.Name})
	ids := snapshots[copied.Name].ListPartitionIDs()
	if err != nil || len(ids) == 0 {
		return err
	}
	cause := g.findLaterStatement(snapshots[g.Live.Name], ids)
	if cause == "" && isResumed {
		cause, err = g.findTornMove(ctx, copied)
	}
	if err != nil {
		return err
	}
	if cause != "" {
		return g.retainTable(ctx, copied, "the sink has not added the rows that other clients inserted during the commit, because "+cause, "those rows")
	}
	for chunk := range slices.Chunk(ids, 100) {
		request := transport.NewStatement(ddl.MovePartitions(g.Live, copied, chunk))
		request.ID, request.NoRetry = g.PublishQueryID(), true
		if _, err := g.Do(ctx, request); transport.GetErrorCode(err) == transport.CodeIncompatibleColumns {
			return g.retainTable(ctx, copied, "the sink has not added the rows that other clients inserted during the commit, because the table was altered since", "those rows")
		} else if err != nil {
			return err
		}
	}
	if err := g.Sync(ctx, g.Live); err != nil {
		return err
	}
	live, err := catalog.ReadPartsSnapshot(ctx, g.Session, g.Live)
	if cause := g.findLaterStatement(live, ids); err == nil && cause != "" {
		return g.retainTable(ctx, former, "the sink has added the rows that other clients inserted during the commit, although "+cause, formerContent)
	}
	return err
}

// findLaterStatement describes a statement since the exchange that may cover rows of the partitions ids, or returns "".
func (g Guard) findLaterStatement(live catalog.PartsSnapshot, ids []string) string {
	isDropped := func(id string) bool {
		version, wasPublished := g.Exchange.Versions[id]
		current, exists := live.Partitions[id]
		return wasPublished && (!exists || current.FirstBlock > version)
	}
	published := slices.Collect(maps.Keys(g.Exchange.Versions))
	switch {
	case live.UUID != g.CandidateUUID:
		return "the table was replaced or dropped since"
	case live.LastMutationID != g.Exchange.LastMutationID:
		return fmt.Sprintf("the later mutation [%s] may cover them", live.LastMutation)
	case len(live.ListPartitionIDs()) < len(live.Partitions):
		return "a later lightweight UPDATE or DELETE may cover them"
	case slices.ContainsFunc(ids, isDropped), len(published) > 0 && !slices.ContainsFunc(published, func(id string) bool { return !isDropped(id) }):
		return "their partition was dropped since"
	}
	return ""
}

// findTornMove describes why the live table may already have rows of copied, or returns "". A move takes two steps on replicas, and
// a server that crashes during a move can keep the parts in both tables.
func (g Guard) findTornMove(ctx context.Context, copied sqltext.TableName) (string, error) {
	linked, err := catalog.ReadLinkedParts(ctx, g.Session, g.Live, copied)
	if err != nil {
		return "", err
	}
	parts, err := catalog.ReadNewParts(ctx, g.Session, catalog.NewPartsQuery{Table: copied})
	if remaining := groupActiveParts(parts.Parts); err != nil || !slices.ContainsFunc(linked, func(p catalog.LinkedPart) bool { return remaining[p.Partition] != nil }) {
		return "", err
	}
	return "an interrupted move may have added some of them", nil
}
