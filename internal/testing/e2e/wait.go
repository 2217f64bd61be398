package e2e

import (
	"time"

	"github.com/stretchr/testify/require"
)

// WaitTimeout limits a wait for an event that must occur. It is long, so that a loaded machine fails no test.
const WaitTimeout = 4 * time.Minute

// WaitUntil polls condition until it returns true. After WaitTimeout the test fails with description.
// Unlike require.Eventually, it calls condition on the test's goroutine, so condition may fail the test.
func (e *Env) WaitUntil(description string, condition func() bool) {
	e.Helper()
	for deadline := time.Now().Add(WaitTimeout); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(e, time.Now().Before(deadline), "timed out after %v waiting for %s", WaitTimeout, description)
	}
}
