package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/chsink/chsink"
)

// check is one line of the report. After it has run, every host must have the expected rows.
type check struct {
	name string
	run  func(*trial) error
}

var atomicAppend = chsink.Append{Atomic: true}

var checks = []check{
	{"Append", func(t *trial) error {
		return t.seedAndLoad(t.newPartitionedTable(nil), "1:1 11:1", "1:2 21:2", "1:1 1:2 11:1 21:2")
	}},
	{"Append Atomic", func(t *trial) error { return t.seedAndLoad(t.newTable(atomicAppend), "1:1", "2:2 3:2", "1:1 2:2 3:2") }},
	{"Append Atomic, several partitions", func(t *trial) error {
		return t.seedAndLoad(t.newPartitionedTable(atomicAppend), "1:1", "2:2 12:2", "1:1 2:2 12:2")
	}},
	{"Upsert", checkUpsert},
	{"Replace", func(t *trial) error {
		return t.seedAndLoad(t.newTable(chsink.Replace{}), "1:1 2:1", "2:2 3:2", "2:2 3:2")
	}},
	{"Replace, several partitions", func(t *trial) error {
		return t.seedAndLoad(t.newPartitionedTable(chsink.Replace{}), "1:1 11:1", "2:2 22:2", "2:2 22:2")
	}},
	{"Merge, one partition", func(t *trial) error {
		return t.seedAndLoad(t.newPartitionedTable(chsink.Merge{}), "1:1 2:1 11:1", "2:2 3:2", "1:1 2:2 3:2 11:1")
	}},
	{"Merge, several partitions", func(t *trial) error {
		return t.seedAndLoad(t.newPartitionedTable(chsink.Merge{}), "1:1 2:1 11:1 21:1", "2:2 11:2 12:2", "1:1 2:2 11:2 12:2 21:1")
	}},
	{"DeleteInsert", func(t *trial) error {
		return t.seedAndLoad(t.newTable(chsink.DeleteInsert{}), "1:1 2:1 2:2", "2:3 2:4 3:3", "1:1 2:3 2:4 3:3")
	}},
	{"Window", func(t *trial) error {
		return t.seedAndLoad(t.newTable(chsink.Window{Column: "id", Start: 2, End: 4}), "1:1 2:1 3:1 4:1", "3:2", "1:1 3:2 4:1")
	}},
	{"Snapshot", checkSnapshot},
	{"Equal atomic appends", checkEqualAppends},
	{"Replay WithToken", checkReplay},
	{"New column", checkNewColumn},
	{"Masks", checkMasks},
	{"Materialize", checkMaterialize},
	{"Clone", checkClone},
	{"CreateView", checkCreateView},
	{"Cursor", checkCursor},
	{"History", checkHistory},
	{"Two writers merge", checkTwoWriters},
	{"Sweep", checkSweep},
	{"Stream, commit", checkStreamCommit},
	{"Stream, reopen", checkStreamReopen},
	{"Stream, fencing", checkStreamFencing},
	{"Stream, materialized view", checkStreamView},
}

func checkUpsert(t *trial) error {
	table := t.newTable(chsink.Upsert{Version: "v", Deleted: "gone"}, arrow.Field{Name: "gone", Type: arrow.FixedWidthTypes.Boolean})
	return t.runSteps(step{table, "1:5:false 2:5:false 3:5:false", "1:5 2:5 3:5"}, step{table, "1:4:false 2:6:false 3:6:true 4:1:false", "1:5 2:6 4:1"})
}

func checkSnapshot(t *trial) error {
	table := t.newTable(chsink.Snapshot{CloseMissing: true})
	return t.runSteps(step{table, "1:1 2:1 3:1", "1:1:open 2:1:open 3:1:open"}, step{table, "1:1 2:2", "1:1:open 2:1:closed 2:2:open 3:1:closed"})
}

// A replicated table skips an attached part whose checksum it has seen.
func checkEqualAppends(t *trial) error {
	table := t.newTable(atomicAppend)
	return t.runSteps(newSeedStep(table, "1:1"), step{table, "1:1", "1:1 1:1"}, step{table, "1:1", "1:1 1:1 1:1"})
}

func checkReplay(t *trial) error {
	table := t.newTable(nil)
	for _, attempt := range []struct{ token, after string }{{"a", "1:1 2:1"}, {"a", "1:1 2:1"}, {"b", "1:1 1:1 2:1 2:1"}} {
		if _, err := t.runStep(t.forkSink(), step{table, "1:1 2:1", attempt.after}, chsink.WithToken(attempt.token)); err != nil {
			return err
		}
	}
	return nil
}

func checkNewColumn(t *trial) error {
	a, b := arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, arrow.Field{Name: "b", Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	return t.runSteps(newSeedStep(t.newTable(nil), "1:1"), step{t.newTable(nil, a), "2:2:7", "1:1:null 2:2:7"},
		step{t.newTable(nil, a, b), "3:3:8:9", "1:1:null:null 2:2:7:null 3:3:8:9"})
}

func checkMasks(t *trial) error {
	table := t.newTable(chsink.Merge{})
	table.Masks, table.Layout.Settings = true, map[string]any{"min_bytes_for_wide_part": 0} // a compact part is copied instead
	if err := t.runSteps(newSeedStep(table, "1:1 2:1 3:1 4:1 5:1 6:1")); err != nil {
		return err
	}
	result, err := t.runStep(t.forkSink(), step{table, "2:2", "1:1 2:2 3:1 4:1 5:1 6:1"})
	if err == nil && findWarning(result, chsink.WarnWholeRewrite) != nil {
		t.note = "the rows were copied, not masked"
	}
	return err
}

func findWarning(result chsink.Result, code string) error {
	warnings := result.Tables[0].Warnings
	if i := slices.IndexFunc(warnings, func(w chsink.Warning) bool { return w.Code == code }); i >= 0 {
		return errors.New(warnings[i].Message)
	}
	return nil
}

func checkMaterialize(t *trial) error {
	table := t.newTable(chsink.Replace{})
	source := t.withNameSuffix(table, "_source")
	if err := t.runSteps(newSeedStep(source, "1:1 2:2"), newSeedStep(table, "9:9")); err != nil {
		return err
	}
	if _, err := t.forkSink().Materialize(t.ctx, table, "SELECT id, v * 10 AS v FROM "+source.Name); err != nil {
		return err
	}
	t.expectRows(table, "1:10 2:20")
	return nil
}

func checkClone(t *trial) error {
	table := t.newPartitionedTable(nil)
	source := t.withNameSuffix(table, "_source")
	if err := t.runSteps(newSeedStep(source, "1:1 11:1")); err != nil {
		return err
	}
	if err := t.forkSink().Clone(t.ctx, source.Name, table.Name); err != nil {
		return err
	}
	t.expectRows(table, "1:1 11:1")
	return t.runSteps(step{source, "2:2", "1:1 2:2 11:1"}) // the copy must not change with its source
}

func checkCreateView(t *trial) error {
	table := t.newTable(nil)
	source := t.withNameSuffix(table, "_source")
	if err := t.runSteps(newSeedStep(source, "1:2 2:1")); err != nil {
		return err
	}
	query := fmt.Sprintf("SELECT a.id AS id, b.v * 10 AS v FROM %[1]s AS a JOIN %[1]s AS b ON a.v = b.id", source.Name)
	if err := t.forkSink().CreateView(t.ctx, table.Name, query); err != nil {
		return err
	}
	t.expectRows(table, "1:10 2:20")
	return nil
}

func checkCursor(t *trial) error {
	table := t.newTable(nil)
	for i, s := range []step{newSeedStep(table, "1:1"), {table, "2:1", "1:1 2:1"}} {
		if err := t.runSteps(s); err != nil {
			return err
		}
		highest, _, err := chsink.Cursor[int64](t.ctx, t.forkSink(), table.Name, "id")
		if err != nil {
			return err
		}
		if highest != int64(i+1) {
			return fmt.Errorf("the cursor is %d, expected %d", highest, i+1)
		}
	}
	return nil
}

func checkTwoWriters(t *trial) error {
	table := t.newTable(chsink.Merge{})
	if err := t.runSteps(newSeedStep(table, "1:1 2:1 3:1")); err != nil {
		return err
	}
	writers := []*chsink.Sink{t.forkSink(), t.forkSink()}
	for i, rows := range []string{"1:2 4:2", "2:3 5:3"} {
		if err := t.writeRows(writers[i], table, rows); err != nil {
			return err
		}
	}
	var commits errgroup.Group
	for _, writer := range writers {
		commits.Go(func() error { _, err := writer.Commit(t.ctx); return err })
	}
	if err := commits.Wait(); err != nil {
		return err
	}
	t.expectRows(table, "1:2 2:3 3:1 4:2 5:3")
	return nil
}
