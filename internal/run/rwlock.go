package run

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// lockMode is the semaphore weight of a kind of access.
type lockMode int64

const (
	shared    lockMode = 1
	exclusive lockMode = 1 << 30
)

// rwLock is a read-write lock whose waits end with their context.
type rwLock struct{ *semaphore.Weighted }

func newRWLock() rwLock { return rwLock{semaphore.NewWeighted(int64(exclusive))} }

func (l rwLock) withLock(ctx context.Context, mode lockMode, call func() error) error {
	if l.Acquire(ctx, int64(mode)) != nil {
		return context.Cause(ctx)
	}
	defer l.Release(int64(mode))
	return call()
}
