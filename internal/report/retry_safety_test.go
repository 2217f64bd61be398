package report

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSafeToRetryRequiresEveryRetrySafety(t *testing.T) {
	failure, retryable := errors.New("failed"), true
	safe, unsafe := NewRetrySafety(func() bool { return retryable }), NewRetrySafety(func() bool { return false })
	require.True(t, IsSafeToRetry(fmt.Errorf("wrapped: %w", errors.Join(failure, safe.Wrap(failure)))))
	for _, err := range []error{nil, failure, unsafe.Wrap(failure), errors.Join(safe.Wrap(failure), unsafe.Wrap(failure)), safe.Wrap(ErrOutcomeUnknown)} {
		require.False(t, IsSafeToRetry(err), err)
	}
	retryable = false
	require.False(t, IsSafeToRetry(safe.Wrap(failure)), "the run has stored rows since")
}

func TestWarningsAddOnceAndAddOrIncrement(t *testing.T) {
	var w Warnings
	once, counted := Warnf(WarnLayoutDiffers, "", "a"), Warnf(WarnRounded, "c", "b")
	for range 2 {
		w.AddOnce(once)
		w.AddOrIncrement(counted)
	}
	counted.Count = 2
	require.Equal(t, []Warning{once, counted}, w.List())
}
