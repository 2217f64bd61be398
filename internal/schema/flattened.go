package schema

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
)

// The server stores a column n Nested(a, b) as the arrays n.a and n.b. For such a table, a declaration has one field per member
// instead of the list of structs, so that fields and columns correspond. Batches keep the list.

// A Flattener is a Mode whose arguments can name a list of structs.
type Flattener interface {
	// FlattenNested returns the mode with expand applied to each of its lists of field names.
	FlattenNested(expand func(fields []string) []string) Mode
}

// FlattenNested returns the declaration with one field per member for each list of structs that is flattened in columns. It is idempotent.
func (d *Declaration) FlattenNested(columns ddl.Columns) *Declaration {
	flattened, memberNames := *d, map[string][]string{}
	flattened.Fields = nil
	for _, f := range d.Fields {
		members := d.listMemberFields(f, columns)
		if members == nil {
			flattened.Fields = append(flattened.Fields, f)
		}
		for _, member := range members {
			flattened.Fields, memberNames[f.Name] = append(flattened.Fields, member), append(memberNames[f.Name], member.Name)
		}
	}
	if len(memberNames) == 0 {
		return d
	}
	fields := make([]arrow.Field, len(flattened.Fields))
	for i, f := range flattened.Fields {
		fields[i] = f.Arrow
	}
	flattened.Schema = arrow.NewSchema(fields, nil)
	if flattener, ok := d.Mode.(Flattener); ok {
		flattened.Mode = flattener.FlattenNested(func(names []string) (expanded []string) {
			for _, name := range names {
				if expanded = append(expanded, memberNames[name]...); memberNames[name] == nil {
					expanded = append(expanded, name)
				}
			}
			return expanded
		})
		flattened.Traits.KeptFields = flattened.Mode.Traits().KeptFields
	}
	return &flattened
}

// listMemberFields returns one field per member if f is a list of structs that is flattened in columns, and otherwise nil.
func (d *Declaration) listMemberFields(f Field, columns ddl.Columns) (members []Field) {
	list, isList := UnwrapType(f.Arrow.Type).(arrow.ListLikeType)
	isUntyped := convert.HasOnlyNulls(f.Arrow) || isList && convert.HasOnlyNulls(list.ElemField())
	if !isList && !isUntyped || f.IsIdentity || f.NestedMember != nil || !d.isFlattenedIn(f.Name, columns) || hasColumn(columns, f.Name) {
		return nil
	}
	if isUntyped {
		return d.inferMemberFields(f, columns)
	}
	structType, ok := UnwrapType(list.Elem()).(*arrow.StructType)
	if !ok {
		return nil
	}
	tupleType := f.Type
	if tupleType.Kind == chtype.Array {
		tupleType = tupleType.Elems[0]
	}
	var siblings []string
	for _, member := range structType.Fields() {
		siblings = append(siblings, member.Name)
	}
	for _, member := range structType.Fields() {
		name, index := f.Name+"."+member.Name, slices.Index(tupleType.MemberNames, member.Name)
		if index < 0 || d.Schema.HasField(name) {
			return nil
		}
		members = append(members, Field{
			Name: name, Type: chtype.Of(chtype.Array, tupleType.Elems[index]), Codec: f.Codec, Comment: f.Comment,
			Arrow:    arrow.Field{Name: name, Type: arrow.ListOfField(member), Nullable: f.Arrow.Nullable},
			Encoding: f.Encoding, NotNull: f.NotNull, NestedMember: &convert.NestedMember{Field: f.Name, Member: member.Name, Siblings: siblings},
		})
	}
	return members
}

// inferMemberFields derives the members of f from columns, for JSON input that has had only nulls and empty lists in f.
func (d *Declaration) inferMemberFields(f Field, columns ddl.Columns) (members []Field) {
	for _, c := range columns {
		if member, ok := strings.CutPrefix(c.Name, f.Name+"."); ok && c.Type.Kind == chtype.Array && !c.IsComputed() && !d.Schema.HasField(c.Name) {
			members = append(members, Field{
				Name: c.Name, Type: c.Type, Arrow: arrow.Field{Name: c.Name, Type: arrow.ListOf(arrow.Null), Nullable: f.Arrow.Nullable},
				NotNull: f.NotNull, NestedMember: &convert.NestedMember{Field: f.Name, Member: member},
			})
		}
	}
	return members
}

// isFlattenedIn reports whether columns has a member of the Nested column name that is not itself a field.
func (d *Declaration) isFlattenedIn(name string, columns ddl.Columns) bool {
	return slices.ContainsFunc(columns, func(c ddl.Column) bool {
		return c.Type.Kind == chtype.Array && strings.HasPrefix(c.Name, name+".") && !d.Schema.HasField(c.Name)
	})
}

// SourceName returns the name of the batch field that f is read from.
func (f Field) SourceName() string {
	if f.NestedMember != nil {
		return f.NestedMember.Field
	}
	return f.Name
}
