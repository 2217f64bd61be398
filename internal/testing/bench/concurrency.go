//go:build unix

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/chsink/chsink"
)

// runConcurrencySuite loads with LZ4 over a link with a round trip of 100 ms. The client's CPU time includes the proxy's.
func (b *bench) runConcurrencySuite(ctx context.Context) error {
	l, err := newLinkWithRoundTrip(b.db.NativeDSN, 100*time.Millisecond)
	if err != nil {
		return err
	}
	defer l.close()
	dsn := l.dsn + "?compress=lz4"
	for _, w := range []workload{narrow, orders} {
		batches := w.generateBatches(b.rowCount, chsink.PreferredBatchRows)
		var methods []method
		for _, n := range []int{2, 1, 4, 8} {
			methods = append(methods, newSinkMethod(fmt.Sprintf("%d columns, %d in flight", len(w), n), dsn, nil, 1, batches, chsink.WithInsertConcurrency(n)))
		}
		_, err := b.compareAndPrint(ctx, batches, methods...)
		if fmt.Fprintln(b.out); err != nil {
			return err
		}
	}
	return nil
}
