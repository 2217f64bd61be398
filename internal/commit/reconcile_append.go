package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// A stream must reconcile an append after any delay, and after a server crash has applied a part of it. So it leaves in the stage
// only the rows that the live table lacks, and publishes those rows. It compares parts or, if that is inconclusive, rows.

// partitionStatus classifies how many rows of one staged partition the live table has.
type partitionStatus int

const (
	allPresent partitionStatus = iota
	allMissing
	partlyMissing
	statusUnknown
)

// classifyByParts classifies the candidate's partition id without reading a row.
func (st statement) classifyByParts(observed observedState, id string, linkedRowCount int64) partitionStatus {
	stagedRowCount, growth := observed.Candidate.Partitions[id].RowCount, observed.Live.Partitions[id].RowCount-st.Before.Partitions[id].RowCount
	switch {
	case st.Action == actionMove && !observed.HasRestarted && !observed.IsReplicated: // a moved partition would have left the stage
		return allMissing
	case observed.Live.UUID != st.Before.UUID:
	case linkedRowCount >= stagedRowCount:
		return allPresent
	case linkedRowCount == 0 && observed.Live.GetVersion(id) == st.Before.GetVersion(id) && growth <= 0:
		return allMissing
	case linkedRowCount == 0 && observed.HasOnlyColumnMutations && observed.Live.GetLastBlock(id) <= st.Before.GetVersion(id) && growth <= 0:
		return allMissing
	case linkedRowCount == 0 && !observed.HasRestarted && st.MergesKeepRows && st.Before.IsAppendOnly(observed.Live, id, true) && growth < stagedRowCount:
		return allMissing
	}
	return statusUnknown
}

// missingCounts are the numbers of a partition's staged rows that two searches did not find in the live table.
type missingCounts struct {
	inChangedParts int64 // rows missing from the parts with a block from after the last validation, which may also hold older duplicates
	inNewParts     int64 // rows missing from the parts that have only blocks from after the last validation
}

// classifyByRows classifies the candidate's partition id by a search for its rows.
func (st statement) classifyByRows(observed observedState, id string, missing missingCounts) partitionStatus {
	stagedRowCount, growth := observed.Candidate.Partitions[id].RowCount, observed.Live.Partitions[id].RowCount-st.Before.Partitions[id].RowCount
	switch {
	case missing.inNewParts == 0:
		return allPresent
	case observed.Live.UUID != st.Before.UUID || !st.Before.IsAppendOnly(observed.Live, id, st.MergesKeepRows):
		return statusUnknown // the rows may have been stored, and then changed
	case missing.inChangedParts == stagedRowCount, missing.inChangedParts > 0 && st.MergesKeepRows && !observed.HasRestarted: // the rows found are duplicates
		return allMissing
	case missing.inChangedParts == missing.inNewParts:
		return partlyMissing
	case missing.inChangedParts == 0 && st.MergesKeepRows && growth == stagedRowCount:
		return allPresent
	}
	return statusUnknown
}

// propagateMissing marks all statuses as allMissing if one non-empty live partition has that status. ATTACH is atomic unless the server restarted.
func (st statement) propagateMissing(observed observedState, statuses map[string]partitionStatus) {
	if observed.HasRestarted || !st.MergesKeepRows || st.Action != actionAttach {
		return
	}
	for id, status := range statuses {
		if status == allMissing && observed.Live.Partitions[id].RowCount > 0 { // an empty partition may have been dropped since
			for id := range statuses {
				statuses[id] = allMissing
			}
		}
	}
}

func (s *shard) reconcileAppend(ctx context.Context, observed observedState) error {
	if observed.Candidate.UUID == "" {
		return errors.New("its stage has been dropped")
	}
	statuses, linked := map[string]partitionStatus{}, s.statement.sumLinkedParts(observed)
	var unknownIDs []string
	for _, id := range observed.Candidate.ListPartitionIDs() {
		statuses[id] = s.statement.classifyByParts(observed, id, linked[id].RowCount)
		if statuses[id] == statusUnknown && s.build.Live.Storage.EngineFamily() == ddl.ReplacingMergeTree { // storing a row again changes nothing
			statuses[id] = allMissing
		} else if statuses[id] == statusUnknown {
			unknownIDs = append(unknownIDs, id)
		}
	}
	if err := s.searchStagedRows(ctx, observed, unknownIDs, statuses); err != nil {
		return err
	}
	if len(linked) == 0 {
		s.statement.propagateMissing(observed, statuses)
	}
	idsByStatus := map[partitionStatus][]string{}
	for _, id := range observed.Candidate.ListPartitionIDs() {
		idsByStatus[statuses[id]] = append(idsByStatus[statuses[id]], id)
	}
	if ids := idsByStatus[statusUnknown]; len(ids) > 0 {
		return fmt.Errorf("the rows of its partition with the id %s were changed meanwhile, or have merged with both older and newer rows; %s", ids[0], s.formatManualRecoveryHint())
	}
	return s.keepMissingRows(ctx, idsByStatus)
}

// searchStagedRows sets the statuses of the partitions ids by their rows.
func (s *shard) searchStagedRows(ctx context.Context, observed observedState, ids []string, statuses map[string]partitionStatus) error {
	if len(ids) == 0 {
		return nil
	}
	countMissing := func(field catalog.BlockField) (map[string]int64, error) {
		return catalog.CountRowsBy(ctx, s.Session, transport.ModeQuery, partitionColumn, "("+s.formatMissingRowsQuery(nil, ids, field)+")")
	}
	// A merge between the two searches moves rows from new parts into changed parts, which only makes the status unknown.
	inChangedParts, err := countMissing(catalog.LastBlockField)
	if err != nil {
		return err
	}
	inNewParts, err := countMissing(catalog.FirstBlockField)
	storage := s.build.Live.Storage
	for _, id := range ids {
		statuses[id] = s.statement.classifyByRows(observed, id, missingCounts{inChangedParts[id], inNewParts[id]})
		if statuses[id] != allPresent && (storage.CombinesRows() || sqltext.ContainsWord(storage.TTL, "GROUP")) {
			statuses[id] = statusUnknown
		}
	}
	return err
}

// formatManualRecoveryHint returns the steps to reconcile an append manually. An empty stage counts as published.
func (s *shard) formatManualRecoveryHint() string {
	return fmt.Sprintf("compare the table with the commit's rows, which are in %[1]s, add any that it lacks, run TRUNCATE TABLE %[1]s, and try again", s.Name.SQL())
}

// keepMissingRows removes from the stage the rows that the live table has.
func (s *shard) keepMissingRows(ctx context.Context, idsByStatus map[partitionStatus][]string) error {
	missing, partly := idsByStatus[allMissing], idsByStatus[partlyMissing]
	if len(missing)+len(partly) == 0 {
		s.state = published
		return nil
	}
	if len(idsByStatus[allPresent])+len(partly) > 0 {
		remainder, columns := s.NewTable(), s.Definition.Columns.FilterNames(ddl.Column.IsStored)
		var links []ddl.PartCommand
		for _, id := range missing {
			links = append(links, ddl.AttachFrom(s.Name, id))
		}
		statements := append([]ddl.Statement{ddl.CreateLike(remainder, s.Name)}, ddl.ChangeParts(remainder, links)...)
		if len(partly) > 0 {
			query := "SELECT " + sqltext.QuoteIdents(columns) + " FROM (" + s.formatMissingRowsQuery(columns, partly, catalog.LastBlockField) + ")"
			statements = append(statements, ddl.InsertSelect(remainder, columns, query))
		}
		if err := s.Exec(ctx, statements...); err != nil {
			return err
		}
		if err := s.Replace(ctx, remainder, remainder, s.Definition, s.Diff.Live); err != nil {
			return err
		}
		s.bucketCache = rewrite.BucketCache{}
	}
	s.Partitions, s.state = slices.Sorted(slices.Values(slices.Concat(missing, partly))), sealed
	return nil
}

const partitionColumn = ddl.ReservedPrefix + "partition"

// formatMissingRowsQuery selects columns of the staged rows that occur more often in the stage than in the live table's new parts.
// field selects the block number that determines whether a part is new.
func (s *shard) formatMissingRowsQuery(columns, partitions []string, field catalog.BlockField) string {
	const row, copies = ddl.ReservedPrefix + "row", ddl.ReservedPrefix + "copies"
	live := s.build.Live
	compared := live.Columns.IndexByName()
	for _, name := range live.ListColumnsWithTTL() {
		delete(compared, name)
	}
	isCompared := func(c ddl.Column) bool {
		return c.IsStored() && compared[c.Name].Name != "" && compared[c.Name].IsStored()
	}
	digest := s.newInput(schema.NewTableDefinition(live)).FormatDigest(s.Definition.Columns.FilterNames(isCompared)) + " AS " + row
	staged := s.Name.SQL() + " WHERE " + catalog.FormatPartitionPredicate(partitions)
	selected := digest + ", _partition_id AS " + partitionColumn
	if len(columns) > 0 {
		selected += ", " + sqltext.QuoteIdents(columns)
	}
	return fmt.Sprintf("SELECT * FROM (SELECT %[1]s FROM %[2]s) AS %[3]s_staged LEFT JOIN (SELECT %[4]s, count() AS %[5]s FROM %[6]s WHERE %[7]s AND "+
		"%[3]s IN (SELECT %[4]s FROM %[2]s) GROUP BY %[3]s) AS %[3]s_stored USING (%[3]s) QUALIFY row_number() OVER (PARTITION BY %[3]s) > %[5]s",
		selected, staged, row, digest, copies, live.Name.SQL(), s.statement.Before.FormatNewPartPredicate(field, partitions))
}
