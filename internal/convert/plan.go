package convert

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// Policy holds the options that, together with the two types, determine a conversion.
type Policy struct {
	WideDates  bool   // the server supports the years 0001 to 9999, not only 1900 to 2299
	ServerZone string // the time zone of a column whose type has no zone

	OutOfRange           RangePolicy
	Round                bool // round a value that exceeds its column's precision, instead of returning an error
	StrictNullContainers bool // return an error for a NULL list, map or struct, instead of storing an empty value
	SplitJSONKeys        bool // let the server split a JSON key at its dots, instead of returning an error
}

// Target is a destination column.
type Target struct {
	Name         string        // the name of the column and of its source field
	Type         chtype.Type   // the type in the live table
	NotNull      bool          // NULL is invalid even if Type is nullable
	IsIdentity   bool          // a key or version column: NULL is invalid even in delete rows
	IsKey        bool          // part of the sorting or partition key, so no hint advises changing the column
	IsMatchKey   bool          // rows with equal values replace or combine with each other, so distinct texts must stay distinct
	Encoding     string        // "", "hex" or "base64": the encoding of the bytes in the field's text
	Bounds       *Bounds       // if set, values outside the bounds are invalid
	NestedMember *NestedMember // if set, replaces the field called Name as the source
}

// NestedMember is one member of a list of structs, for one column of a flattened Nested.
type NestedMember struct {
	Field, Member string
	Siblings      []string // all the members that the structs may have
}

type Spec struct {
	Targets []Target
	Policy  Policy
	// DeleteField optionally names a bool or uint8 field that marks delete rows. In a delete row, NULL is valid in every target except those with
	// IsIdentity, and is stored as NULL or as the type's zero value.
	DeleteField string
	// Unchanged, if set, adds a column before the targets.
	Unchanged *UnchangedSpec
	// BucketKey names the identity columns that are hashed to select a row's bucket.
	BucketKey []string
	// RequiredOnDelete lists the columns in which a delete row still needs a value.
	RequiredOnDelete []RequiredColumns
	// NestedGroups lists, for each flattened Nested column, the Array targets whose lengths must be equal in every row.
	NestedGroups [][]string
	// JSONNumbers must be shared by all encoders whose chunks can enter the same block. If nil, the encoder allocates a new JSONNumbers.
	JSONNumbers *JSONNumbers
}

// NewEncoder matches fields to targets by name and plans each pair. A target without a field is all NULL, a field without a target is
// ignored, and so is Field.Nullable (see Target.NotNull). The error lists every incompatible pair.
func NewEncoder(schema *arrow.Schema, spec Spec) (*Encoder, error) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return nil, errors.New("big-endian machines are not supported")
	}
	if schema == nil {
		return nil, errors.New("the schema is nil")
	}
	e := &Encoder{schema: schema}
	if spec.JSONNumbers == nil {
		spec.JSONNumbers = new(JSONNumbers)
	}
	var errs []error
	if list := spec.Unchanged; list != nil {
		c, err := planUnchangedColumn(schema, list.Field)
		if err != nil {
			errs = append(errs, fmt.Errorf("field %q: %w", list.Field, err))
		}
		e.columns = append(e.columns, c)
		e.layout.addColumn(Target{Name: list.Column, Type: UnchangedListType})
	}
	for _, target := range spec.Targets {
		target.Type = target.Type.ExpandAliases() // a copy, because planning stores each Dynamic's member types in the type
		c, err := planColumn(schema, target, spec)
		if err != nil {
			errs = append(errs, fmt.Errorf("column %q: %w", target.Name, err))
		}
		e.columns = append(e.columns, c)
		e.layout.addColumn(target)
	}
	if spec.DeleteField != "" && schema.HasField(spec.DeleteField) {
		in, err := findInputField(schema, spec.DeleteField)
		if err == nil && !in.isBool() && in.getTypeID() != arrow.UINT8 {
			err = fmt.Errorf("the type is %s, but must be bool or uint8 to mark delete rows", in.source)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("field %q: %w", spec.DeleteField, err))
		}
		e.deleteField = &in
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	e.splitBy, e.requiredGroups, e.nestedGroups = planSplitColumns(schema, spec), planRequiredGroups(schema, spec), planNestedGroups(spec, e.columns)
	e.unchanged = planUnchanged(spec.Unchanged, e.columns)
	return e, nil
}

type inputField struct {
	source
	name  string
	index int // negative if the schema lacks the field
}

func findInputField(schema *arrow.Schema, name string) (inputField, error) {
	indices := schema.FieldIndices(name)
	if len(indices) == 0 {
		return inputField{storage: arrow.Null, name: name, index: -1}, nil
	}
	in := inputField{source: newSource(schema.Field(indices[0])), name: name, index: indices[0]}
	switch {
	case len(indices) > 1:
		return in, fmt.Errorf("%d fields have this name; rename all but one", len(indices))
	case in.storage == nil:
		return in, errNoType
	}
	return in, nil
}

func planColumn(schema *arrow.Schema, target Target, spec Spec) (plannedColumn, error) {
	p := spec.newPlanner(target)
	return p.planTarget(schema, target, p.buildNullError(target))
}

func (p planner) planTarget(schema *arrow.Schema, target Target, onNull error) (plannedColumn, error) {
	field, t := target.Name, target.Type
	if part := target.NestedMember; part != nil { // a single-member Tuple has the streams of that member
		if t.Kind != chtype.Array {
			return plannedColumn{}, fmt.Errorf("the type is %s, but must be an Array to store a member of %q; rename the member", t, part.Field)
		}
		field, p.siblings = part.Field, part.Siblings
		t = chtype.Type{Kind: chtype.Nested, MemberNames: []string{part.Member}, Elems: t.Elems}
	}
	in, err := findInputField(schema, field)
	if err != nil {
		return plannedColumn{}, err
	}
	if in.index >= 0 {
		if err := CheckMethods(schema.Field(in.index), t); err != nil {
			return plannedColumn{}, err
		}
	}
	root, err := p.planNode(in.source, t, onNull)
	if errors.Is(err, errNoConversion) {
		err = errors.New("cast the field to match the column")
		if in.index < 0 {
			err = errors.New("the field is missing, and the column has no empty value")
		} else if mapped, mapErr := MapColumnType(schema.Field(in.index)); mapErr == nil && !p.isKey && !mapped.Base().Equal(target.Type.Base()) {
			err = fmt.Errorf("%w, or make the column %s", err, mapped)
		}
	}
	if err != nil {
		return plannedColumn{}, fmt.Errorf("cannot write Arrow %s to %s: %w", in.source, target.Type, err)
	}
	return plannedColumn{inputField: in, name: target.Name, root: wrapWithBounds(root, target), isIdentity: target.IsIdentity}, nil
}

// errNoConversion is returned for an incompatible pair of types that has no more specific error.
var errNoConversion = errors.New("no conversion")

type planner struct {
	Policy
	name       string // this field and the next four describe the target
	encoding   string
	isIdentity bool
	isKey      bool
	isMatchKey bool
	numbers    *JSONNumbers
	siblings   []string // the members of the next struct that other columns store
	depth      int      // the number of enclosing containers and encodings

	inDynamic bool
}

// planNode plans a value of type t. A non-nil onNull is reported for each NULL.
func (p planner) planNode(src source, t chtype.Type, onNull error) (node, error) {
	if t.Kind == chtype.SimpleAggregateFunction {
		return p.planNode(src, t.Elems[0], onNull)
	}
	if src.hasMixedTypes && p.inDynamic {
		return nil, errMixedVariant
	}
	if src.hasOnlyNulls {
		return p.planOnlyNulls(src, t, onNull)
	}
	if n, err := p.planComposite(src, t, onNull); n != nil || err != nil {
		return n, err
	}
	if src.getTypeID() == arrow.NULL {
		return planAllNull(t, onNull)
	}
	n := nullableNode{onNull: onNull, isIdentity: p.isIdentity}
	if t.Kind == chtype.Nullable {
		n.hasNullMap, t = true, t.Elems[0]
	}
	var err error
	n.values, err = p.planLeaf(src, t)
	return n, err
}
