package records_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/records"
)

// integerResult is a Valuer that returns an int64 for the planner's samples, and its own fields otherwise.
type integerResult struct {
	result any
	err    error
}

func (r integerResult) Value() (driver.Value, error) {
	if r.result == nil && r.err == nil {
		return int64(0), nil
	}
	return r.result, r.err
}

type (
	oddOnly  int8 // an even number is NULL
	signedID uint64
	bigText  big.Int
	tree     struct{ Children []tree }
	color    int
	badText  int
)

var errMethod = errors.New("method failed")

func (n oddOnly) Value() (driver.Value, error) {
	return sql.NullInt64{Int64: int64(n), Valid: n%2 != 0}.Value()
}
func (id signedID) Value() (driver.Value, error) { return int64(id), nil }
func (n *bigText) Value() (driver.Value, error)  { return (*big.Int)(n).String(), nil }
func (t tree) Value() (driver.Value, error)      { return int64(len(t.Children)), nil }
func (c *color) String() string                  { return [...]string{"red"}[*c] }
func (badText) MarshalText() ([]byte, error)     { return nil, errMethod }

func TestBatchValuerResults(t *testing.T) {
	type row struct {
		Number  integerResult
		Text    integerResult `chsink:"text"`
		List    []oddOnly
		Pointer *oddOnly
		Big     bigText
		Tree    tree
		Colors  map[string]*color `chsink:"label"`
		Prefix  netip.Prefix      `chsink:"label"`
	}
	const rest = `"List":[],"Pointer":null,"Big":"0","Tree":0,"Colors":[],"Prefix":"invalid Prefix"`
	require.JSONEq(t, `[
		{"Number":2,"Text":"0.1","List":[1,null],"Pointer":null,"Big":"-7","Tree":2,"Colors":[{"key":"a","value":"red"},{"key":"b","value":null}],"Prefix":"192.0.2.0/24"},
		{"Number":255,"Text":"2026-03-04T00:00:00+09:00",`+rest+`}, {"Number":0,"Text":"true",`+rest+`}, {"Number":0,"Text":"bytes",`+rest+`}]`,
		formatBatchAsJSON(t,
			row{integerResult{result: 2.0}, integerResult{result: 0.1}, []oddOnly{1, 2}, new(oddOnly(2)), bigText(*big.NewInt(-7)), tree{make([]tree, 2)},
				map[string]*color{"a": new(color), "b": nil}, netip.MustParsePrefix("192.0.2.0/24")},
			row{Number: integerResult{result: uint8(255)}, Text: integerResult{result: time.Date(2026, 3, 4, 0, 0, 0, 0, time.FixedZone("", 9*3600))}},
			row{Text: integerResult{result: true}}, row{Text: integerResult{result: []byte("bytes")}}))
}

func TestBatchMethodErrors(t *testing.T) {
	type labelled[T any] struct {
		F T `chsink:"label"`
	}
	type Price struct {
		sql.NullInt64
		Currency string
	}
	resultError := func(result any) error {
		return getBatchError(singleField[integerResult]{}, singleField[integerResult]{integerResult{result: result}})
	}
	for expected, err := range map[string]error{
		"row 1: field F: records_test.integerResult.Value returned a string that the field's int64 cannot hold": resultError("1"),
		"returned a float64":                                   resultError(2.5),
		"returned a uint64":                                    resultError(uint64(math.MaxUint64)),
		"add the tag `chsink:\"text\"`":                        resultError(math.NaN()),
		"int64 that the field's uint64 cannot":                 getBatchError(singleField[signedID]{math.MaxUint64}),
		"field F[2] (column F): the Value method returned nil": getBatchError(singleField[*map[oddOnly]int]{&map[oddOnly]int{1: 1, 2: 2}}),
		"field F: a method of records_test.color panicked":     getBatchError(labelled[color]{5}),
		"from the embedded NullInt64":                          getSchemaError[singleField[Price]](),
		"label in the chsink tag has no effect":                getSchemaError[labelled[int]](),
		"unit in the chsink tag has no effect on what Value returns": getSchemaError[struct {
			F signedID `chsink:"unit=ms"`
		}](),
		"raw in the chsink tag ignores": getSchemaError[struct {
			F signedID `chsink:"raw,value"`
		}](),
	} {
		assert.ErrorContains(t, err, expected)
	}
	assert.ErrorIs(t, getBatchError(singleField[[]integerResult]{[]integerResult{{err: errMethod}}}), errMethod)
	assert.ErrorIs(t, getBatchError(labelled[badText]{}), errMethod)

	assert.JSONEq(t, `[{"F":{"NullInt64":null,"Currency":"EUR"}}]`, formatBatchAsJSON(t, struct {
		F Price `chsink:"raw"`
	}{Price{Currency: "EUR"}}))
}

func TestReaderKeepsRowsBeforeValueError(t *testing.T) {
	reader, err := records.Reader(func(yield func(singleField[integerResult], error) bool) {
		_ = yield(singleField[integerResult]{integerResult{result: 7}}, nil) && yield(singleField[integerResult]{integerResult{err: errMethod}}, nil)
	})
	require.NoError(t, err)
	defer reader.Release()
	require.True(t, reader.Next())
	require.Equal(t, "[7]", reader.RecordBatch().Column(0).String())
	require.False(t, reader.Next())
	require.ErrorIs(t, reader.Err(), errMethod)
}
