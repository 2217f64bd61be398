package commit

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/mode"
)

// The record of a stream's commit is a JSON list of tableRecord. docs/formats.md specifies it.

type tableRecord struct {
	Name           string             `json:"name"`
	Mode           string             `json:"mode"`
	Arguments      json.RawMessage    `json:"arguments"`
	Key            []string           `json:"key,omitempty"`
	Fields         [][]string         `json:"fields"`
	Masks          bool               `json:"masks,omitempty"`
	AtLeastOnce    bool               `json:"at_least_once,omitempty"`
	ViaDistributed bool               `json:"distributed,omitempty"`
	RowCount       int64              `json:"rows"`
	CommitTime     int64              `json:"now,omitempty"`
	Prescan        mode.PrescanResult `json:"findings,omitzero"`
	Shards         []shardRecord      `json:"shards"`
}

// shardRecord identifies tables by UUID, because each run that works on them renames them. A published shard keeps only SkippedRowCount.
type shardRecord struct {
	StageUUID       string                       `json:"stage,omitempty"`
	Truncates       bool                         `json:"truncates,omitempty"`
	Action          string                       `json:"action,omitempty"`
	CandidateUUID   string                       `json:"candidate,omitempty"`
	Partition       string                       `json:"partition,omitempty"`
	QueryID         string                       `json:"query_id,omitempty"`
	Replica         string                       `json:"replica,omitempty"`
	ValidatedAt     int64                        `json:"checked_at,omitempty"`
	LiveUUID        string                       `json:"live,omitempty"`
	Before          map[string]catalog.Partition `json:"before,omitempty"`
	Cursor          insertCursor                 `json:"blocks,omitzero"`
	SkippedRowCount int64                        `json:"skipped,omitempty"`
}

var actionNames = []string{
	actionNone: "nothing", actionRename: "rename", actionExchange: "exchange", actionAttach: "attach", actionReplace: "replace", actionMove: "move", actionInsert: "feed",
}

func (c Commit) storeRecord(ctx context.Context) error {
	var records []tableRecord
	for _, t := range c.Tables {
		record := tableRecord{
			Name: t.request.Name, Mode: t.mode.Name(), Arguments: mode.MarshalArguments(t.mode), Key: t.request.PrimaryKey, Fields: t.listFieldNames(), Masks: t.request.Masks,
			AtLeastOnce: t.request.AtLeastOnce, ViaDistributed: t.viaDistributed, RowCount: t.rowCount, CommitTime: t.commitTime, Prescan: t.prescan,
		}
		for _, s := range t.shards {
			record.Shards = append(record.Shards, s.newRecord())
		}
		records = append(records, record)
	}
	text, _ := json.Marshal(records)
	err := c.Journal.RecordCommit(ctx, c.Tables[0].Inspector.Nodes[0], journal.Entry{Position: c.Position, Record: string(text)})
	if c.Journal.IsPending() { // this includes a failed call whose record may be stored
		for _, t := range c.Tables {
			t.disableChecks()
		}
	}
	return err
}

func (s *shard) newRecord() shardRecord {
	if s.state >= published {
		return shardRecord{SkippedRowCount: s.skippedRowCount}
	}
	st := s.statement
	record := shardRecord{
		StageUUID: s.UUID, Truncates: s.Truncates, Action: actionNames[st.Action], CandidateUUID: st.CandidateUUID, Partition: st.Partition, QueryID: st.QueryID,
		Replica: st.Replica, ValidatedAt: st.ValidatedAt, LiveUUID: st.Before.UUID, Before: map[string]catalog.Partition{}, Cursor: st.Cursor, SkippedRowCount: s.skippedRowCount,
	}
	for _, id := range append(slices.Clip(st.Partitions), st.Partition) { // no other partition affects the outcome
		if before, existed := st.Before.Partitions[id]; existed {
			record.Before[id] = before
		}
	}
	return record
}

// toStatement returns the recorded statement without its table names. isKnown is false for an action of a later release.
func (r shardRecord) toStatement() (_ statement, isKnown bool) {
	index := slices.Index(actionNames, r.Action)
	return statement{
		Action: action(index), CandidateUUID: r.CandidateUUID, Partition: r.Partition, QueryID: r.QueryID, Replica: r.Replica, ValidatedAt: r.ValidatedAt,
		Before: catalog.PartsSnapshot{UUID: r.LiveUUID, Partitions: r.Before}, Cursor: r.Cursor,
	}, index >= 0
}
