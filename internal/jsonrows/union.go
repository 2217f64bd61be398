package jsonrows

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A union preserves the kind of each value, for a Variant or a Dynamic column.

var unionMemberNames = []string{"bool", "integer", "float", "string", "list", "object"}

func findUnionMember(v value) int {
	if v.getKind() == '0' && !isInteger(v.getRaw()) {
		return slices.Index(unionMemberNames, "float")
	}
	return strings.IndexByte(`t0 "[{`, v.getKind())
}

// buildUnionType omits a member that could only be text, so that such a value is an error instead of becoming a string.
func buildUnionType(summaries []*typeSummary) arrow.DataType {
	var members []arrow.Field
	for i, summary := range summaries {
		if member := summary.buildField(unionMemberNames[i]); !member.HasMetadata() {
			members = append(members, member)
		}
	}
	if members == nil { // a NULL requires at least one member
		members = []arrow.Field{{Name: "none", Type: arrow.Null, Nullable: true}}
	}
	codes := make([]arrow.UnionTypeCode, len(members))
	for i := range codes {
		codes[i] = arrow.UnionTypeCode(i)
	}
	return arrow.DenseUnionOf(members, codes)
}

func (b *Builder) planUnion(c *column, builder *array.DenseUnionBuilder) {
	t := c.field.Type.(*arrow.DenseUnionType)
	var members []*column
	for i, field := range t.Fields() {
		members = append(members, b.planColumn(c.path, field, builder.Child(i)))
	}
	c.nullCellCount += members[0].nullCellCount
	c.appendNonNull = func(v value) error {
		i := slices.IndexFunc(members, func(member *column) bool { return b.acceptsValue(member, v) })
		if i < 0 {
			return b.newMismatchError(c, v)
		}
		if b.isWriting {
			builder.Append(t.TypeCodes()[i])
		}
		return members[i].appendNonNull(v)
	}
}

// acceptsValue reports whether member stores v without changing the JSON kind of v.
func (b *Builder) acceptsValue(member *column, v value) bool {
	switch id := member.field.Type.ID(); {
	case id == arrow.STRING || id == arrow.LARGE_STRING:
		return v.getKind() == '"'
	case v.getKind() == '0' && !isInteger(v.getRaw()) && (arrow.IsInteger(id) || arrow.IsDecimal(id) && member.field.Type.(arrow.DecimalType).GetScale() == 0):
		return false
	}
	writing, cells := b.isWriting, b.cellCount
	b.isWriting = false
	err := member.appendNonNull(v)
	b.isWriting, b.cellCount = writing, cells
	return err == nil
}
