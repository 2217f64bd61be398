//go:build replicas

package released_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

// startReplicas returns an Env on the first replica of a Replicated database, which accepts the UUIDs of a fixture.
func startReplicas(t *testing.T, protocol string, tokenTTL time.Duration) *Env {
	c := replicaset.StartPrivate(t, replicaset.ReplicatedDatabase, replicaset.Config{
		TableSettings: fmt.Sprintf("<replicated_deduplication_window_seconds>%d</replicated_deduplication_window_seconds>", tokenTTL/time.Second),
		Profile:       "<database_replicated_allow_explicit_uuid>1</database_replicated_allow_explicit_uuid>",
	})
	return NewEnv(t, c.Nodes[0].Database, protocol)
}
