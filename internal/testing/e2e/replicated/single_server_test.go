package replicated_test

import (
	"testing"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestEnsureSchemaReplicatedEngineOnSingleServerFails(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64))}
		declared.Layout.Engine = "ReplicatedMergeTree"
		e.RequireDeclareError(declared, chsink.ErrInvalidTable, "one replica only", "state the engine as MergeTree")
	})
}
