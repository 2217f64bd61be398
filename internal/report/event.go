// Package report defines the errors, warnings and events that the sink returns to its caller. The root package documents them.
package report

import (
	"context"
	"time"
)

// InsertEvent reports a block that was stored or has failed.
type InsertEvent struct {
	RunID, QueryID, Table string
	Rows, Bytes           int64
	Elapsed               time.Duration
	Err                   error
	Context               context.Context
}

type RetryEvent struct {
	RunID   string
	Attempt int
	Pause   time.Duration
	Err     error
	Context context.Context
}

// DDLEvent reports one attempt of a DDL statement.
type DDLEvent struct {
	RunID, QueryID, SQL string
	Elapsed             time.Duration
	Err                 error
	Context             context.Context
}

// RejectEvent reports the rows of one Write that were passed to OnReject.
type RejectEvent struct {
	RunID, Table string
	Rows         int64
	Context      context.Context
}

// Observer receives events, concurrently from many goroutines.
type Observer interface {
	OnInsert(InsertEvent)
	OnRetry(RetryEvent)
	OnDDL(DDLEvent)
	OnReject(RejectEvent)
}

// RowCounts counts a commit's changes to a table's current rows. A count that the mode does not compute is 0.
type RowCounts struct{ Inserted, Updated, Deleted int64 }

func (c RowCounts) Add(other RowCounts) RowCounts {
	return RowCounts{c.Inserted + other.Inserted, c.Updated + other.Updated, c.Deleted + other.Deleted}
}

// eventContext has a caller's values and is never canceled. An event holds a pointer to it, so that comparing events
// cannot panic on the caller's context type, and printing an event shows no context values.
type eventContext struct{ context.Context }

type eventContextKey struct{}

// GetEventContext returns the context for an event of the operation that runs under ctx.
func GetEventContext(ctx context.Context) context.Context {
	if eventCtx, ok := ctx.Value(eventContextKey{}).(context.Context); ok {
		return eventCtx
	}
	return &eventContext{context.WithoutCancel(ctx)}
}

// WithEventContext returns a copy of ctx for which GetEventContext returns eventCtx. The copy does not have the values of eventCtx.
func WithEventContext(ctx, eventCtx context.Context) context.Context {
	return context.WithValue(ctx, eventContextKey{}, eventCtx)
}

type streamLifetimeKey struct{}

// WithStreamLifetime is GetEventContext for the commit of a stream. lifetime ends when the stream is closed.
func WithStreamLifetime(ctx, lifetime context.Context) context.Context {
	return &eventContext{context.WithValue(GetEventContext(ctx), streamLifetimeKey{}, lifetime)}
}

// GetStreamLifetime returns the lifetime that was passed to WithStreamLifetime, or nil.
func GetStreamLifetime(eventCtx context.Context) context.Context {
	lifetime, _ := eventCtx.Value(streamLifetimeKey{}).(context.Context)
	return lifetime
}
