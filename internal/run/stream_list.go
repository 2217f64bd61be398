package run

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/transport"
)

// StreamState is a stream's name, and its position, which is empty before the first commit.
type StreamState struct{ Name, Position string }

// ListStreams lists the database's streams by name.
func (e *Engine) ListStreams(ctx context.Context) (streams []StreamState, _ error) {
	in, err := e.connectWithoutRun(ctx)
	if err != nil {
		return nil, err
	}
	servers, err := in.SyncDDL(ctx, in.Table(journal.TablePrefix))
	if err != nil {
		return nil, err
	}
	node := servers.Nodes[0]
	journals, err := catalog.ListTables(ctx, node.Session, servers.Database, journal.TablePrefix)
	if err != nil {
		return nil, err
	}
	positions := map[string]string{}
	for _, table := range journals {
		head, err := journal.ReadHead(ctx, node, table.Name)
		if err != nil {
			return nil, err
		}
		entry, err := journal.ReadLatestEntry(ctx, node, table.Name)
		if err != nil && !transport.IsMissingTableOrColumn(err) {
			return nil, wrapStreamError(head.StreamName, err)
		}
		if head.Exists && err == nil { // another client may have dropped the stream
			positions[head.StreamName] = entry.Position
		}
	}
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		streams = append(streams, StreamState{name, positions[name]})
	}
	return streams, nil
}

var errNoJournal = errors.New("the stream does not exist")

// DropStream fences the stream's holder, finishes its commit, and drops the stream's tables.
func (e *Engine) DropStream(ctx context.Context, name string) (err error) {
	defer func() { err = wrapStreamError(name, err) }()
	acquired, err := e.acquireStream(ctx, name, func(head journal.Head) error {
		if !head.Exists {
			return errNoJournal
		}
		return nil
	})
	if errors.Is(err, errNoJournal) {
		return nil
	} else if err != nil {
		return err
	}
	r := acquired.holder
	r.inheritWarnings(acquired)
	err = r.withSharedAccess(ctx, func(ctx context.Context) error {
		if _, err := r.sweepDeadRuns(ctx); err != nil { // without the journal, the former holder's tables would remain until its lease expires
			return err
		}
		if err := r.inspector.CheckNotFenced(ctx); err != nil {
			return err
		}
		return r.inspector.Nodes[0].Exec(ctx, ddl.DropTables(r.journal.AcquiredHead().Name))
	})
	return errors.Join(err, r.Abort(ctx, ErrAborted), r.earlierConflicts)
}
