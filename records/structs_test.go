package records_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/big"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink/records"
)

func formatBatchAsJSON[T any](t *testing.T, rows ...T) string {
	t.Helper()
	batch, err := records.Batch(rows)
	require.NoError(t, err)
	defer batch.Release()
	require.NoError(t, array.ValidateRecordFull(batch))
	text, err := json.Marshal(batch)
	require.NoError(t, err)
	return string(text)
}

func getSchemaError[T any]() error {
	_, err := records.Schema[T]()
	return err
}

func getBatchError[T any](rows ...T) error {
	_, err := records.Batch(rows)
	return err
}

type singleField[T any] struct{ F T }

func TestBatchFieldNamesMatchDriver(t *testing.T) {
	type audit struct{ By string }
	type Deep struct{ Level int8 }
	type Extra struct {
		Pad int64 `ch:"-"`
		*Deep
		Note *string
	}
	type Code string
	type row struct {
		Plain   int    `json:"plain"`
		Tagged  int    `ch:"a,omitempty"`
		Skipped func() `ch:"-"`
		hidden  chan int
		audit   `ch:"ignored"`
		Code    `ch:"code"`
		sql.DB  `ch:"-"`
		*Extra
		Position struct {
			X int `json:"x,omitempty"`
			Y int `ch:"y" json:"other"`
			Z int `json:"-"`
		}
	}
	const same = `"Plain":0,"a,omitempty":0,"code":"","Position":{"x":0,"y":0}`
	require.JSONEq(t, `[{`+same+`,"By":"me","Level":null,"Note":null}, {`+same+`,"By":"","Level":null,"Note":"n"}, {`+same+`,"By":"","Level":3,"Note":null}]`,
		formatBatchAsJSON(t, &row{audit: audit{"me"}, hidden: make(chan int)}, &row{Extra: &Extra{Note: new("n")}}, &row{Extra: &Extra{Deep: &Deep{3}}}))
	require.JSONEq(t, `[]`, formatBatchAsJSON[row](t))
}

func TestSchemaUnsupportedTypes(t *testing.T) {
	type tree struct{ Children []tree }
	type Chain struct{ *Chain }
	type loop *loop
	type base struct{ ID int }
	type shadowedName struct {
		base
		ID int
	}
	type duplicateName struct {
		A int `ch:"a"`
		B int `ch:"a"`
	}
	for expected, err := range map[string]error{
		"field Children: records_test.tree contains itself":            getSchemaError[tree](),
		"field Chain: records_test.Chain contains itself":              getSchemaError[Chain](),
		"field F.Chain (column F): records_test.Chain contains itself": getSchemaError[singleField[Chain]](),
		"field F: records_test.loop contains itself":                   getSchemaError[singleField[loop]](),
		`the fields base.ID and ID both have the name "ID"`:            getSchemaError[shadowedName](),
		`the fields A and B both have the name "a"`:                    getSchemaError[duplicateName](),
		"field F: unsupported type interface {}":                       getSchemaError[singleField[map[string]any]](),
		"field F.F: unsupported type complex128":                       getSchemaError[singleField[[]singleField[complex128]]](),
		"field F: unsupported type uintptr":                            getSchemaError[singleField[*uintptr]](),
		"field F: netip.Prefix has no exported field":                  getSchemaError[singleField[netip.Prefix]](),
		"field F: a *int cannot be the key":                            getSchemaError[singleField[map[*int]int]](),
		"field F: a [2]int cannot be the key":                          getSchemaError[singleField[map[[2]int]int]](),
		"struct {} has no exported field":                              getSchemaError[struct{}](),
		"wrap the int in a struct":                                     getBatchError(1),
		"wrap the time.Time in a struct":                               getSchemaError[time.Time](),
		"wrap the interface {} in a struct":                            getSchemaError[any](),
		`field F: the chsink tag has no option "us"`: getSchemaError[struct {
			F time.Time `chsink:"us"`
		}](),
		`invalid unit "h" for a time`: getSchemaError[struct {
			F time.Time `chsink:"unit=h"`
		}](),
		`invalid unit "day" for a duration`: getSchemaError[struct {
			F time.Duration `chsink:"unit=day"`
		}](),
		"has unit twice": getSchemaError[struct {
			F time.Time `chsink:"unit=s,unit=ms"`
		}](),
		"scale in the chsink tag has no effect on this float64": getSchemaError[struct {
			F float64 `chsink:"scale=2"`
		}](),
		"scale=10 in the chsink tag is out of range; choose 0 to 9": getSchemaError[struct {
			F decimal.Decimal `chsink:"precision=9,scale=10"`
		}](),
		"precision requires scale": getSchemaError[struct {
			F decimal.Decimal `chsink:"precision=9"`
		}](),
		"netip.Prefix has no exported field": getSchemaError[struct {
			sync.Mutex
			netip.Prefix
			ID int
		}](),
		"no effect on an embedded struct": getSchemaError[struct {
			base `chsink:"text"`
		}](),
	} {
		assert.ErrorContains(t, err, expected)
	}
}

func TestBatchErrorsNameFieldAndRow(t *testing.T) {
	type item struct {
		Price decimal.Decimal `ch:"price" chsink:"precision=4,scale=2"`
	}
	type row struct {
		Items  map[string][]item `ch:"items"`
		Millis time.Time         `chsink:"unit=ms"`
		Day    time.Time         `chsink:"unit=day"`
		Wait   time.Duration     `chsink:"unit=s"`
		Text   decimal.Decimal   `chsink:"text"`
		Huge   *big.Int          `chsink:"text"`
	}
	getPriceError := func(price decimal.Decimal) error {
		return getBatchError(row{}, row{Items: map[string][]item{"k": {{}, {price}}}})
	}
	for expected, err := range map[string]error{
		"row 1: field Items[k][1].Price (column items.price): the number has more than 2 decimal places": getPriceError(decimal.New(1, -3)),
		"more than the 2 integer digits": getPriceError(decimal.New(-100, 0)),
		"raise precision":                getPriceError(decimal.New(1, math.MaxInt32)),
		"raise the scale":                getPriceError(decimal.New(1, math.MinInt32)),
		"row 0: field Millis: 1970-01-01T00:00:00.000001Z is too precise for the unit ms": getBatchError(row{Millis: time.UnixMicro(1).UTC()}),
		"out of range for the unit ms":                            getBatchError(row{Millis: time.Unix(1<<60, 0)}),
		"out of range for the unit day":                           getBatchError(row{Day: time.Unix(86400<<32, 0).UTC()}),
		"field Day: 1969-12-31T23:59:59Z is not the start":        getBatchError(row{Day: time.Unix(-1, 0).UTC()}),
		"field Wait: 1.5s is too precise":                         getBatchError(row{Wait: 1500 * time.Millisecond}),
		"field Text: the number has more than 1000 digits":        getBatchError(row{Text: decimal.New(1, math.MaxInt32)}),
		"field Huge: the number has more than 1000 digits":        getBatchError(row{Huge: new(big.Int).Lsh(big.NewInt(1), 1<<20)}),
		"add the tag `chsink:\"nullzero\"`":                       getBatchError(singleField[time.Time]{time.Now()}, singleField[time.Time]{}),
		"nanosecond timestamps; add the tag `chsink:\"unit=us\"`": getBatchError(singleField[time.Time]{time.Date(2263, 1, 1, 0, 0, 0, 0, time.UTC)}),
		"use the tag `chsink:\"text\"`":                           getBatchError(singleField[*big.Int]{new(big.Int).Lsh(big.NewInt(1), 255)}),
		"field F: a net.IP has 4 or 16 bytes, not 3":              getBatchError(singleField[net.IP]{net.IP{1, 2, 3}}),
		"field F: the field exceeds the limit":                    getBatchError(singleField[[][0]int]{make([][0]int, 1<<31)}),
		"row 1: the row is a nil pointer":                         getBatchError(&row{}, nil),
	} {
		assert.ErrorContains(t, err, expected)
	}
}

func TestBatchDecimalsExactOrError(t *testing.T) {
	type narrow struct {
		F decimal.Decimal `chsink:"precision=20,scale=3"`
	}
	type wide struct {
		F decimal.Decimal `chsink:"scale=30"`
	}
	check := func(d decimal.Decimal, precision, scale int32, batch arrow.RecordBatch, err error) {
		fits := d.Truncate(scale).Equal(d) && d.Abs().LessThan(decimal.New(1, precision-scale))
		require.Equal(t, fits, err == nil, "%s in (%d, %d): %v", d, precision, scale, err)
		if !fits {
			return
		}
		var stored *big.Int
		switch column := batch.Column(0).(type) {
		case *array.Decimal128:
			stored = column.Value(0).BigInt()
		case *array.Decimal256:
			stored = column.Value(0).BigInt()
		}
		require.Equal(t, d.String(), decimal.NewFromBigInt(stored, -scale).String())
	}
	for _, digits := range []string{"0", "1", "1200", "999999999999999999", "9223372036854775808", strings.Repeat("9", 20), strings.Repeat("9", 76), "1" + strings.Repeat("0", 76)} {
		for exp := -110; exp <= 80; exp++ {
			for _, sign := range []string{"", "-"} {
				d := decimal.RequireFromString(fmt.Sprint(sign, digits, "e", exp))
				batch, err := records.Batch([]narrow{{d}})
				check(d, 20, 3, batch, err)
				batch, err = records.Batch([]wide{{d}})
				check(d, 76, 30, batch, err)
			}
		}
	}
}

func TestReaderCachesPlanAndAvoidsAllocations(t *testing.T) {
	type row struct {
		N     int
		Text  *string
		At    time.Time
		Price decimal.Decimal
		Big   *big.Int
		ID    uuid.UUID
		IP    net.IP
		Null  sql.NullInt64
		List  []singleField[float64]
		Map   map[string]int
	}
	first, err := records.Schema[row]()
	require.NoError(t, err)
	second, _ := records.Schema[row]()
	require.Same(t, first, second)

	const rows = 5000
	one := row{1000, new("text"), time.Now(), decimal.New(150, -2), big.NewInt(7), uuid.New(), net.IPv6loopback,
		sql.NullInt64{Int64: 1000, Valid: true}, []singleField[float64]{{1.5}}, map[string]int{"a": 1000, "b": 2000}}
	allocations := testing.AllocsPerRun(1, func() {
		reader, err := records.Reader(func(yield func(row, error) bool) {
			for i := 0; i < rows && yield(one, nil); i++ {
			}
		})
		require.NoError(t, err)
		defer reader.Release()
		require.True(t, reader.Next())
		require.EqualValues(t, rows, reader.RecordBatch().NumRows())
	})
	require.Less(t, allocations, float64(rows/10))
}

type numberedRow struct {
	N    int
	Text []byte
	Tags []*string
	IP   net.IP
}

// generateRows yields n rows that share memory and then, if last is set, the result of last for one more row.
func generateRows(n int, stopped *bool, last func(numberedRow) (numberedRow, error)) iter.Seq2[numberedRow, error] {
	return func(yield func(numberedRow, error) bool) {
		defer func() { *stopped = true }()
		row := numberedRow{Text: []byte{0}, Tags: []*string{nil}}
		for ; row.N < n; row.N++ {
			row.Text[0] = byte('a' + row.N)
			if !yield(row, nil) {
				return
			}
		}
		if last != nil {
			yield(last(row))
		}
	}
}

func TestReaderYieldsRowsBeforeError(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	errSource := errors.New("broken")
	for expected, last := range map[string]func(numberedRow) (numberedRow, error){
		"":              nil,
		"row 5: broken": func(row numberedRow) (numberedRow, error) { return row, errSource },
		"row 5: field IP: a net.IP has 4 or 16 bytes, not 1; correct the value": func(row numberedRow) (numberedRow, error) { row.IP = net.IP{1}; return row, nil },
	} {
		var stopped bool
		reader, err := records.Reader(generateRows(5, &stopped, last), records.WithBatchRows(2))
		require.NoError(t, err)
		var kept []arrow.RecordBatch
		for reader.Next() {
			reader.RecordBatch().Retain()
			kept = append(kept, reader.RecordBatch())
		}
		require.True(t, stopped)
		require.False(t, reader.Next())
		if expected == "" {
			require.NoError(t, reader.Err())
		} else {
			require.EqualError(t, reader.Err(), expected)
		}
		require.Equal(t, expected == "row 5: broken", errors.Is(reader.Err(), errSource))
		reader.Release()

		var texts []string
		for _, batch := range kept {
			require.NoError(t, array.ValidateRecordFull(batch))
			texts = append(texts, fmt.Sprint(batch.Column(0), batch.Column(1), batch.Column(2).(*array.List).ListValues().NullN()))
			batch.Release()
		}
		require.Equal(t, []string{`[0 1] ["a" "b"] 2`, `[2 3] ["c" "d"] 2`, `[4] ["e"] 1`}, texts)
	}
}

func TestReaderReleaseStopsSequence(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for reads := range 3 {
		var stopped bool
		reader, err := records.Reader(generateRows(math.MaxInt, &stopped, nil), records.WithBatchRows(2))
		require.NoError(t, err)
		reader.Retain()
		reader.Release()
		for range reads {
			require.True(t, reader.Next())
		}
		reader.Release()
		require.Equal(t, reads > 0, stopped, "a sequence starts at the first Next")
		require.False(t, reader.Next())
		require.NoError(t, reader.Err())
	}
}

func TestReaderBatchSizeLimit(t *testing.T) {
	large := singleField[[]byte]{make([]byte, 64<<20)}
	reader, err := records.Reader(func(yield func(singleField[[]byte], error) bool) {
		for i := 0; i < 2 && yield(large, nil); i++ {
		}
	})
	require.NoError(t, err)
	defer reader.Release()
	require.True(t, reader.Next())
	require.EqualValues(t, 1, reader.RecordBatch().NumRows())
}

func TestReaderValidatesBeforeReading(t *testing.T) {
	_, err := records.Reader[numberedRow](nil)
	require.ErrorContains(t, err, "is nil")
	_, err = records.Reader(generateRows(1, new(bool), nil), records.WithBatchRows(0))
	require.ErrorContains(t, err, "rows is 0, must be at least 1")
	_, err = records.Reader(func(func(singleField[any], error) bool) { t.Error("the sequence was started") })
	require.ErrorContains(t, err, "field F")
}
