package writers_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const (
	workerVariable = "WRITERS_WORKER"
	workerCount    = 8
)

// newWorkerItems returns the rows that a worker merges: a version of the key that all workers write, and two private keys. Half of the
// workers write one partition, and half write two.
func newWorkerItems(worker int) []item {
	run := 1 + worker
	return []item{{1, 1, run}, {1, 100 + run, run}, {1 + worker%2, 200 + run, run}}
}

// runWorker is the main function of a worker process. On a conflict it prints the error, and repeats the run with a long lease.
func runWorker(job string) error {
	var number, leaseSeconds int
	var dsn string
	if _, err := fmt.Sscan(job, &number, &leaseSeconds, &dsn); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), WaitTimeout)
	defer cancel()
	run := func(lease time.Duration) error {
		sink, err := chsink.Open(ctx, dsn, chsink.WithLease(lease))
		if err != nil {
			return err
		}
		return errors.Join(loadItems(ctx, sink, newTable(chsink.Merge{Version: "v"}), newWorkerItems(number)...), sink.Close())
	}
	err := run(time.Duration(leaseSeconds) * time.Second)
	if errors.Is(err, chsink.ErrConflict) {
		fmt.Println(err)
		return run(WaitTimeout)
	}
	return err
}
