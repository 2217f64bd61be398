// Package chsink writes Apache Arrow record batches to ClickHouse: exactly, atomically, once, and column by column.
//
// # Which call to use
//
// [Open] a [Sink], and then choose by the task:
//
//   - To write one reader to one table, call [Sink.Load].
//   - To write batches yourself, or several tables together, use a run: declare each table with [Sink.EnsureSchema], call
//     [Sink.Write], and end with [Sink.Commit] or [Sink.Abort]. The next run declares its tables again.
//   - To have concurrent runs that fail independently, call [Sink.Fork] for each run. A sink has one open run at a time.
//   - To resume a source such as Kafka after a crash, call [Sink.Stream]. Each commit also stores the source position.
//
// Package [github.com/chsink/chsink/records] builds the batches from Go structs or from JSON.
//
// The direct modes, [Append] and [Upsert], write to the live table. All other modes, an atomic Append and any mode with
// FullRefresh are staged: the table changes at Commit, in one step.
//
// [Table.Checks] validate rows before they are published. [Sink.Materialize] fills a table from a SELECT, [Sink.Clone] copies a table,
// and [Sink.Delete] removes rows. [WithLogger], [WithHooks], [WithHistory] and package chotel report runs. [WithCluster] shards tables.
//
// # Guarantees
//
//   - A value is stored exactly, or causes a [ValueError]. The [Result] counts every change that an option allows.
//   - Rows that Commit acknowledged, or Flush in a direct mode, are stored once, regardless of retries.
//     If the sink cannot determine whether rows were stored, it returns [ErrOutcomeUnknown].
//   - Readers see all of a staged table's change or none of it, also after a crash. The exception is a server that crashes
//     while it attaches or replaces parts: Commit then repairs the table, or returns [ErrOutcomeUnknown].
//   - A stream's rows and its position are stored together or not at all.
//   - No result depends on a background merge, and no row is updated or deleted in place.
package chsink
