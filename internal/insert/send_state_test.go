package insert

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/testing/transporttest"
	"github.com/chsink/chsink/internal/transport"
)

func newServerError(code int32) error {
	return transporttest.NewError(&clickhouse.Exception{Code: code}, true)
}

func TestSendPolicyNext(t *testing.T) {
	var (
		notSent      = transporttest.NewError(io.EOF, false)
		lostReply    = transporttest.NewError(io.EOF, true)
		tooManyParts = newServerError(transport.CodeTooManyParts)
		stillRunning = newServerError(transport.CodeQueryRunning)
		noSpace      = newServerError(transport.CodeNotEnoughSpace)
		unknown      = fmt.Errorf("%w: %w", report.ErrOutcomeUnknown, noSpace)
		readFailed   = errors.New("read failed")
		unsafe       = unsafeRetryError("reason")
		unanswered   = []error{lostReply}

		atLeastOnce = sendPolicy{atLeastOnce: true}
		overwrites  = sendPolicy{delayedAttemptOverwrites: true}
		versioned   = sendPolicy{delayedAttemptOverwrites: true, atLeastOnce: true}
		unversioned = sendPolicy{delayedAttemptOverwrites: true, atLeastOnce: true, lastArrivalWins: true}
	)
	inDoubt := func(action sendAction) sendState { return sendState{action: action, inDoubtErr: lostReply} }
	for name, c := range map[string]struct {
		policy   sendPolicy
		state    sendState
		err      error
		expected sendState // lastErr is compared only for endAttempt and insertSinglePartition, which read it
	}{
		"first attempt":  {expected: sendState{action: insertBlock}},
		"retry in doubt": {state: inDoubt(beginAttempt), expected: inDoubt(checkToken)},

		"insert succeeds": {state: sendState{action: insertBlock}, expected: sendState{action: endAttempt, acknowledged: true}},
		"insert succeeds in doubt": {state: inDoubt(insertBlock),
			expected: sendState{action: checkToken, inDoubtErr: lostReply, acknowledged: true}},
		"insert is not sent": {state: sendState{action: insertBlock}, err: notSent,
			expected: sendState{action: endAttempt, lastErr: notSent}},
		"insert fails before storing": {state: sendState{action: insertBlock}, err: tooManyParts,
			expected: sendState{action: endAttempt, lastErr: tooManyParts, delivered: true}},
		"insert fails on one shard": {policy: sendPolicy{distributed: true}, state: sendState{action: insertBlock}, err: tooManyParts,
			expected: sendState{action: endAttempt, lastErr: tooManyParts, inDoubtErr: tooManyParts, delivered: true}},
		"insert loses its reply": {state: sendState{action: insertBlock}, err: lostReply,
			expected: sendState{action: endAttempt, lastErr: lostReply, inDoubtErr: lostReply, unansweredErrs: unanswered, delivered: true}},
		"first in-doubt error is kept": {state: inDoubt(insertBlock), err: stillRunning,
			expected: sendState{action: endAttempt, lastErr: stillRunning, inDoubtErr: lostReply, delivered: true}},

		"no space": {state: sendState{action: insertBlock}, err: noSpace,
			expected: sendState{action: insertSinglePartition, lastErr: noSpace}},
		"no space in a stage": {policy: sendPolicy{staged: true}, state: sendState{action: insertBlock}, err: noSpace,
			expected: sendState{action: endAttempt, lastErr: noSpace, delivered: true}},
		"no space on a shard": {policy: sendPolicy{distributed: true}, state: sendState{action: insertBlock}, err: noSpace,
			expected: sendState{action: endAttempt, lastErr: noSpace, inDoubtErr: noSpace, delivered: true}},
		"no space in doubt": {state: inDoubt(insertBlock), err: noSpace,
			expected: sendState{action: endAttempt, lastErr: noSpace, inDoubtErr: lostReply, delivered: true}},
		"single partition succeeds": {state: sendState{action: insertSinglePartition},
			expected: sendState{action: endAttempt, acknowledged: true}},
		"several partitions": {state: sendState{action: insertSinglePartition}, err: unknown,
			expected: sendState{action: endAttempt, lastErr: unknown, delivered: true}},
		"several partitions, at least once": {policy: atLeastOnce, state: sendState{action: insertSinglePartition}, err: unknown,
			expected: sendState{action: insertDuplicate, inDoubtErr: unknown, duplicateReason: "a rewrite swapped the table during the insert, or the disk was full"}},
		"several partitions, last arrival wins": {policy: unversioned, state: sendState{action: insertSinglePartition}, err: unknown,
			expected: sendState{action: endAttempt, lastErr: unknown, delivered: true}},

		"token is valid": {state: inDoubt(checkToken), expected: inDoubt(insertBlock)},
		"token is valid after the acknowledgement": {state: sendState{action: checkToken, inDoubtErr: lostReply, acknowledged: true},
			expected: sendState{action: endAttempt, inDoubtErr: lostReply, acknowledged: true}},
		"token check fails": {state: sendState{action: checkToken, unsafeReason: "stale"}, err: readFailed,
			expected: sendState{action: endAttempt, lastErr: readFailed}},
		"token is evicted": {state: sendState{action: checkToken}, err: unsafe,
			expected: sendState{action: stopRetrying, unsafeReason: "reason"}},
		"token is evicted from a stage, at least once": {policy: sendPolicy{staged: true, atLeastOnce: true}, state: sendState{action: checkToken}, err: unsafe,
			expected: sendState{action: stopRetrying, unsafeReason: "reason"}},
		"token is evicted, at least once": {policy: atLeastOnce, state: sendState{action: checkToken}, err: unsafe,
			expected: sendState{action: insertBlock, duplicateReason: "reason"}},
		"first duplicate reason is kept": {policy: atLeastOnce, state: sendState{action: checkToken, duplicateReason: "first", acknowledged: true}, err: unsafe,
			expected: sendState{action: endAttempt, duplicateReason: "first", acknowledged: true}},

		"delayed attempt overwrites":   {policy: overwrites, state: inDoubt(checkToken), expected: inDoubt(revokeAttempts)},
		"versioned rows at least once": {policy: versioned, state: inDoubt(checkToken), expected: inDoubt(insertBlock)},
		"unversioned rows with an evicted token": {policy: unversioned, state: sendState{action: checkToken}, err: unsafe,
			expected: sendState{action: revokeAttempts, unsafeReason: "reason"}},
		"revocation succeeds": {policy: unversioned, state: sendState{action: revokeAttempts, unansweredErrs: unanswered, unsafeReason: "reason"},
			expected: sendState{action: insertBlock, duplicateReason: "reason"}},
		"revocation fails": {policy: overwrites, state: sendState{action: revokeAttempts, unansweredErrs: unanswered}, err: readFailed,
			expected: sendState{action: endAttempt, lastErr: readFailed, unansweredErrs: unanswered}},
		"revocation is impossible": {policy: unversioned, state: sendState{action: revokeAttempts}, err: unsafe,
			expected: sendState{action: stopRetrying, unsafeReason: "reason"}},
	} {
		actual := c.policy.computeNextState(c.state, c.err)
		if actual.action != endAttempt && actual.action != insertSinglePartition {
			actual.lastErr = nil
		}
		require.Equal(t, c.expected, actual, name)
	}
}
