package schema_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

// parseTable builds a live table d.t from a column list such as "id Int64, n Int8 DEFAULT 1" and a storage clause.
func parseTable(t *testing.T, elements, storage string) ddl.Table {
	table := ddl.Table{
		Name: sqltext.TableName{Database: "d", Name: "t"}, Exists: true, DatabaseEngine: "Atomic",
		Storage: ddl.ParseStorage(storage), DefinitionSQL: "(" + elements + ") ENGINE = " + storage,
	}
	for _, element := range sqltext.SplitList(elements) {
		words := append(strings.SplitN(element, " ", 4), "", "")
		if words[0] != "INDEX" && words[0] != "CONSTRAINT" {
			columnType, err := chtype.Parse(words[1])
			require.NoError(t, err)
			table.Columns = append(table.Columns, ddl.Column{Name: words[0], Type: columnType, DefaultKind: words[2], Default: words[3]})
		}
	}
	return table
}

func formatStatements(statements []ddl.Statement) string {
	var texts []string
	for _, statement := range statements {
		texts = append(texts, strings.NewReplacer("ALTER TABLE `d`.`t` ", "", " IF NOT EXISTS", "", " IF EXISTS", "", "`", "").Replace(statement.SQL))
	}
	return strings.Join(texts, "; ")
}

func newSchema(fields ...arrow.Field) *arrow.Schema { return arrow.NewSchema(fields, nil) }

// mustDeclare declares table as "t". The defaults are Append, and the fields id and n.
func mustDeclare(t *testing.T, table schema.Table) *schema.Declaration {
	d, err := schema.Declare(withDefaults(table))
	require.NoError(t, err)
	return d
}

func withDefaults(table schema.Table) schema.Table {
	table.Name, table.Schema = cmp.Or(table.Name, "t"), cmp.Or(table.Schema, newSchema(idField, nField))
	if table.Mode == nil {
		table.Mode = mode.Append{}
	}
	return table
}

const sortedByID = "MergeTree ORDER BY id"

var (
	idField = arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}
	nField  = arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	idKey   = []string{"id"}
)

func parseDefinition(t *testing.T, elements string) schema.TableDefinition {
	return schema.NewTableDefinition(parseTable(t, elements, sortedByID))
}

func formatChange(change ddl.ColumnChange) string {
	return formatStatements(change.BuildStatements(sqltext.TableName{Database: "d", Name: "t"}))
}
