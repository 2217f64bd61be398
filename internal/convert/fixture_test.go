package convert

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/sqltext"
)

const fixtureRows = 41

// fixture is a batch that cycles through a case's valid values. Its null slots contain the case's invalid values, if any.
type fixture struct {
	typeCase
	batch   arrow.RecordBatch
	encoder *Encoder
	target  Target
}

func (f fixture) isNull(row int) bool           { return f.field.Nullable && (row%5 == 1 || row == 22) }
func (f fixture) getSample(row int) sampleValue { return f.validValues[row%len(f.validValues)] }

func forEachFixture(t *testing.T, test func(*testing.T, fixture)) {
	for _, c := range listTypeCases() {
		for _, c.field.Nullable = range []bool{false, true} {
			f := fixture{typeCase: c, target: newTarget(t, "v", c.column)}
			if c.field.Nullable {
				f.target.Type, _ = f.target.Type.ToNullable()
			}
			garbage := slices.Sorted(maps.Keys(c.invalidValues))
			values := make([]string, fixtureRows)
			for i := range values {
				if values[i] = f.getSample(i).arrow; f.isNull(i) && len(garbage) > 0 {
					values[i] = garbage[i%len(garbage)]
				}
			}
			f.batch = newSingleFieldBatch(c.field, newRawArray(c.field, values, f.isNull))
			t.Run(fmt.Sprint(newSource(c.field), " as ", f.target.Type), func(t *testing.T) {
				f.encoder = mustNewEncoder(t, f.batch.Schema(), f.target)
				test(t, f)
			})
		}
	}
}

// buildExpectedStreams returns the streams for rows; a negative row is null.
func (f fixture) buildExpectedStreams(rows []int) string {
	var nullMap, values string
	for _, row := range rows {
		if row < 0 || f.isNull(row) {
			nullMap, values = nullMap+"\x01", values+strings.Repeat("\x00", max(f.target.Type.Base().Width(), 1))
		} else {
			nullMap, values = nullMap+"\x00", values+f.getSample(row).native
		}
	}
	if !f.field.Nullable {
		return values
	}
	return nullMap + values
}

func TestColumnTypeScalars(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		actual, err := MapColumnType(f.field)
		require.NoError(t, err)
		assert.Equal(t, f.target.Type, actual)
	})
}

func TestEncodeRangesAndSlices(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		before := bytes.Clone(getBuffer(f.batch.Column(0).Data(), 1))
		for _, r := range [][2]int{{0, fixtureRows}, {3, 38}, {8, 24}, {2, 6}, {1, 2}, {0, 0}, {7, 7}, {fixtureRows, fixtureRows}} {
			from, to := r[0], r[1]
			var rows []int
			for row := from; row < to; row++ {
				rows = append(rows, row)
			}
			require.Equal(t, f.buildExpectedStreams(rows), mustEncode(t, f.encoder, f.batch, from, to), "range %v", r)
			for _, cut := range []int{from, from / 2} {
				slice := f.batch.NewSlice(int64(cut), int64(to))
				require.Equal(t, f.buildExpectedStreams(rows), mustEncode(t, f.encoder, slice, from-cut, to-cut), "range %v, sliced at %d", r, cut)
			}
		}
		assert.Equal(t, before, getBuffer(f.batch.Column(0).Data(), 1))
	})
}

func TestEncodeRowsIndexedSelection(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		const cut = 3
		nullMask := []byte{0, 0, 0, 0, 0, 0, 1, 0, 0, 1}
		rows := selection{rowCount: 10, indices: []int{37, 0, 0, 3, 19, 5, -99, 2, 1, -99}, nullMask: nullMask, nullAllowedMask: nullMask}
		j := &encodeJob{out: newBuffer(0)}
		defer j.release()
		require.NoError(t, f.encoder.columns[0].root.encodeRows(j, f.batch.NewSlice(cut, fixtureRows).Column(0).Data(), rows))
		assert.Empty(t, j.rowErrors)
		for i := range rows.indices {
			rows.indices[i] += cut
		}
		assert.Equal(t, f.buildExpectedStreams(rows.indices), string(j.out.bytes))
	})
}

func TestEncodeInvalidValues(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		valid := f.validValues[0].arrow
		for invalid, cause := range f.invalidValues {
			actual := requireInvalidValues(t, f.encoder, newSingleFieldBatch(f.field, newRawArray(f.field, []string{invalid, valid, invalid, valid, invalid}, isNeverNull)), 1)
			require.Len(t, actual, 2)
			assert.Equal(t, []int{2, 4}, []int{actual[0].Row, actual[1].Row})
			assert.ErrorContains(t, actual[0].Err, cause)
			assert.NotErrorIs(t, actual[0].Err, ErrNull)
		}
		if f.field.Nullable {
			actual := requireInvalidValues(t, mustNewEncoder(t, f.batch.Schema(), newTarget(t, "v", f.column)), f.batch, 30)
			require.Len(t, actual, 2)
			assert.Equal(t, []int{31, 36}, []int{actual[0].Row, actual[1].Row})
			assert.ErrorIs(t, actual[0].Err, ErrNull)
		}
	})
}

func TestWriteColumnsRoundTrip(t *testing.T) {
	db := chtest.Start(t)
	forEachFixture(t, func(t *testing.T, f fixture) {
		var expected []string
		for row := range fixtureRows {
			if expected = append(expected, fmt.Sprintf("x%X", f.getSample(row).text)); f.isNull(row) {
				expected[row] = `\N`
			}
		}
		assert.Equal(t, expected, insertAndSelect(t, db, f.encoder, f.batch, f.target, "'x' || hex(toString(v))"))
	})
}

func TestWriteColumnsMissingFields(t *testing.T) {
	db := chtest.Start(t)
	b := parseJSONBatch(t, `[{"gone":true},{"gone":true},{"gone":true}]`, arrow.Field{Name: "gone", Type: arrow.FixedWidthTypes.Boolean})
	for column, expected := range map[string]string{
		"Int16": "0", "String": "", "Nullable(Decimal(40, 2))": `\N`, "Enum16('a' = -300, 'b' = 1)": "a", "JSON": "{}", "Nullable(JSON)": `\N`,
		"LowCardinality(String)": "", "LowCardinality(Nullable(String))": `\N`, "Array(LowCardinality(String))": "[]", "Tuple()": "()",
		"Map(String, Array(JSON))": "{}", "SimpleAggregateFunction(max, Nullable(Int8))": `\N`,
		"Tuple(a Nullable(Int8), `b c` LowCardinality(Nullable(String)), d Array(Int8))": "(NULL,NULL,[])",
	} {
		v := newTarget(t, "v", column)
		e, err := NewEncoder(b.Schema(), Spec{Targets: []Target{v}, DeleteField: "gone"})
		require.NoError(t, err)
		assert.Equal(t, []string{expected, expected, expected}, insertAndSelect(t, db, e, b, v, "toString(v)"), column)
	}
}

// insertAndSelect inserts b as one block of two chunks, with the server's conversions disabled, and selects expression.
func insertAndSelect(t *testing.T, db *chtest.Database, e *Encoder, b arrow.RecordBatch, v Target, expression string) []string {
	t.Helper()
	_, err := db.Query(t.Context(), fmt.Sprintf("CREATE OR REPLACE TABLE t (v %s) ENGINE = Memory", v.Type))
	require.NoError(t, err)

	block, rows := e.NewBlock(), int(b.NumRows())
	defer block.Release()
	for _, r := range [][2]int{{0, rows / 3}, {rows / 3, rows}} {
		c, err := e.Encode(b, r[0], r[1])
		require.NoError(t, err)
		block.AddChunk(c)
	}
	body := bytes.NewBuffer(binary.AppendUvarint([]byte{1}, uint64(block.Rows())))
	require.NoError(t, block.WriteColumns(body, false))

	address, err := url.Parse(db.HTTPDSN)
	require.NoError(t, err)
	address.Path, address.RawQuery = "/", url.Values{
		"query":        {"INSERT INTO " + sqltext.QuoteIdent(db.Name) + ".t FORMAT Native"},
		"async_insert": {"0"}, "input_format_null_as_default": {"0"}, "input_format_native_allow_types_conversion": {"0"},
	}.Encode()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address.String(), body)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	responseBody, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode, string(responseBody))

	out, err := db.Query(t.Context(), "SELECT "+expression+" FROM t")
	require.NoError(t, err)
	return strings.Split(out, "\n")
}
