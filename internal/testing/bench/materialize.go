//go:build unix

package main

import (
	"context"

	"github.com/chsink/chsink"
)

// runMaterializeSuite copies the orders from memory into a new table, with the same sorting key for every method.
func (b *bench) runMaterializeSuite(ctx context.Context) error {
	const all = "SELECT * FROM reference"
	newCreatingMethod := func(name string, load func(context.Context) error) method {
		return method{name: name, load: load, createsTable: true}
	}
	newMaterializeMethod := func(name string, t chsink.Table, query string) method {
		t.Name, t.PrimaryKey = "t", []string{"id"}
		return newCreatingMethod(name, func(ctx context.Context) error {
			sink, err := chsink.Open(ctx, b.db.NativeDSN)
			if err != nil {
				return err
			}
			defer func() { _ = sink.Close() }()
			_, err = sink.Materialize(ctx, t, query)
			return err
		})
	}
	_, err := b.compareAndPrint(ctx, orders.generateBatches(b.rowCount, chsink.PreferredBatchRows),
		newCreatingMethod("CREATE TABLE AS SELECT", func(ctx context.Context) error {
			return b.exec(ctx, "CREATE TABLE t ENGINE = MergeTree ORDER BY id AS "+all)
		}),
		newMaterializeMethod("Append", chsink.Table{}, all),
		newMaterializeMethod("Replace", chsink.Table{Mode: chsink.Replace{}}, all),
		newMaterializeMethod("Upsert", chsink.Table{Mode: chsink.Upsert{}}, all),
		newMaterializeMethod("Replace, a Nullable key", chsink.Table{Mode: chsink.Replace{}}, "SELECT * REPLACE (toNullable(id) AS id) FROM reference"),
		newMaterializeMethod("Replace, Int64 into Int32", chsink.Table{Mode: chsink.Replace{}, Columns: map[string]chsink.Column{"quantity": {Type: "Int32"}}},
			"SELECT * REPLACE (toInt64(quantity) AS quantity) FROM reference"),
		newMaterializeMethod("Merge", chsink.Table{Mode: chsink.Merge{}}, all))
	return err
}
