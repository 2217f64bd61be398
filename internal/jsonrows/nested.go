package jsonrows

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// planColumn requires a field that checkFields has accepted.
func (b *Builder) planColumn(path string, field arrow.Field, builder array.Builder) *column {
	c := &column{path: path, field: field, builder: builder, nullCellCount: 1}
	switch builder := builder.(type) {
	case *array.StructBuilder:
		b.planStruct(c, builder)
	case *array.DenseUnionBuilder:
		b.planUnion(c, builder)
	case *array.NullBuilder:
		c.appendNonNull = func(v value) error { return b.newMismatchError(c, v) }
	case *array.MapBuilder:
		b.planMap(c, builder)
	case array.ListLikeBuilder:
		b.planList(c, builder)
	default:
		store := newScalarStore(field.Type, builder)
		c.appendNonNull = func(v value) error {
			if !store(v, b.isWriting) {
				return b.newMismatchError(c, v)
			}
			return nil
		}
	}
	return c
}

// joinPath truncates path, which appears only in messages, so that long keys are not copied for each nested member.
func joinPath(path, name string) string {
	const maxPathBytes = 200
	if path == "" {
		return name
	}
	return path[:min(len(path), maxPathBytes)] + "." + name
}

func (b *Builder) planStruct(c *column, builder *array.StructBuilder) {
	var members []*column
	index := map[string]int{}
	for i, field := range c.field.Type.(*arrow.StructType).Fields() {
		members = append(members, b.planColumn(joinPath(c.path, field.Name), field, builder.FieldBuilder(i)))
		index[field.Name] = i
		c.nullCellCount += members[i].nullCellCount
	}
	values := make([]value, len(members))
	c.appendNonNull = func(v value) error {
		if v.getKind() != '{' {
			return b.newMismatchError(c, v)
		}
		clear(values)
		for key, member := range v.iterateMembers() {
			i, known := index[string(key.getText())]
			if !known {
				return b.newUnknownKeyError(joinPath(c.path, string(key.getText())))
			}
			values[i] = member
		}
		if b.isWriting {
			builder.Append(true)
		}
		for i, member := range members {
			if err := b.appendValue(member, values[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

func (b *Builder) planList(c *column, builder array.ListLikeBuilder) {
	element := b.planColumn(c.path+"[]", c.field.Type.(arrow.ListLikeType).ElemField(), builder.ValueBuilder())
	c.appendNonNull = func(v value) error {
		if v.getKind() != '[' {
			return b.newMismatchError(c, v)
		}
		if b.isWriting {
			builder.Append(true)
		}
		for item := range v.iterateElements() {
			if err := b.appendValue(element, item); err != nil {
				return err
			}
		}
		return nil
	}
}

func (b *Builder) planMap(c *column, builder *array.MapBuilder) {
	t := c.field.Type.(*arrow.MapType)
	keys, items := b.planColumn(c.path, t.KeyField(), builder.KeyBuilder()), b.planColumn(c.path+"[]", t.ItemField(), builder.ItemBuilder())
	c.appendNonNull = func(v value) error {
		if v.getKind() != '{' {
			return b.newMismatchError(c, v)
		}
		if b.isWriting {
			builder.Append(true)
		}
		for key, item := range v.iterateMembers() {
			if err := b.appendValue(keys, key); err != nil {
				return err
			}
			if err := b.appendValue(items, item); err != nil {
				return err
			}
		}
		return nil
	}
}
