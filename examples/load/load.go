package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink"
)

// forEachSource calls visit with each source, its table declaration and its reader. It stops at the first error.
func forEachSource(ctx context.Context, opts options, sources []source, visit func(source, chsink.Table, array.RecordReader) error) error {
	for _, src := range sources {
		err := src.withReader(ctx, func(reader array.RecordReader) error {
			table, err := declareTable(ctx, opts, src.table, reader)
			if err != nil {
				return err
			}
			return visit(src, table, reader)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", src.name, err)
		}
	}
	return nil
}

// printPlans prints the plan for each source against the live table. A plan does not include the changes of earlier sources.
func printPlans(ctx context.Context, w io.Writer, sink *chsink.Sink, opts options, sources []source) error {
	return forEachSource(ctx, opts, sources, func(_ source, table chsink.Table, _ array.RecordReader) error {
		plan, err := sink.Plan(ctx, table)
		if err == nil {
			printLine(w, "-- Table %q\n%s", table.Name, plan)
		}
		return err
	})
}

// loadSources writes all sources in one run, so that a staged mode publishes nothing unless every source was read.
func loadSources(ctx context.Context, sink *chsink.Sink, opts options, sources []source, rejects *rejectFile) (chsink.Result, error) {
	rejectedByTable := map[string]int{}
	err := forEachSource(ctx, opts, sources, func(src source, table chsink.Table, reader array.RecordReader) error {
		var rowsBefore int64
		if rejects != nil {
			table.OnReject = rejects.registerRejectHandlers(src.name, reader, &rowsBefore)
			defer func(before int) { rejectedByTable[table.Name] += rejects.rowCount - before }(rejects.rowCount)
		}
		return writeSource(ctx, sink, table, reader, &rowsBefore)
	})
	if err == nil {
		err = checkAnyRowAccepted(opts.table.Mode, sink.Progress(), rejectedByTable)
	}
	if err != nil {
		if len(sink.Progress().Tables) > 0 {
			err = fmt.Errorf("%w\nThe run is aborted. %s", err, flushAndDescribeStoredRows(ctx, sink, opts.table.Mode))
		}
		if rejects != nil && rejects.rowCount > 0 {
			err = fmt.Errorf("%w\n%s", err, rejects.formatSummary())
		}
		return chsink.Result{}, errors.Join(err, sink.Abort(ctx))
	}
	result, err := sink.Commit(ctx)
	if err != nil {
		for _, t := range result.Tables {
			if t.Published {
				err = fmt.Errorf("%w\nTable %q was published before the error.", err, t.Name) //nolint:staticcheck // a full sentence for the user
			}
		}
		return result, errors.Join(fmt.Errorf("%w\nThe run is aborted. %s", err, unknownRowsMessage), sink.Abort(ctx))
	}
	return result, nil
}

// checkAnyRowAccepted prevents a file that has only invalid rows from emptying its table. The sink does not see the rows that a reader rejects.
func checkAnyRowAccepted(mode chsink.Mode, progress chsink.Result, rejectedByTable map[string]int) error {
	_, isReplace := mode.(chsink.Replace)
	_, isWindow := mode.(chsink.Window)
	for _, table := range progress.Tables {
		if (isReplace || isWindow) && table.Rows == 0 && rejectedByTable[table.Name] > 0 {
			return fmt.Errorf("table %q: every row was rejected, so the load would only remove stored rows", table.Name)
		}
	}
	return nil
}

func writeSource(ctx context.Context, sink *chsink.Sink, table chsink.Table, reader array.RecordReader, rowsBefore *int64) error {
	if err := sink.EnsureSchema(ctx, table); err != nil {
		return err
	}
	for reader.Next() {
		batch := reader.RecordBatch()
		if err := sink.Write(ctx, table.Name, batch); err != nil {
			// The error lists every invalid row of the batch, and counts rows from the start of the batch.
			valueErr, isValueError := errors.AsType[*chsink.ValueError](err)
			if !isValueError {
				return err
			}
			if textReader, isText := reader.(interface {
				describeValueError(*chsink.ValueError) error
			}); isText {
				return textReader.describeValueError(valueErr)
			}
			valueErr.Row += int(*rowsBefore)
			return fmt.Errorf("%w (rows count from 0)", valueErr)
		}
		*rowsBefore += batch.NumRows()
	}
	return reader.Err()
}

const unknownRowsMessage = "Append and upsert keep the rows that were already sent; other modes keep none"

// flushAndDescribeStoredRows returns a message that says which rows a failed load has stored. In a direct mode, any subset of the
// accepted rows may have been sent, so the function flushes the remaining rows to make the count exact.
func flushAndDescribeStoredRows(ctx context.Context, sink *chsink.Sink, mode chsink.Mode) string {
	if _, isUpsert := mode.(chsink.Upsert); !isUpsert && mode != (chsink.Append{}) {
		return "No table was changed."
	}
	if ctx.Err() != nil || sink.Flush(ctx) != nil {
		return unknownRowsMessage
	}
	var message strings.Builder
	for _, table := range sink.Progress().Tables {
		if table.Rows == 0 {
			fmt.Fprintf(&message, "Table %q was created or prepared, and received no rows. ", table.Name)
		} else {
			fmt.Fprintf(&message, "Table %q keeps the first %d rows of its input. ", table.Name, table.Rows)
		}
	}
	return message.String() + "To load all or nothing, pass -mode append,atomic=true or -mode merge."
}
