package insert

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/dedup"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/topology"
)

// recoverFromRestart handles an in-doubt block whose retry was acknowledged. A non-replicated table records a token just before it
// commits the part, so after a crash between the two it drops the retry. The block is then sent again, or marked for verifyRowCount.
func (s *blockSender) recoverFromRestart() error {
	viewKeepsTokens := slices.ContainsFunc(s.Destinations, func(d Destination) bool { return slices.ContainsFunc(d.ViewTargets, ddl.Table.Deduplicates) })
	keepsTokens := slices.ContainsFunc(s.Destinations, Destination.Deduplicates) && (s.IsIdempotent() || s.canVerifyRowCount())
	if s.isReplicated() || s.block.token != "" || !keepsTokens && !viewKeepsTokens {
		return nil
	}
	session, request, sentAt := s.Topology.Entry.Session, s.request, s.sentAt
	for {
		if restarted, err := hasAnyNodeRestarted(s.runCtx, s.Topology, sentAt); err != nil || !restarted {
			return err
		}
		switch {
		case viewKeepsTokens && !s.queue.group.config.AtLeastOnce:
			return fmt.Errorf("%w: the server restarted during an insert, and the target of a materialized view may have kept its token "+
				"without its rows; compare the targets with the table, or use WithAtLeastOnce, which may store a block twice", report.ErrOutcomeUnknown)
		case viewKeepsTokens:
			s.state.duplicateReason = "the server restarted during an insert into a table with a materialized view"
			s.warnMaybeTwice()
		case !s.IsIdempotent():
			s.block.unverified = true
			return nil
		}
		sentAt, request.ID = time.Now(), session.NewQueryID()
		attemptCount := 0
		err := session.Retry(s.runCtx, func(context.Context) error {
			attemptCount++
			_, err := session.Do(s.sendCtx, request)
			return err
		})
		if err != nil || attemptCount == 1 {
			return err
		}
	}
}

func hasAnyNodeRestarted(ctx context.Context, t *topology.Topology, since time.Time) (bool, error) {
	for _, n := range t.Nodes {
		if restarted, err := dedup.HasRestarted(ctx, n.Session, dedup.Timestamp{Client: since}); err != nil || restarted {
			return true, err
		}
	}
	return false, nil
}

// verifyRowCount fails the run if a restart may have lost rows, and the table has grown by fewer rows than were acknowledged.
// Blocks in flight can hide missing rows, so every flush counts again until the queue is idle during a count.
func (q *Queue) verifyRowCount(ctx context.Context) error {
	q.mu.Lock()
	hasUnverified, acknowledgedRows, idle := q.unverified.RowCount > 0, q.acknowledgedRows, len(q.sealed) == 0
	q.mu.Unlock()
	if !hasUnverified {
		return nil
	}
	rowCount, err := q.Target().countStoredRows(ctx)
	if err != nil {
		return report.WrapTableError(q.Target().Name, fmt.Errorf("count the table's rows after a server restart: %w", err))
	}
	if addedRows := rowCount - q.initialRowCount; addedRows < acknowledgedRows {
		q.mu.Lock()
		q.unverified.RowCount = max(q.unverified.RowCount, acknowledgedRows-max(addedRows, 0))
		q.mu.Unlock()
		q.group.Fail(report.WrapTableError(q.Target().Name, fmt.Errorf("%w: the server restarted during an insert, and the table has grown by %d rows "+
			"where %d were acknowledged; unless another client removed rows, the server lost that insert; check the table's rows",
			report.ErrOutcomeUnknown, addedRows, acknowledgedRows)))
		return q.group.Err()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if idle && len(q.sealed) == 0 && q.acknowledgedRows == acknowledgedRows {
		q.unverified = Size{}
	}
	return nil
}
