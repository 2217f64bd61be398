//go:build !replicas

package released_test

import (
	"testing"
	"time"

	. "github.com/chsink/chsink/internal/testing/e2e"
)

func startReplicas(t *testing.T, _ string, _ time.Duration) *Env {
	t.Skip("the test needs ZooKeeper and -tags replicas")
	return nil
}
