package insert

import (
	"cmp"
	"errors"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/transport"
)

// sendAction is a step in sending a block. Each attempt runs from beginAttempt to endAttempt or stopRetrying.
type sendAction int

const (
	beginAttempt          sendAction = iota
	checkToken                       // check that a second copy of the block would be deduplicated
	revokeAttempts                   // prevent the unanswered attempts from running later
	insertBlock                      // send the block
	insertSinglePartition            // after NOT_ENOUGH_SPACE: send the block on condition that it has one partition
	insertDuplicate                  // send the block although part of it may be stored
	endAttempt                       // return sendState.lastErr to the retry loop
	stopRetrying                     // fail with sendState.inDoubtErr
)

// unsafeRetryError is the result of checkToken or revokeAttempts if the block must not be sent again. Its text is the reason.
type unsafeRetryError string

func (e unsafeRetryError) Error() string { return string(e) }

// sendPolicy holds the properties of the Target and the Config that decide the transitions.
type sendPolicy struct{ staged, distributed, atLeastOnce, delayedAttemptOverwrites, lastArrivalWins bool }

// sendState is the state of one block across its attempts.
type sendState struct {
	action                  sendAction // the step to run next
	lastErr                 error      // the result of the previous step
	inDoubtErr              error      // the first failure after which the block may be stored
	unansweredErrs          []error    // the errors of the attempts that may still reach the server
	unsafeReason            string     // why the block must not be sent again
	duplicateReason         string     // why the block may be stored twice, once atLeastOnce has overridden an unsafeReason
	delivered, acknowledged bool
}

// computeNextState returns the state and the action that follow s.action, given its result err. It has no side effects.
func (p sendPolicy) computeNextState(s sendState, err error) sendState {
	s.lastErr = err
	reason, isUnsafe := errors.AsType[unsafeRetryError](err)
	switch s.action {
	case beginAttempt:
		return s.checkTokenOr(insertBlock)
	case checkToken, revokeAttempts:
		if isUnsafe || s.action == checkToken {
			s.unsafeReason = string(reason)
		}
		switch {
		case isUnsafe && (s.action == revokeAttempts || p.staged || !p.atLeastOnce):
			return s.withAction(stopRetrying)
		case err != nil && !isUnsafe:
			return s.withAction(endAttempt)
		case s.action == checkToken && p.delayedAttemptOverwrites && (!p.atLeastOnce || p.lastArrivalWins):
			return s.withAction(revokeAttempts)
		case s.action == revokeAttempts:
			s.unansweredErrs = nil
		}
		s.duplicateReason, s.unsafeReason, s.lastErr = cmp.Or(s.duplicateReason, s.unsafeReason), "", nil
		if s.acknowledged {
			return s.withAction(endAttempt)
		}
		return s.withAction(insertBlock)
	case insertBlock:
		if transport.GetErrorCode(err) == transport.CodeNotEnoughSpace && !p.staged && !p.distributed && s.inDoubtErr == nil {
			return s.withAction(insertSinglePartition)
		}
	case insertSinglePartition:
		if errors.Is(err, report.ErrOutcomeUnknown) && p.atLeastOnce && !p.lastArrivalWins {
			s.inDoubtErr, s.duplicateReason = err, "a rewrite swapped the table during the insert, or the disk was full"
			return s.withAction(insertDuplicate)
		}
	}
	if err == nil {
		s.acknowledged = true
		return s.checkTokenOr(endAttempt) // the table may have been swapped between the last check and this insert
	}
	s.delivered = s.delivered || transport.MayHaveBeenDelivered(err)
	if transport.MayArriveLate(err) {
		s.unansweredErrs = append(s.unansweredErrs, err)
	}
	if s.inDoubtErr == nil && (transport.MayHaveRun(err) || p.distributed && transport.MayHaveBeenDelivered(err)) {
		s.inDoubtErr = err
	}
	return s.withAction(endAttempt)
}

func (s sendState) withAction(action sendAction) sendState {
	s.action = action
	return s
}

// checkTokenOr continues with checkToken if the block is in doubt, and otherwise with action.
func (s sendState) checkTokenOr(action sendAction) sendState {
	if s.inDoubtErr != nil {
		action = checkToken
	}
	return s.withAction(action)
}
