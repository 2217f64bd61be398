package types_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/records"
)

func loadStructs[T any](e *Env, table chsink.Table, failure error, rows ...T) error {
	reader, err := records.Reader(func(yield func(T, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
		if failure != nil {
			yield(*new(T), failure)
		}
	})
	require.NoError(e, err)
	defer reader.Release()
	_, err = e.Sink.Load(e.Context(), table, reader)
	return err
}

var (
	sampleUUID = uuid.MustParse("00112233-4455-6677-8899-aabbccddeeff")
	sampleTime = time.Date(2026, 3, 4, 15, 4, 5, 123456789, time.FixedZone("", 2*3600))
)

const sampleUUIDText, zeroUUIDText = "00112233-4455-6677-8899-aabbccddeeff", "00000000-0000-0000-0000-000000000000"

func TestLoadStructsCreatesTable(t *testing.T) {
	type (
		label   string
		stamp   time.Time
		wrapped struct{ sql.NullString }
		userID  uuid.UUID
		digest  [16]byte
		money   decimal.Decimal
		timeout time.Duration
		point   struct {
			X    float32 `ch:"x"`
			Tags []label `ch:"tags"`
		}
		Origin struct{ Host string }
	)
	type row struct {
		Row      uint8
		Bool     bool
		I        int
		I8       int8
		I16      int16
		I32      int32
		I64      int64
		U        uint
		U16      uint16
		U32      uint32
		U64      uint64
		F64      float64
		Label    label
		Bytes    []byte
		Fixed    [2]byte
		Octets   []uint8 `chsink:"list"`
		Pointer  **bool
		NullInt  sql.NullInt32
		NullTime sql.NullTime `chsink:"unit=s"`
		Generic  *sql.Null[uint16]
		Wrapped  wrapped
		At       time.Time `chsink:"nullzero"`
		Stamp    *stamp    `chsink:"unit=ms"`
		Day      time.Time `chsink:"unit=day,nullzero"`
		Wait     time.Duration
		Timeout  timeout `chsink:"unit=ms"`
		UUID     uuid.UUID
		User     []userID
		NullUUID uuid.NullUUID
		Digest   *digest `chsink:"bytes"`
		Addr     netip.Addr
		IP       net.IP
		Big      big.Int
		Decimal  decimal.Decimal
		Money    money               `chsink:"precision=9,scale=2"`
		NullDec  decimal.NullDecimal `chsink:"text"`
		Raw      json.RawMessage
		Lists    [][2]*int
		Map      map[string]*point
		Keys     map[uuid.UUID]map[int]bool
		Point    point
		*Origin
	}
	full := row{
		1, true, math.MinInt64, -128, -32768, math.MinInt32, math.MaxInt64, math.MaxUint64, 65535, math.MaxUint32, math.MaxUint64, 0.1,
		"žluť", []byte("raw"), [2]byte{'c', 'z'}, []uint8{1, 2}, new(new(true)), sql.NullInt32{Valid: true},
		sql.NullTime{Time: time.Unix(-1, 0), Valid: true}, &sql.Null[uint16]{V: 7, Valid: true}, wrapped{sql.NullString{String: "w", Valid: true}},
		sampleTime, new(stamp(time.UnixMilli(-1))), time.Date(1969, 12, 31, 0, 0, 0, 0, sampleTime.Location()), -time.Second, timeout(time.Minute),
		sampleUUID, []userID{userID(sampleUUID)}, uuid.NullUUID{UUID: sampleUUID, Valid: true}, new(digest([]byte("0123456789abcdef"))),
		netip.MustParseAddr("fe80::1%eth0"), net.ParseIP("192.0.2.1"), *new(big.Int).Lsh(big.NewInt(-1), 100),
		decimal.RequireFromString("-0.000000000000000001"), money(decimal.New(-15, -1)), decimal.NewNullDecimal(decimal.New(12, 3)), json.RawMessage(`{"a": 1.0}`),
		[][2]*int{{new(1), nil}}, map[string]*point{"c": {3, nil}, "a": {1.5, []label{"t"}}, "b": nil},
		map[uuid.UUID]map[int]bool{sampleUUID: {2: true, -1: false}, {}: nil}, point{2, []label{"u", ""}}, &Origin{"h"},
	}
	// Each entry has the column name, the column type, and the texts for the zero row and for the full row.
	expected := [][4]string{
		{"Row", "UInt8", "0", "1"}, {"Bool", "Bool", "false", "true"}, {"I", "Int64", "0", "-9223372036854775808"},
		{"I8", "Int8", "0", "-128"}, {"I16", "Int16", "0", "-32768"}, {"I32", "Int32", "0", "-2147483648"}, {"I64", "Int64", "0", "9223372036854775807"},
		{"U", "UInt64", "0", "18446744073709551615"}, {"U16", "UInt16", "0", "65535"}, {"U32", "UInt32", "0", "4294967295"},
		{"U64", "UInt64", "0", "18446744073709551615"}, {"F64", "Float64", "0", "0.1"},
		{"Label", "String", "", "žluť"}, {"Bytes", "String", "", "raw"}, {"Fixed", "FixedString(2)", "\x00\x00", "cz"}, {"Octets", "Array(UInt8)", "[]", "[1,2]"},
		{"Pointer", "Nullable(Bool)", `\N`, "true"}, {"NullInt", "Nullable(Int32)", `\N`, "0"},
		{"NullTime", "Nullable(DateTime64(0, 'UTC'))", `\N`, "1969-12-31 23:59:59"},
		{"Generic", "Nullable(UInt16)", `\N`, "7"}, {"Wrapped", "Nullable(String)", `\N`, "w"},
		{"At", "Nullable(DateTime64(9, 'UTC'))", `\N`, "2026-03-04 13:04:05.123456789"},
		{"Stamp", "Nullable(DateTime64(3, 'UTC'))", `\N`, "1969-12-31 23:59:59.999"}, {"Day", "Nullable(Date32)", `\N`, "1969-12-31"},
		{"Wait", "Int64", "0", "-1000000000"}, {"Timeout", "Int64", "0", "60000"},
		{"UUID", "UUID", zeroUUIDText, sampleUUIDText}, {"User", "Array(UUID)", "[]", "['" + sampleUUIDText + "']"}, {"NullUUID", "Nullable(UUID)", `\N`, sampleUUIDText},
		{"Digest", "Nullable(FixedString(16))", `\N`, "0123456789abcdef"}, {"Addr", "String", "", "fe80::1%eth0"}, {"IP", "String", "", "192.0.2.1"},
		{"Big", "Decimal(76, 0)", "0", "-1267650600228229401496703205376"}, {"Decimal", "Decimal(38, 18)", "0", "-0.000000000000000001"},
		{"Money", "Decimal(9, 2)", "0", "-1.5"}, {"NullDec", "Nullable(String)", `\N`, "12000"}, {"Raw", "String", "", `{"a": 1.0}`},
		{"Lists", "Array(Array(Nullable(Int64)))", "[]", "[[1,NULL]]"},
		{"Map", "Map(String, Tuple(x Nullable(Float32), tags Array(String)))", "{}", "{'a':(1.5,['t']),'b':(NULL,[]),'c':(3,[])}"},
		{"Keys", "Map(UUID, Map(Int64, Bool))", "{}", "{'" + zeroUUIDText + "':{},'" + sampleUUIDText + "':{-1:false,2:true}}"},
		{"Point", "Tuple(x Float32, tags Array(String))", "(0,[])", "(2,['u',''])"}, {"Host", "Nullable(String)", `\N`, "h"},
	}
	var columns []string
	var texts [2]string
	for _, c := range expected {
		columns, texts = append(columns, c[0]+"|"+c[1]), [2]string{texts[0] + "|" + c[2], texts[1] + "|" + c[3]}
	}
	RunOnBothProtocols(t, func(e *Env) {
		require.NoError(e, loadStructs(e, chsink.Table{Name: "t"}, nil, row{}, full))
		e.ExpectColumns("t", columns...)
		e.ExpectRows("SELECT * FROM t ORDER BY Row", texts[0][1:], texts[1][1:])
	})
}

func TestWriteStructsExistingTable(t *testing.T) {
	type row struct {
		ID    int             `ch:"id"`
		At    time.Time       `ch:"at"`
		Day   time.Time       `ch:"day"`
		Price decimal.Decimal `ch:"price"`
		Small *big.Int        `ch:"small"`
		Hash  *big.Int        `ch:"hash" chsink:"text"`
		V4    net.IP          `ch:"v4"`
		V6    netip.Addr      `ch:"v6"`
		None  netip.Addr      `ch:"none"`
		Raw   [16]byte        `ch:"raw"`
		State string          `ch:"state"`
		Doc   json.RawMessage `ch:"doc"`
	}
	sampleRow := row{
		1, sampleTime.Truncate(time.Second), time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), decimal.New(1999, -2), big.NewInt(-5),
		new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 256), big.NewInt(1)), net.IPv4(192, 0, 2, 1), netip.MustParseAddr("2001:db8::1"), netip.Addr{},
		sampleUUID, "paid", json.RawMessage(`{"a":"b"}`),
	}
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec(`CREATE TABLE t (id UInt32, at DateTime('UTC'), day Date, price Decimal(9, 2), small Int128, hash UInt256, v4 IPv4, v6 IPv6,
			none Nullable(IPv6), raw UUID, state Enum8('paid' = 1), doc JSON) ENGINE = MergeTree ORDER BY id`)
		batch, err := records.Batch([]row{sampleRow})
		require.NoError(e, err)
		defer batch.Release()
		e.Declare(chsink.Table{Name: "t", Schema: batch.Schema()})
		require.NoError(e, e.Sink.Write(e.Context(), "t", batch))
		e.Commit()
		e.ExpectRows("SELECT * FROM t", "1|2026-03-04 13:04:05|2026-03-04|19.99|-5|"+sampleRow.Hash.String()+`|192.0.2.1|2001:db8::1|\N|`+sampleUUIDText+`|paid|{"a":"b"}`)
	})
}

func TestLoadStructsZeroTimeAndSourceError(t *testing.T) {
	type row struct {
		At time.Time `chsink:"unit=us"`
	}
	RunOnOneProtocol(t, func(e *Env) {
		SkipWithout(e, WideDates)
		table, errSource := chsink.Table{Name: "t", Mode: chsink.Replace{}}, errors.New("broken")
		require.NoError(e, loadStructs(e, table, nil, row{}))
		require.ErrorIs(e, loadStructs(e, table, errSource, row{time.Unix(1, 0)}), errSource)
		e.ExpectRows("SELECT * FROM t", "0001-01-01 00:00:00.000000")
	})
}

func TestStructLocalMidnightIntoDate(t *testing.T) {
	type untagged struct{ Day time.Time }
	type tagged struct {
		Day time.Time `chsink:"unit=day"`
	}
	midnight := time.Date(2026, 3, 4, 0, 0, 0, 0, time.FixedZone("", 9*3600))
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (Day Date) ORDER BY Day")
		err := loadStructs(e, chsink.Table{Name: "t"}, nil, untagged{midnight})
		require.Len(e, chsink.ValueErrors(err), 1)
		require.ErrorContains(e, err, "the start of 2026-03-04 at +09:00")
		require.ErrorContains(e, err, `chsink:"unit=day"`)
		require.NotContains(e, err.Error(), "WithRounding")

		require.NoError(e, loadStructs(e, chsink.Table{Name: "t"}, nil, tagged{midnight}))
		_, err = e.Sink.Materialize(e.Context(), chsink.Table{Name: "t"}, "SELECT toDateTime('2026-03-04 00:00:00', 'Asia/Tokyo') AS Day")
		require.NoError(e, err)
		e.ExpectRows("SELECT toString(Day) FROM t", "2026-03-04", "2026-03-04")
	})
}
