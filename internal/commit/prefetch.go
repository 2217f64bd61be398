package commit

import (
	"context"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// A query of the system tables costs the server more than a small insert and its move together. So a stream's commit reads
// all its tables in one query per node.

// forEachNode calls read for each node with the shards there that isSelected accepts, if there are any.
func (c Commit) forEachNode(isSelected func(*shard) bool, read func(node topology.Node, shards []*shard) error) error {
	return c.Tables[0].Inspector.ForEachNode(func(node topology.Node) error {
		var shards []*shard
		for _, t := range c.Tables {
			if s := t.shards[node.Index]; isSelected(s) {
				shards = append(shards, s)
			}
		}
		if len(shards) == 0 {
			return nil
		}
		return read(node, shards)
	})
}

// prefetchStages reads the parts of the Publishable stages for their seal.
func (c Commit) prefetchStages(ctx context.Context) error {
	return c.forEachNode(func(s *shard) bool { return s.state == loading && !s.IsSequenced() }, func(node topology.Node, shards []*shard) error {
		names := make([]string, len(shards))
		for i, s := range shards {
			names[i] = s.Name.Name
		}
		snapshots, err := catalog.ReadPartsSnapshots(ctx, node.Session, shards[0].Name.Database, names)
		for _, s := range shards {
			s.prefetchedStage = nil
			if snapshot := snapshots[s.Name.Name]; snapshot.UUID != "" { // for a missing stage, the seal reports the cause
				s.prefetchedStage = &snapshot
			}
		}
		return err
	})
}

// prefetchLiveStates also sets ValidatedAt, unless the statement is a resend.
func (c Commit) prefetchLiveStates(ctx context.Context) (release func(), _ error) {
	release = func() {
		for _, t := range c.Tables {
			for _, s := range t.shards {
				s.prefetchedLive = nil
			}
		}
	}
	return release, c.forEachNode(func(s *shard) bool { return s.state == ready }, func(node topology.Node, shards []*shard) error {
		var names []string
		var liveTables []sqltext.TableName
		for _, s := range shards {
			names, liveTables = append(names, s.statement.Live.Name), append(liveTables, s.statement.Live)
		}
		if err := node.Sync(ctx, liveTables...); err != nil {
			return err
		}
		var tables map[string]ddl.Table
		var snapshots map[string]catalog.PartsSnapshot
		var serverTime int64
		session, database := node.Session, liveTables[0].Database
		if err := node.RunParallel(
			func() (err error) { tables, err = catalog.ReadTables(ctx, session, database, names); return err },
			func() (err error) {
				snapshots, err = catalog.ReadPartsSnapshots(ctx, session, database, names)
				return err
			},
			func() (err error) { serverTime, err = catalog.ReadServerTime(ctx, session); return err },
		); err != nil {
			return err
		}
		for i, s := range shards {
			s.prefetchedLive = &liveState{tables[names[i]], snapshots[names[i]]}
			if !s.build.isResend {
				s.statement.ValidatedAt = serverTime
			}
		}
		return nil
	})
}
