package convert

import (
	"encoding/binary"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/codec"
)

type streamKind uint8

const (
	plainStream  streamKind = iota
	offsetStream            // the running count of elements after each array, as UInt64
)

// jsonAsTextVersion is the state prefix, a UInt64, of a JSON column whose data is a String stream.
const jsonAsTextVersion = 1

// Serialization versions in a state prefix: a Variant with one discriminator per row, and a Dynamic that lists its types and is otherwise
// encoded like that Variant. The server applies the column's max_types itself.
const (
	plainDiscriminators = 0
	flatDynamicVersion  = 3
)

// layout describes the columns and streams of a block on the wire.
type layout struct {
	columnNames  []string
	columns      []columnLayout
	streams      []streamKind
	streamTypes  []chtype.Type // the type of each stream
	hasJSON      bool
	dynamicTypes string // the member types of each Dynamic
}

type columnLayout struct {
	target     Target
	header     []byte // name and type
	prefix     []byte // the state prefixes of all nested types, which precede the data
	streamsEnd int    // the index in layout.streams after the column's last stream
}

func (l *layout) addColumn(target Target) {
	c := columnLayout{target: target, header: appendString(appendString(nil, target.Name), target.Type.String())}
	l.addStreams(&c, target.Type)
	c.streamsEnd = len(l.streams)
	l.columnNames, l.columns = append(l.columnNames, target.Name), append(l.columns, c)
}

func (l *layout) addStreams(c *columnLayout, t chtype.Type) {
	switch t.Kind {
	case chtype.LowCardinality:
		c.prefix = binary.LittleEndian.AppendUint64(c.prefix, codec.DictionaryVersion)
		l.addStream(plainStream, t)
		return
	case chtype.JSON:
		l.hasJSON = true
		c.prefix = binary.LittleEndian.AppendUint64(c.prefix, jsonAsTextVersion)
		l.addStream(plainStream, t)
	case chtype.Variant:
		c.prefix = binary.LittleEndian.AppendUint64(c.prefix, plainDiscriminators)
		l.addStream(plainStream, t)
	case chtype.Dynamic:
		t = t.Elems[0]
		l.dynamicTypes += t.String() + ";"
		c.prefix = binary.AppendUvarint(binary.LittleEndian.AppendUint64(c.prefix, flatDynamicVersion), uint64(len(t.Elems)))
		for _, member := range t.Elems {
			c.prefix = appendString(c.prefix, member.String())
		}
		l.addStream(plainStream, t)
	case chtype.Array, chtype.Map, chtype.Nested:
		l.addStream(offsetStream, t)
	case chtype.SimpleAggregateFunction:
	case chtype.Tuple:
		if len(t.Elems) == 0 { // one byte for each row
			l.addStream(plainStream, t)
		}
	default: // a null map, or values
		l.addStream(plainStream, t)
	}
	for _, elem := range t.Elems {
		l.addStreams(c, elem)
	}
}

func listStreams(t chtype.Type) []streamKind {
	var l layout
	l.addStreams(&columnLayout{}, t)
	return l.streams
}

func (l *layout) addStream(kind streamKind, t chtype.Type) {
	l.streams, l.streamTypes = append(l.streams, kind), append(l.streamTypes, t)
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}
