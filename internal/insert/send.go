package insert

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/transport"
)

// replicaLagTimeout is how long a replica may lack a table or a column that the run has seen on another replica.
const replicaLagTimeout = 15 * time.Second

// blockSender runs the actions of sendState for one block.
type blockSender struct {
	*Target
	queue           *Queue
	block           *block
	request         transport.Request
	runCtx, sendCtx context.Context // the contexts of the Group, with the block's event context
	sentAt          time.Time
	state           sendState
}

// send stores b, with retries. retryMayDuplicate reports whether a retry of the whole run could store the rows of b again.
func (q *Queue) send(b *block) (retryMayDuplicate bool, err error) {
	t := q.Target()
	session := t.Topology.Entry.Session
	s := &blockSender{
		Target: t, queue: q, block: b, request: t.newRequest(b), sentAt: time.Now(),
		runCtx: report.WithEventContext(q.group.runCtx, b.eventCtx), sendCtx: report.WithEventContext(q.group.sendCtx, b.eventCtx),
	}
	err = session.RetryWhileRunning(s.runCtx, s.runAttempt)
	inDoubt := s.state.inDoubtErr != nil
	if inDoubt && err == nil {
		err = s.recoverFromRestart()
	}
	if inDoubt && err == nil {
		q.addInDoubt(-1)
	}
	b.mayBeStored = err == nil || inDoubt || s.state.delivered && !transport.IsTransient(err)
	retryMayDuplicate = !t.Staged && b.mayBeStored && (b.token == "" || s.state.duplicateReason != "" || s.mayEvictUserToken())
	err = report.WrapTableError(t.Name, s.explainError(err))
	session.Observer.OnInsert(report.InsertEvent{
		RunID: session.RunID, QueryID: s.request.ID, Table: t.Name, Rows: int64(b.Rows()), Bytes: int64(b.Len()),
		Elapsed: time.Since(s.sentAt), Err: err, Context: b.eventCtx,
	})
	return retryMayDuplicate, err
}

func (s *blockSender) runAttempt(ctx context.Context) error {
	policy := sendPolicy{s.Staged, s.Distributed, s.queue.group.config.AtLeastOnce, s.delayedAttemptOverwrites(), s.lastArrivalWins()}
	s.state = policy.computeNextState(s.state.withAction(beginAttempt), nil)
	for s.state.action != endAttempt {
		if s.state.action == stopRetrying {
			return transport.StopRetry(s.state.inDoubtErr)
		}
		previous := s.state
		s.state = policy.computeNextState(previous, s.runAction(ctx))
		if previous.inDoubtErr == nil && s.state.inDoubtErr != nil {
			s.queue.addInDoubt(1)
		}
		if previous.duplicateReason != s.state.duplicateReason {
			s.warnMaybeTwice()
		}
	}
	return s.state.lastErr
}

func (s *blockSender) warnMaybeTwice() {
	s.queue.warnings.AddOrIncrement(report.Warning{Code: report.WarnMaybeTwice, Count: int64(s.block.Rows()),
		Message: "rows were sent again under WithAtLeastOnce, and may be stored twice: " + s.state.duplicateReason})
}

func (s *blockSender) runAction(ctx context.Context) (err error) {
	switch s.state.action {
	case checkToken:
		return s.checkRetrySafe(ctx)
	case revokeAttempts:
		return s.endEarlierAttempts(ctx)
	case insertSinglePartition:
		err = s.resendSinglePartition(s.state.lastErr)
	default:
		err = s.sendRequest(0)
		if s.state.action == insertBlock && s.isWideningError(ctx, err) {
			err = s.sendRequest(transport.AllowsWideningCast)
		}
	}
	if s.isReplicated() && !s.Staged && time.Since(s.sentAt) < replicaLagTimeout {
		return transport.MarkReplicaLag(err)
	}
	return err
}

func (s *blockSender) sendRequest(extraFlags transport.StatementFlags) error {
	request := s.request
	request.Flags |= extraFlags
	_, err := s.Topology.Entry.Do(s.sendCtx, request)
	return err
}

// resendSinglePartition handles noSpaceErr, which is also how a rewrite fails the inserts into the table that it swapped out.
// The rewrite recovers their stored parts without the tokens. A block of one partition is one part, so none of it was stored.
func (s *blockSender) resendSinglePartition(noSpaceErr error) (err error) {
	if s.IsIdempotent() {
		return s.sendRequest(0)
	}
	_ = s.Topology.Entry.RetryWhileRunning(s.runCtx, func(context.Context) error {
		// The server frees the query id of the failed attempt only after its response.
		if err = s.sendRequest(transport.SinglePartition); transport.MayHaveRun(err) && transport.GetErrorCode(err) != transport.CodeQueryRunning {
			return transport.StopRetry(err)
		}
		return err
	})
	if err == nil || transport.GetErrorCode(err) == transport.CodeNotEnoughSpace {
		return err
	}
	if transport.GetErrorCode(err) != transport.CodeTooManyParts { // that code means several partitions, and names the sink's own setting
		noSpaceErr = fmt.Errorf("%w; sending them again failed: %w", noSpaceErr, err)
	}
	return fmt.Errorf("%w: some of the rows may be stored: the disk is full, or a rewrite swapped the table during the insert; "+
		"check the table's rows: %w", report.ErrOutcomeUnknown, noSpaceErr)
}

func (s *blockSender) explainError(err error) error {
	if err != nil && s.ExplainError != nil {
		err = s.ExplainError(s.runCtx, err)
	}
	switch rowCount := s.block.Rows(); {
	case err == nil:
		return nil
	case s.state.inDoubtErr != nil && !s.Staged:
		return fmt.Errorf("%w: %d rows may or may not be stored, and %s: %w", report.ErrOutcomeUnknown, rowCount, cmp.Or(s.state.unsafeReason, "no retry succeeded"), err)
	case s.state.unsafeReason != "":
		return fmt.Errorf("insert %d rows: %s: %w", rowCount, s.state.unsafeReason, err)
	}
	return fmt.Errorf("insert %d rows: %w", s.block.Rows(), err)
}

// newRequest uses one query id for all attempts of b, so that the server fails an attempt while an earlier one still runs.
func (t *Target) newRequest(b *block) transport.Request {
	request := transport.Request{
		SQL: ddl.FormatInsert(t.Table, b.payload.Columns()), Flags: transport.Insert, NoRetry: true, ID: t.Topology.Entry.NewQueryID(), Block: b.payload, Token: b.token,
		Revocable: t.delayedAttemptOverwrites(),
	}
	if b.HasJSON() {
		request.Flags |= transport.ParsesJSON
	}
	if t.Keyed { // collapsing a block's keys doubles the server's work, and FINAL and merges do it anyway
		request.Flags |= transport.KeepsDuplicateKeys
	}
	return request
}

func (q *Queue) addInDoubt(delta int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.inDoubtCount += delta
	q.stats.AnyInDoubt = true
}
