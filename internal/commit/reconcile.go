package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/dedup"
	"github.com/chsink/chsink/internal/guard"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/report"
)

// observedState is what the server shows once a publishing statement can no longer run. After a rename or an exchange, only the UUIDs are read.
type observedState struct {
	Candidate, Live        catalog.PartsSnapshot // snapshots of the tables that now have these names
	LinkedParts            []catalog.LinkedPart  // the live table's parts that share their files with a part of the candidate
	ListsAllLinks          bool                  // LinkedParts cannot lack a part because it was merged or mutated long ago
	LostOn                 string                // the address of a replica that has declared one of the new LinkedParts lost
	IsLockLost             bool
	HasRestarted           bool // for a stream: the server may have restarted since the last validation
	HasOnlyColumnMutations bool // for a stream: since the last validation, there are mutations, and they have removed no row
	IsReplicated           bool // a move may have added its rows without having removed them from its source
}

// fenceAndObserve renames the candidate, which makes a delayed statement fail and waits for a running rename or exchange, and then
// reads the tables. isRecorded is true if a stream's record keeps the lock.
func (p *publisher) fenceAndObserve(ctx context.Context, isRecorded bool) (observed observedState, err error) {
	l, st := p.lease, p.statement
	observed.IsReplicated = l.Replication.IsReplicated()
	if observed.IsReplicated && st.Action.continuesAfterRename() {
		err = p.waitForStatement(ctx)
	}
	if err == nil {
		err = l.FenceTable(ctx, st.Candidate, p.fencedName)
	}
	if err != nil {
		return observed, err
	}
	if st.Action.continuesAfterRename() {
		err = p.observeParts(ctx, &observed, isRecorded)
	} else {
		observed.Candidate.UUID, err = catalog.ReadUUID(ctx, l.Session, p.fencedName)
		if err == nil && observed.Candidate.UUID == "" {
			observed.Live.UUID, err = catalog.ReadUUID(ctx, l.Session, st.Live)
		}
	}
	if err == nil {
		p.statement.Candidate, p.fencedName = p.fencedName, l.NewTable()
	}
	return observed, err
}

func (p *publisher) waitForStatement(ctx context.Context) error {
	st := p.statement
	return lease.WaitForStatement(ctx, p.lease.Node, lease.NewStatementRef(st.Live.Database, st.QueryID, st.Replica), st.Live)
}

func (p *publisher) observeParts(ctx context.Context, observed *observedState, isRecorded bool) (err error) {
	l, live := p.lease, p.statement.Live
	if err := cmp.Or(p.waitForStatement(ctx), l.Sync(ctx, p.fencedName)); err != nil {
		return err
	}
	l.IsPublishing.Store(false)
	observed.Live, err = catalog.ReadPartsSnapshot(ctx, l.Session, live)
	if err != nil {
		return err
	}
	observed.Candidate, err = catalog.ReadPartsSnapshot(ctx, l.Session, p.fencedName)
	if err != nil {
		return err
	}
	observed.LinkedParts, err = catalog.ReadLinkedParts(ctx, l.Session, live, p.fencedName)
	if err != nil {
		return err
	}
	observed.ListsAllLinks = time.Since(p.sentAt) < guard.InactivePartLifetime
	if isRecorded {
		observed.HasRestarted, err = p.hasRestarted(ctx)
		if err == nil && observed.Live.LastMutationID != "" {
			observed.HasOnlyColumnMutations, err = catalog.HasOnlyColumnMutations(ctx, l.Session, live, p.statement.ValidatedAt)
		}
	} else if err = l.Renew(ctx); errors.Is(err, lease.ErrSwept) {
		observed.IsLockLost, err = true, nil
	}
	return err
}

// hasRestarted reports whether a server crash since a stream's last validation may have applied a part of a statement.
func (p *publisher) hasRestarted(ctx context.Context) (bool, error) {
	if p.lease.Replication.IsReplicated() { // Keeper stores a statement's parts and tokens atomically
		return false, nil
	}
	return dedup.HasRestarted(ctx, p.lease.Session, dedup.Timestamp{ServerMicros: p.statement.ValidatedAt})
}

// unresolvedError is a publishing statement that failed with sendErr, and whose reconciliation failed with cause.
type unresolvedError struct{ sendErr, cause error }

func (p *publisher) wrapUnresolved(cause error) error {
	if cause == nil {
		return nil
	}
	return unresolvedError{p.sendErr, cause}
}

func (e unresolvedError) Unwrap() []error { return []error{report.ErrOutcomeUnknown, e.cause} }

func (e unresolvedError) Error() string {
	return fmt.Sprintf("%v: the publishing statement failed (%v), and its outcome could not be determined: %v", report.ErrOutcomeUnknown, e.sendErr, e.cause)
}
