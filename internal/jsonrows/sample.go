package jsonrows

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// maxKeys is the sink's limit on the fields of a schema.
const maxKeys = 10_000

// Sample infers a schema that fits every added row.
type Sample struct {
	Types    map[string]arrow.DataType // overrides the inferred types of top-level keys
	root     typeSummary
	keyCount int
}

// typeSummary summarizes the values seen at one path.
type typeSummary struct {
	kind         byte           // 0 until a non-null value is seen
	declaredType arrow.DataType // for a struct, map or list, kind is set too, so that the sample can add members
	isRequired   bool           // a non-nullable part of a declared type

	hasMixedKinds bool           // values of several kinds, read as text
	unionMembers  []*typeSummary // the members of a declared union that has none, in the order of unionMemberNames

	hasFraction                     bool
	notInt64, notUint64, notFloat64 bool
	digitCount                      int

	element     *typeSummary
	memberNames []string
	members     map[string]*typeSummary
}

func (s *Sample) AddRow(row *Row) error {
	if s.addValue(&s.root, row.getRoot()); s.keyCount > maxKeys {
		return fmt.Errorf("the rows have more than the limit of %d different keys: "+
			"where an object's keys are data, declare the object as a map or a string with WithFieldTypes", maxKeys)
	}
	return nil
}

func (s *Sample) addValue(summary *typeSummary, v value) {
	kind := v.getKind()
	if kind != 'n' && summary.unionMembers != nil {
		summary = summary.unionMembers[findUnionMember(v)]
	}
	if kind == 'n' || summary.declaredType != nil && summary.kind != kind {
		return
	}
	if summary.kind != 0 && summary.kind != kind {
		*summary = typeSummary{kind: '"', hasMixedKinds: true}
		return
	}
	summary.kind = kind
	switch kind {
	case '0':
		summary.addNumber(v.getRaw())
	case '[':
		if summary.element == nil {
			summary.element = &typeSummary{}
		}
		for element := range v.iterateElements() {
			s.addValue(summary.element, element)
		}
	case '{':
		for key, member := range v.iterateMembers() {
			if s.keyCount > maxKeys {
				return
			}
			if summary.element != nil { // a map
				s.addValue(summary.element, member)
			} else {
				s.addValue(s.getOrAddMember(summary, key.getText()), member)
			}
		}
	}
}

func (s *Sample) getOrAddMember(parent *typeSummary, key []byte) *typeSummary {
	if known := parent.members[string(key)]; known != nil {
		return known
	}
	if parent.members == nil {
		parent.members = map[string]*typeSummary{}
	}
	name, member := string(key), &typeSummary{}
	if t := s.Types[name]; t != nil && parent == &s.root {
		member = newDeclaredSummary(arrow.Field{Type: t, Nullable: true})
	}
	parent.memberNames, parent.members[name] = append(parent.memberNames, name), member
	s.keyCount++
	return member
}

func newDeclaredSummary(field arrow.Field) *typeSummary {
	s := &typeSummary{declaredType: field.Type, isRequired: !field.Nullable}
	switch t := field.Type.(type) {
	case *arrow.ListType:
		s.kind, s.element = '[', newDeclaredSummary(t.ElemField())
	case *arrow.MapType:
		s.kind, s.element = '{', newDeclaredSummary(t.ItemField())
	case *arrow.DenseUnionType:
		for i := 0; t.NumFields() == 0 && i < len(unionMemberNames); i++ {
			s.unionMembers = append(s.unionMembers, &typeSummary{})
		}
	case *arrow.StructType:
		s.kind, s.members = '{', map[string]*typeSummary{}
		for _, member := range t.Fields() {
			s.memberNames, s.members[member.Name] = append(s.memberNames, member.Name), newDeclaredSummary(member)
		}
	}
	return s
}

func (s *typeSummary) addNumber(text []byte) {
	if _, exact := parseExactFloat(text, 64); !exact {
		s.notFloat64 = true
	}
	if !isInteger(text) {
		s.hasFraction = true
		return
	}
	if _, err := strconv.ParseInt(string(text), 10, 64); err != nil {
		s.notInt64 = true
	}
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if _, err := strconv.ParseUint(string(digits), 10, 64); err != nil || negative && digits[0] != '0' {
		s.notUint64 = true
	}
	s.digitCount = max(s.digitCount, len(digits))
}

// InferSchema orders the keys by first occurrence. Every inferred field is nullable, because a later row may lack the key.
func (s *Sample) InferSchema() (*arrow.Schema, error) {
	if len(s.root.memberNames) == 0 {
		return nil, errors.New("the input has no row with a key, so its schema cannot be inferred")
	}
	return arrow.NewSchema(s.root.buildFields(), nil), nil
}

func (s *typeSummary) buildFields() []arrow.Field {
	fields := make([]arrow.Field, len(s.memberNames))
	for i, name := range s.memberNames {
		fields[i] = s.members[name].buildField(name)
	}
	return fields
}

// buildField records in the metadata why a field without string values is text. Package convert reads that metadata.
func (s *typeSummary) buildField(name string) arrow.Field {
	f := arrow.Field{Name: name, Type: s.inferType(), Nullable: !s.isRequired}
	switch {
	case s.declaredType != nil || f.Type.ID() != arrow.STRING:
	case s.kind == 0:
		f.Metadata = arrow.NewMetadata([]string{"records.only_nulls"}, []string{"true"})
	case s.hasMixedKinds || s.kind != '"':
		f.Metadata = arrow.NewMetadata([]string{"records.mixed"}, []string{"true"})
	}
	return f
}

func (s *typeSummary) inferType() arrow.DataType {
	switch {
	case s.unionMembers != nil:
		return buildUnionType(s.unionMembers)
	case s.declaredType != nil && s.kind == 0:
		return s.declaredType
	case s.declaredType != nil && s.declaredType.ID() == arrow.MAP:
		declared := s.declaredType.(*arrow.MapType)
		t := arrow.MapOfFields(declared.KeyField(), s.element.buildField(declared.ItemField().Name))
		t.KeysSorted = declared.KeysSorted
		return t
	case s.declaredType != nil && s.kind == '{':
		return arrow.StructOf(s.buildFields()...)
	case s.kind == 't':
		return arrow.FixedWidthTypes.Boolean
	case s.kind == '0':
		return s.inferNumberType()
	case s.kind == '[':
		return arrow.ListOfField(s.element.buildField("item"))
	case s.kind == '{' && len(s.memberNames) > 0 && s.members[""] == nil && s.members["null"] == nil: // "" and "null" are invalid Tuple member names
		return arrow.StructOf(s.buildFields()...)
	}
	return arrow.BinaryTypes.String
}

func (s *typeSummary) inferNumberType() arrow.DataType {
	switch {
	case s.hasFraction && !s.notFloat64:
		return arrow.PrimitiveTypes.Float64
	case s.hasFraction || s.digitCount > maxDigits:
		return arrow.BinaryTypes.String
	case !s.notInt64:
		return arrow.PrimitiveTypes.Int64
	case !s.notUint64:
		return arrow.PrimitiveTypes.Uint64
	case s.digitCount <= 38:
		return &arrow.Decimal128Type{Precision: 38}
	}
	return &arrow.Decimal256Type{Precision: maxDigits}
}
