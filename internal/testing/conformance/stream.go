package main

import (
	"errors"
	"fmt"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/transport"
)

// openStream opens the check's stream, and fails unless the stream is at position.
func (t *trial) openStream(sink *chsink.Sink, table chsink.Table, position string) (*chsink.Stream, error) {
	stream, err := sink.Stream(t.ctx, t.name, table)
	if err == nil && stream.Position() != position {
		return nil, fmt.Errorf("the stream is at position %q, expected %q", stream.Position(), position)
	}
	return stream, err
}

func (t *trial) writeStream(stream *chsink.Stream, table chsink.Table, rows string) error {
	batch := parseBatch(table.Schema, rows)
	defer batch.Release()
	return stream.Write(t.ctx, table.Name, batch)
}

func (t *trial) commitStream(stream *chsink.Stream, s step, position string) error {
	if err := t.writeStream(stream, s.table, s.rows); err != nil {
		return err
	}
	if _, err := stream.Commit(t.ctx, position); err != nil {
		return err
	}
	t.expectRows(s.table, s.after)
	return nil
}

// startStream returns an open stream at the position "1", after which table has the rows "1:1 2:2 12:2".
func (t *trial) startStream(table chsink.Table) (*chsink.Stream, error) {
	if err := t.runSteps(newSeedStep(table, "1:1")); err != nil {
		return nil, err
	}
	stream, err := t.openStream(t.forkSink(), table, "")
	if err != nil {
		return nil, err
	}
	return stream, t.commitStream(stream, step{table, "2:2 12:2", "1:1 2:2 12:2"}, "1")
}

// checkStreamCommit checks that two identical commits are both stored, and that uncommitted rows are not.
func checkStreamCommit(t *trial) error {
	table := t.newPartitionedTable(nil)
	stream, err := t.startStream(table)
	if err != nil {
		return err
	}
	if err := t.commitStream(stream, step{table, "2:2 12:2", "1:1 2:2 2:2 12:2 12:2"}, "2"); err != nil {
		return err
	}
	return t.writeStream(stream, table, "9:9")
}

func checkStreamReopen(t *trial) error {
	stream, err := t.startStream(t.newTable(nil))
	if err != nil {
		return err
	}
	if err := stream.Close(); err != nil {
		return err
	}
	sink, err := t.openSeparateSink()
	if err != nil {
		return err
	}
	table := t.newTable(chsink.Merge{})
	if stream, err = t.openStream(sink, table, "1"); err != nil {
		return err
	}
	return t.commitStream(stream, step{table, "2:3 3:3", "1:1 2:3 3:3 12:2"}, "2")
}

func checkStreamFencing(t *trial) error {
	table := t.newTable(nil)
	old, err := t.startStream(table)
	if err != nil {
		return err
	}
	if err := t.writeStream(old, table, "9:9"); err != nil {
		return err
	}
	stream, err := t.openStream(t.forkSink(), table, "1")
	if err != nil {
		return err
	}
	if _, err := old.Commit(t.ctx, "stale"); !errors.Is(err, chsink.ErrConflict) {
		return fmt.Errorf("the fenced stream's Commit returned %v, expected ErrConflict", err) //nolint:errorlint // the error must not match isUnsupported
	}
	return t.commitStream(stream, step{table, "3:3", "1:1 2:2 3:3 12:2"}, "2")
}

func checkStreamView(t *trial) error {
	table := t.newTable(nil)
	target := t.withNameSuffix(table, "_target")
	if err := t.runSteps(newSeedStep(table, "1:1"), newSeedStep(target, "9:9")); err != nil {
		return err
	}
	if err := t.createView(table.Name, target.Name); err != nil {
		return err
	}
	stream, err := t.openStream(t.forkSink(), table, "")
	if err != nil {
		return err
	}
	if err := t.commitStream(stream, step{table, "2:2 3:3", "1:1 2:2 3:3"}, "1"); err != nil {
		return err
	}
	t.expectRows(target, "2:20 3:30 9:9")
	return nil
}

func (t *trial) createView(source, target string) error {
	sql := fmt.Sprintf("CREATE MATERIALIZED VIEW %s TO %s AS SELECT id, v * 10 AS v FROM %s",
		t.qualifyTable(t.registerTable(t.name+"_view")).SQL(), t.formatLocalTableName(target).SQL(), t.formatLocalTableName(source).SQL())
	for _, h := range t.all {
		if _, err := h.Do(t.ctx, transport.Request{SQL: sql, Flags: transport.ReplicatedDDL, NoRetry: true}); err != nil || t.replicatesDDL() {
			return h.wrapError("create the view", err)
		}
	}
	return nil
}
