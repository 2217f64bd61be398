package modes_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var itemSchema = NewSchema(RequiredField("id", Int64), NullableField("v", String))

func newTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode}
}

const engineAndKeyQuery = "SELECT engine, sorting_key FROM system.tables WHERE database = currentDatabase() AND name = 't'"
