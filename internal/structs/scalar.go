package structs

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/shopspring/decimal"
)

var primitivePlans = map[reflect.Kind]typePlan{
	reflect.Bool:    {Field: arrow.Field{Type: arrow.FixedWidthTypes.Boolean}, newValues: func(int, *int) columnBuilder { return &boolColumn{} }},
	reflect.Int:     planConverted(arrow.PrimitiveTypes.Int64, func(n *int) (int64, error) { return int64(*n), nil }),
	reflect.Int8:    planPrimitive[int8](arrow.PrimitiveTypes.Int8),
	reflect.Int16:   planPrimitive[int16](arrow.PrimitiveTypes.Int16),
	reflect.Int32:   planPrimitive[int32](arrow.PrimitiveTypes.Int32),
	reflect.Int64:   planPrimitive[int64](arrow.PrimitiveTypes.Int64),
	reflect.Uint:    planConverted(arrow.PrimitiveTypes.Uint64, func(n *uint) (uint64, error) { return uint64(*n), nil }),
	reflect.Uint8:   planPrimitive[uint8](arrow.PrimitiveTypes.Uint8),
	reflect.Uint16:  planPrimitive[uint16](arrow.PrimitiveTypes.Uint16),
	reflect.Uint32:  planPrimitive[uint32](arrow.PrimitiveTypes.Uint32),
	reflect.Uint64:  planPrimitive[uint64](arrow.PrimitiveTypes.Uint64),
	reflect.Float32: planPrimitive[float32](arrow.PrimitiveTypes.Float32),
	reflect.Float64: planPrimitive[float64](arrow.PrimitiveTypes.Float64),
	reflect.String:  planBinary(arrow.BinaryTypes.String, viewString),
}

func planScalar(t reflect.Type, tag *fieldTag) (p typePlan, ok bool, err error) {
	kind, defined := t.Kind(), t.PkgPath() != ""
	switch {
	case hasUnderlyingStruct[time.Time](t):
		p, err = planTime(tag)
	case hasUnderlyingStruct[decimal.Decimal](t):
		p, err = planDecimal(tag)
	case hasUnderlyingStruct[big.Int](t):
		p, err = planBigInt(tag)
	case hasUnderlyingStruct[netip.Addr](t):
		p = planBinary(arrow.BinaryTypes.String, func(a *netip.Addr, scratch []byte) ([]byte, error) { return a.AppendText(scratch) })
	case t == reflect.TypeFor[net.IP]():
		p = planBinary(arrow.BinaryTypes.String, viewIP)
	case t == reflect.TypeFor[json.RawMessage]():
		p = planBinary(arrow.BinaryTypes.String, viewBytes)
		p.Metadata = newExtensionMetadata("arrow.json")
	// A type defined from time.Duration is indistinguishable from other int64 types unless the tag has a unit.
	case t == reflect.TypeFor[time.Duration](), kind == reflect.Int64 && defined && tag.takeFlag("unit"):
		p, err = planDuration(tag)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !tag.takeFlag("list"):
		p = planBinary(arrow.BinaryTypes.Binary, viewBytes)
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8 && t.Len() > 0 && !tag.takeFlag("list"):
		dt := &arrow.FixedSizeBinaryType{ByteWidth: t.Len()}
		p = typePlan{Type: dt, newValues: func(rows int, _ *int) columnBuilder {
			return &fixedBinaryColumn{dt, make([]byte, 0, rows*min(dt.ByteWidth, 64))}
		}}
		// The UUID types of all packages are named 16-byte arrays.
		if t.Len() == 16 && defined && !tag.takeFlag("bytes") {
			p.Metadata = newExtensionMetadata(uuidExtension)
		}
	default:
		p, ok = primitivePlans[kind]
		return p, ok, nil
	}
	return p, true, err
}

const extensionNameKey, uuidExtension = "ARROW:extension:name", "arrow.uuid"

// newExtensionMetadata marks a field by name, because importing Arrow's extension types would link Parquet.
func newExtensionMetadata(name string) arrow.Metadata {
	return arrow.NewMetadata([]string{extensionNameKey, "ARROW:extension:metadata"}, []string{name, ""})
}

func viewString(s *string, _ []byte) ([]byte, error) {
	return unsafe.Slice(unsafe.StringData(*s), len(*s)), nil
}

func viewBytes(b *[]byte, _ []byte) ([]byte, error) { return *b, nil }

func viewIP(ip *net.IP, scratch []byte) ([]byte, error) {
	address, ok := netip.AddrFromSlice(*ip)
	if !ok && len(*ip) > 0 {
		return nil, fmt.Errorf("a net.IP has 4 or 16 bytes, not %d; correct the value", len(*ip))
	}
	return address.Unmap().AppendText(scratch)
}
