package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/stage"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// errInterrupted represents the error of a statement that another process may have sent.
var errInterrupted = errors.New("its process died or was fenced")

// Resume adopts the tables of a commit that another run recorded, and returns them with each statement that may have been sent in doubt.
// That run's lock stays, and protects the resumed commit. in.AtLeastOnce applies even if the record lacks it. Each table gets new Warnings.
// isOwner says that the caller opens the stream, and so is the user that recorded the commit.
func Resume(ctx context.Context, in migrate.Inspector, leases *lease.Group, recordJSON string, isOwner bool) (_ []*Table, err error) {
	var records []tableRecord
	decoder := json.NewDecoder(strings.NewReader(recordJSON))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&records); err != nil {
		return nil, newUnreadableRecordError(err)
	}
	var uuids []string
	inspectors := make([]migrate.Inspector, len(records))
	for i, record := range records {
		if inspectors[i], err = in.ForTable(ctx, record.Name); err != nil {
			return nil, err
		}
		if len(record.Shards) != len(in.Nodes) {
			return nil, fmt.Errorf("it is for %d shards, and the cluster now has %d; restore the cluster's definition", len(record.Shards), len(in.Nodes))
		}
		for _, s := range record.Shards {
			uuids = append(uuids, s.StageUUID, s.CandidateUUID)
		}
	}
	adopted, err := topology.MapNodes(in.Topology, func(node topology.Node) (map[string]sqltext.TableName, error) {
		for i, record := range records {
			if s := record.Shards[node.Index]; s.StageUUID != "" && node.Replication.IsReplicated() {
				if err := lease.WaitForStatement(ctx, node, lease.NewStatementRef(in.Database, s.QueryID, s.Replica), inspectors[i].LocalTable(record.Name)); err != nil {
					return nil, err
				}
			}
		}
		return leases.GetLease(node).AdoptTables(ctx, uuids)
	})
	if err != nil {
		return nil, err
	}
	tables := make([]*Table, len(records))
	for i, record := range records {
		if tables[i], err = resumeTable(ctx, inspectors[i], leases, record, adopted, isOwner); err != nil {
			return nil, report.WrapTableError(record.Name, err)
		}
	}
	return tables, nil
}

func newUnreadableRecordError(cause error) error {
	return fmt.Errorf("its record cannot be read; if a later release wrote it, let that release finish it: %w", cause)
}

// resumeTable takes the adopted tables by node and UUID.
func resumeTable(ctx context.Context, in migrate.Inspector, leases *lease.Group, record tableRecord, adopted []map[string]sqltext.TableName, isOwner bool) (*Table, error) {
	m, err := mode.UnmarshalMode(record.Mode, record.Arguments)
	if err != nil {
		return nil, newUnreadableRecordError(err)
	}
	recorded := schema.Table{Name: record.Name, PrimaryKey: record.Key, Mode: m, Masks: record.Masks}
	// The record has no such member. The server of a run that replaced a partition may be unable to exchange tables.
	recorded.SingleWriter = slices.ContainsFunc(record.Shards, func(s shardRecord) bool { return s.Action == actionNames[actionReplace] })
	if m.Effect() == schema.Rewrites && !recorded.SingleWriter {
		err := migrate.CheckGuardGrants(ctx, in.Entry.Session)
		// Such a user can have recorded the commit only with SingleWriter, or with an earlier release.
		recorded.SingleWriter = isOwner && transport.GetErrorCode(err) == transport.CodeAccessDenied
		if err != nil && !recorded.SingleWriter {
			return nil, err
		}
	}
	request := migrate.Request{Declaration: schema.DeclareRecorded(recorded, nil, ddl.Storage{}), Streamed: true, AtLeastOnce: record.AtLeastOnce || in.AtLeastOnce}
	stages := &stage.Table{Inspector: in, Leases: leases, Warnings: new(report.Warnings)}
	for _, node := range in.Nodes {
		stages.Stages = append(stages.Stages, &stage.Stage{Lease: leases.GetLease(node), Diff: migrate.Difference{Request: request, Replication: node.Replication}})
	}
	t := newTable(stages, request)
	t.rowCount, t.commitTime, t.prescan, t.viaDistributed, t.isIrrevocable = record.RowCount, record.CommitTime, record.Prescan, record.ViaDistributed, true
	if err := t.forEachShard(func(s *shard) error { return s.resume(ctx, record.Shards[s.Index], adopted[s.Index]) }); err != nil {
		return nil, err
	}
	renames, err := t.listRenames(ctx)
	for _, names := range append(record.Fields, record.Key) { // each shard's declaration shares the key's array
		for i, name := range names {
			names[i] = renames.NewName(name)
		}
	}
	for _, fields := range record.Fields {
		t.declarations = append(t.declarations, schema.DeclareRecorded(recorded, fields, ddl.Storage{}))
	}
	return t, err
}

func (s *shard) resume(ctx context.Context, record shardRecord, adopted map[string]sqltext.TableName) error {
	s.state, s.isResumed, s.skippedRowCount = finished, true, record.SkippedRowCount
	if record.StageUUID == "" {
		return nil
	}
	st, isKnown := record.toStatement()
	if !isKnown {
		return newUnreadableRecordError(fmt.Errorf("action %q is unknown", record.Action))
	}
	st.Live, st.Candidate = s.shared.inspector.LocalTable(s.Diff.Name), adopted[record.CandidateUUID]
	if err := lease.WaitForStatement(ctx, s.Node, lease.NewStatementRef(st.Live.Database, st.QueryID, st.Replica, record.StageUUID, record.CandidateUUID), st.Live); err != nil {
		return err
	}
	live, err := catalog.ReadTable(ctx, s.Session, st.Live)
	if err != nil {
		return err
	}
	if !live.Exists {
		return errors.New("the table was dropped or renamed; create it again")
	}
	wasExchanged, isCandidateStage := st.Action == actionExchange && live.UUID == record.CandidateUUID, record.CandidateUUID == record.StageUUID
	if wasExchanged && (isCandidateStage || !s.Diff.IsStreamAppend()) {
		return nil
	}
	stageName, found := adopted[record.StageUUID]
	if !found {
		return fmt.Errorf("%w: its stage, with the UUID %s, has been dropped; check the table's rows, drop the stream's journal, "+
			"and resume from a position that the tables hold", report.ErrOutcomeUnknown, record.StageUUID)
	}
	s.Diff.Declaration, s.Truncates = schema.DeclareRecorded(s.Diff.Table, nil, live.Storage), record.Truncates && !wasExchanged
	if err := s.Restore(ctx, stageName, record.StageUUID, live); err != nil {
		return err
	}
	st.MergesKeepRows = live.Storage.KeepsAllRows()
	s.build, s.statement, s.state = s.newBuild(live), st, sealed
	// Any other statement can be built and sent again. For a replacement, only a torn outcome must be detected.
	if isCandidateStage && st.Action != actionExchange || st.Action == actionReplace && st.Candidate.Name != "" {
		s.markInDoubt(errInterrupted)
	}
	return nil
}
