package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/sqltext"
)

func TestParseInsertTarget(t *testing.T) {
	for query, expected := range map[string]sqltext.TableName{
		"INSERT INTO t VALUES ('cut":                      {Database: "current", Name: "t"},
		"/* a job */ insert\ninto table d . t(a) FORMAT":  {Database: "d", Name: "t"},
		"INSERT INTO `a.b`.`c\\`d` (`x`) FORMAT Native":   {Database: "a.b", Name: "c`d"},
		`WITH 1 AS x INSERT INTO "d"."my table" SELECT x`: {Database: "d", Name: "my table"},
		"INSERT INTO tables SELECT 1":                     {Database: "current", Name: "tables"},
		"INSERT /* where? */ INTO t":                      {Database: "current"},
	} {
		require.Equal(t, expected, parseWriteTarget("current", query), query)
	}
}
