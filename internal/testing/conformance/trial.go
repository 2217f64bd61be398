package main

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chsink/chsink"
)

// trial is the state of a running check. Rows are text: "1:10 2:20" is two rows, each with an id and a v.
type trial struct {
	*suite
	ctx         context.Context
	name        string                   // name of the check's table
	expected    map[string]tableContents // by table, as of the last successful step; an unsupported operation must not change it
	openedSinks []*chsink.Sink
	note        string
}

var nonWord = regexp.MustCompile(`\W+`)

func formatTableName(check string) string {
	return "conformance_" + nonWord.ReplaceAllString(strings.ToLower(check), "_")
}

var (
	idField = arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}
	vField  = arrow.Field{Name: "v", Type: arrow.PrimitiveTypes.Int64}
)

// newTable returns the check's table, with the fields id and v and extraFields.
func (t *trial) newTable(mode chsink.Mode, extraFields ...arrow.Field) chsink.Table {
	schema := arrow.NewSchema(append([]arrow.Field{idField, vField}, extraFields...), nil)
	return t.withNameSuffix(chsink.Table{Schema: schema, PrimaryKey: []string{"id"}, Mode: mode}, "")
}

// newPartitionedTable returns the check's table with ten ids in each partition.
func (t *trial) newPartitionedTable(mode chsink.Mode) chsink.Table {
	table := t.newTable(mode)
	table.Layout.PartitionBy = "intDiv(id, 10)"
	return table
}

// withNameSuffix returns table with the check's table name plus suffix, and registers that name.
func (t *trial) withNameSuffix(table chsink.Table, suffix string) chsink.Table {
	table.Name = t.registerTable(t.name + suffix)
	if _, known := t.expected[table.Name]; !known {
		t.expected[table.Name] = tableContents{}
	}
	return table
}

func (t *trial) expectRows(table chsink.Table, rows string) {
	expected := tableContents{exists: true, rows: rows}
	for _, field := range table.Schema.Fields() {
		expected.columns = append(expected.columns, field.Name)
	}
	switch table.Mode.(type) {
	case chsink.Upsert:
		expected.columns, expected.final = expected.columns[:2], true
	case chsink.Snapshot:
		expected.columns = append(expected.columns, "if(valid_to IS NULL, 'open', 'closed')")
	}
	t.expected[table.Name] = expected
}

// forkSink returns a sink for one run.
func (t *trial) forkSink() *chsink.Sink {
	t.forkCount++
	sink := t.sinks[t.forkCount%len(t.sinks)].Fork()
	t.openedSinks = append(t.openedSinks, sink)
	return sink
}

// openSeparateSink returns a sink with its own connections and options.
func (t *trial) openSeparateSink(opts ...chsink.Option) (*chsink.Sink, error) {
	sink, err := t.openSink(t.ctx, t.dsn, opts...)
	if err == nil {
		t.openedSinks = append(t.openedSinks, sink)
	}
	return sink, err
}

// closeTrialSinks closes the check's sinks, which aborts their open runs.
func (t *trial) closeTrialSinks() (err error) {
	for _, sink := range t.openedSinks {
		err = errors.Join(err, sink.Close())
	}
	return err
}

func parseBatch(schema *arrow.Schema, rows string) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for row := range strings.FieldsSeq(rows) {
		for i, cell := range strings.Split(row, ":") {
			if err := builder.Field(i).AppendValueFromString(cell); err != nil {
				panic(err) // the rows are constants
			}
		}
	}
	return builder.NewRecordBatch()
}

func (t *trial) writeRows(sink *chsink.Sink, table chsink.Table, rows string, opts ...chsink.WriteOption) error {
	if err := sink.EnsureSchema(t.ctx, table); err != nil {
		return err
	}
	batch := parseBatch(table.Schema, rows)
	defer batch.Release()
	return sink.Write(t.ctx, table.Name, batch, opts...)
}

// step is one run, and the table's rows after it.
type step struct {
	table       chsink.Table
	rows, after string
}

// newSeedStep returns an Append of rows into a new table.
func newSeedStep(table chsink.Table, rows string) step {
	table.Mode = chsink.Append{}
	return step{table, rows, rows}
}

func (t *trial) runStep(sink *chsink.Sink, s step, opts ...chsink.WriteOption) (result chsink.Result, err error) {
	if err = t.writeRows(sink, s.table, s.rows, opts...); err == nil {
		result, err = sink.Commit(t.ctx)
	}
	if err == nil {
		t.expectRows(s.table, s.after)
	}
	return result, err
}

// runSteps stops at the first step that fails.
func (t *trial) runSteps(steps ...step) error {
	for _, s := range steps {
		if _, err := t.runStep(t.forkSink(), s); err != nil {
			return err
		}
	}
	return nil
}

// seedAndLoad appends the rows before, loads rows in the table's mode, and expects the rows after.
func (t *trial) seedAndLoad(table chsink.Table, before, rows, after string) error {
	return t.runSteps(newSeedStep(table, before), step{table, rows, after})
}
