package profiles_test

import (
	"testing"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestEnsureSchemaLockedDateInferenceFailsOnlyJSON(t *testing.T) {
	t.Parallel()
	const setting = "input_format_try_infer_datetimes"
	server := startServer(t, map[string]profile{"infers": {settings: map[string]string{setting: "1"}, locked: true}})
	for _, protocol := range Protocols {
		e, dsn := newAdminEnv(t, server, "infers", protocol)
		e = e.WithSink(e.OpenSink(dsn))
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("j", String)), Columns: map[string]chsink.Column{"j": {Type: "JSON"}}}
		e.RequireDeclareError(table, chsink.ErrUnsupportedServer, setting)
		e.ExpectTables()
		table.Columns = nil
		e.Load(table, `[{"j":"{}"}]`)
		e.ExpectRows("SELECT j FROM t", "{}")
	}
}
