package values_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) {
	// No result may depend on the client's time zone.
	time.Local = time.FixedZone("Tokyo", 9*60*60)
	goleak.VerifyTestMain(m)
}

// conversion is an Arrow type, the type of an existing column, and test values.
type conversion struct {
	arrowType arrow.DataType
	column    string
	// Each value is "input => stored" or "input !! error substring". The input is JSON, and the stored value is the server's text.
	values []string
}

func newConversion(from arrow.DataType, column string, values ...string) conversion {
	return conversion{from, column, values}
}

// checkConversions writes each conversion's values to a separate column of one table, and returns the run's warnings.
func checkConversions(e *Env, override chsink.Column, conversions ...conversion) []chsink.Warning {
	e.Helper()
	table := chsink.Table{Name: "t", Columns: map[string]chsink.Column{}, OnSchemaChange: chsink.IgnoreChanges}
	fields, columns := []arrow.Field{RequiredField("id", Int32)}, "id Int32"
	for i, c := range conversions {
		name := fmt.Sprint("c", i)
		fields, columns = append(fields, NullableField(name, c.arrowType)), columns+", "+name+" "+wrapNullable(c.column)
		table.Columns[name] = override
	}
	table.Schema = NewSchema(fields...)
	e.Exec("CREATE OR REPLACE TABLE t (" + columns + ") ENGINE = MergeTree ORDER BY tuple()")
	e.Declare(table)

	var valid, invalid, expected, expectedErrors, labels, cells []string
	for i, c := range conversions {
		cells = append(cells, fmt.Sprintf("if(intDiv(id, 1000) = %d, ifNull(toString(c%[1]d), 'NULL'), '')", i))
		for n, value := range c.values {
			input, stored, isValid := strings.Cut(value, " => ")
			if !isValid {
				input, stored, _ = strings.Cut(value, " !! ")
			}
			row, label := fmt.Sprintf(`{"id": %d, "c%d": %s%s}`, 1000*i+n, i, input, buildEmptyLists(conversions, i)), fmt.Sprintf("%s to %s: %s", c.arrowType, c.column, input)
			if isValid {
				valid, expected, labels = append(valid, row), append(expected, label+" is <"+stored+">"), append(labels, label)
			} else {
				invalid, expectedErrors = append(invalid, row), append(expectedErrors, stored)
			}
		}
	}
	if len(invalid) > 0 {
		messages := make([]string, len(invalid))
		for _, invalidValue := range RequireValueErrors(e, e.Write(table, "["+strings.Join(invalid, ",")+"]")) {
			messages[invalidValue.Row] = invalidValue.Error()
		}
		for i, phrase := range expectedErrors {
			assert.Contains(e, messages[i], phrase, invalid[i])
		}
	}
	require.NoError(e, e.Write(table, "["+strings.Join(valid, ",")+"]"))
	warnings := e.Commit().Tables[0].Warnings
	actual := strings.Split(e.Exec("SELECT concat('<', "+strings.Join(cells, ", ")+", '>') FROM t ORDER BY id FORMAT TSVRaw"), "\n")
	require.Len(e, actual, len(expected))
	for i := range expected {
		assert.Equal(e, expected[i], labels[i]+" is "+actual[i])
	}
	return warnings
}

// buildEmptyLists fills the other list columns of a row, which would cause warnings if they were NULL.
func buildEmptyLists(conversions []conversion, except int) (members string) {
	for i, c := range conversions {
		if _, isList := c.arrowType.(arrow.ListLikeType); isList && i != except {
			members += fmt.Sprintf(`, "c%d": []`, i)
		}
	}
	return members
}

// wrapNullable wraps column in Nullable, unless column already contains Nullable.
func wrapNullable(column string) string {
	if strings.Contains(column, "Nullable") && !strings.HasPrefix(column, "JSON") {
		return column
	}
	return "Nullable(" + column + ")"
}

// checkExactConversions checks conversions under the default policies, which change no value.
func checkExactConversions(t *testing.T, conversions ...conversion) {
	t.Helper()
	RunOnBothProtocols(t, func(e *Env) {
		assert.Empty(e, dropDistantDateWarnings(checkConversions(e, chsink.Column{}, conversions...)))
	})
}

// dropDistantDateWarnings removes the only warning that does not report a changed value.
func dropDistantDateWarnings(warnings []chsink.Warning) []chsink.Warning {
	return slices.DeleteFunc(warnings, func(w chsink.Warning) bool { return w.Code == chsink.WarnDistantDate })
}

// listInvalidRows returns each ValueError in err as "row column", and checks that each contains all phrases.
func listInvalidRows(e *Env, err error, phrases ...string) (rows []string) {
	e.Helper()
	for _, invalid := range RequireValueErrors(e, err) {
		rows = append(rows, fmt.Sprint(invalid.Row, " ", invalid.Column))
		for _, phrase := range phrases {
			assert.ErrorContains(e, invalid, phrase)
		}
	}
	return rows
}

// materializeQuery returns the error of Materialize for table, whose schema comes from query.
func materializeQuery(e *Env, table chsink.Table, query string) error {
	table.Schema = nil
	_, err := e.Sink.Materialize(e.Context(), table, query)
	return err
}

func withFields(table chsink.Table, fields ...arrow.Field) chsink.Table {
	table.Schema = NewSchema(fields...)
	return table
}

var idField = RequiredField("id", Int64)

func newTimestampType(unit arrow.TimeUnit, zone string) arrow.DataType {
	return &arrow.TimestampType{Unit: unit, TimeZone: zone}
}

func newDecimalType(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

var (
	primitiveTypes  = arrow.PrimitiveTypes
	fixedWidthTypes = arrow.FixedWidthTypes
	float64Type     = primitiveTypes.Float64
	binaryType      = arrow.BinaryTypes.Binary
)
