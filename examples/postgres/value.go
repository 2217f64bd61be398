package main

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"
)

// decodeValue parses PostgreSQL's text for the types of arrowTypes, and returns any other type as a string. A nil text is NULL.
func decodeValue(types *pgtype.Map, oid uint32, text []byte) (any, error) {
	switch {
	case text == nil:
		return nil, nil
	case arrowTypes[oid] == nil:
		return string(text), nil
	}
	pgType, _ := types.TypeForOID(oid)
	return pgType.Codec.DecodeValue(types, oid, pgtype.TextFormatCode, text)
}

// appendValue appends value, a result of decodeValue, to builder.
func appendValue(builder array.Builder, value any) {
	if value == nil {
		builder.AppendNull()
		return
	}
	switch builder := builder.(type) {
	case *array.BooleanBuilder:
		builder.Append(value.(bool))
	case *array.Int16Builder:
		builder.Append(value.(int16))
	case *array.Int32Builder:
		builder.Append(value.(int32))
	case *array.Int64Builder:
		builder.Append(value.(int64))
	case *array.Float32Builder:
		builder.Append(value.(float32))
	case *array.Float64Builder:
		builder.Append(value.(float64))
	case *array.BinaryBuilder:
		builder.Append(value.([]byte))
	case *array.StringBuilder:
		builder.Append(value.(string))
	case *array.Date32Builder:
		builder.Append(convertDateTime(value, math.MaxInt32, arrow.Date32FromTime))
	case *array.TimestampBuilder:
		builder.Append(convertDateTime(value, math.MaxInt64, convertTimestamp))
	}
}

// convertTimestamp saturates, because UnixMicro overflows for the largest timestamps of PostgreSQL.
func convertTimestamp(t time.Time) arrow.Timestamp {
	if t.After(time.UnixMicro(math.MaxInt64)) {
		return math.MaxInt64
	}
	return arrow.Timestamp(t.UnixMicro())
}

// convertDateTime converts value with convertFinite. It maps infinity to largest and -infinity to the smallest value of T,
// which the sink treats as out of range.
func convertDateTime[T arrow.Date32 | arrow.Timestamp](value any, largest T, convertFinite func(time.Time) T) T {
	switch value {
	case pgtype.Infinity:
		return largest
	case pgtype.NegativeInfinity:
		return -largest - 1
	}
	return convertFinite(value.(time.Time))
}
