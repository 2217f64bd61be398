// Package migrate compares a declaration with the live tables of all nodes, plans the DDL that removes the difference, and applies that DDL.
package migrate

import (
	"context"

	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// Request is a declaration together with the run's options for writing the table.
type Request struct {
	*schema.Declaration
	Streamed    bool // a stream writes the table; it alters the live table immediately, so that a recorded commit has only rows to publish
	AtLeastOnce bool // a stream may insert a block twice into a table with materialized views
	InPlace     bool // the servers cannot exchange tables, so a staged mode alters the live table immediately and publishes one partition
}

// RebuildsTable reports whether the run recreates the table from the declaration.
func (r Request) RebuildsTable() bool { return r.RequestsRebuild() && !r.InPlace }

// PublishesByPartition reports whether a commit to several partitions is published one partition at a time.
func (r Request) PublishesByPartition() bool { return r.InPlace && r.AllowPerPartitionCommit }

// AltersLive reports whether declaring the table creates or alters the live table.
func (r Request) AltersLive() bool { return r.Streamed || r.InPlace || !r.IsStaged() }

// IsStreamAppend reports whether a stream's commit only adds the staged rows, which must trigger the table's materialized views.
func (r Request) IsStreamAppend() bool { return r.Streamed && r.Effect == schema.Attaches }

// SyncLiveTable syncs n's replica of table, as far as the run depends on it.
func (r Request) SyncLiveTable(ctx context.Context, n topology.Node, table sqltext.TableName) error {
	if r.KeepsStoredRows() || r.PublishesByPartition() {
		return n.Sync(ctx, table)
	}
	return n.SyncColumns(ctx, table)
}
