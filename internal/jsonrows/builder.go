package jsonrows

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	// maxCells includes missing keys, because a short list of {} expands to many cells if the struct is wide.
	maxCells   = 16 << 20
	batchBytes = 16 << 20
	cellBytes  = 8
)

var errTooManyCells = fmt.Errorf("the row has more than the limit of %d values, counting the keys that its objects lack: split the row, or read its lists as text", maxCells)

type Builder struct {
	schema        *arrow.Schema
	structBuilder *array.StructBuilder
	root          *column
	isInferred    bool
	byteCount     int

	// A row is traversed twice, first without writing, because an Arrow builder cannot discard a partial row.
	isWriting bool
	cellCount int
}

// column is a field at any depth of the schema.
type column struct {
	path          string
	field         arrow.Field
	builder       array.Builder
	nullCellCount int // the number of cells that a null occupies
	appendNonNull func(value) error
}

// NewBuilder returns an error for a schema that JSON cannot fill. inferred selects the hint for a row that does not match schema.
func NewBuilder(schema *arrow.Schema, inferred bool) (*Builder, error) {
	if err := checkFields("", schema.Fields(), 1); err != nil {
		return nil, err
	}
	row := arrow.StructOf(schema.Fields()...)
	b := &Builder{schema: schema, isInferred: inferred, structBuilder: array.NewStructBuilder(memory.DefaultAllocator, row)}
	b.root = b.planColumn("", arrow.Field{Type: row}, b.structBuilder)
	return b, nil
}

// AppendRow appends row, or nothing on error.
func (b *Builder) AppendRow(row *Row) error {
	for _, b.isWriting = range [...]bool{false, true} {
		b.cellCount = 0
		if err := b.appendValue(b.root, row.getRoot()); err != nil {
			return err
		}
	}
	b.byteCount += len(row.text) + b.cellCount*cellBytes
	return nil
}

func (b *Builder) IsFull() bool { return b.byteCount >= batchBytes }

// BuildBatch returns the appended rows and resets the builder.
func (b *Builder) BuildBatch() arrow.RecordBatch {
	rows := b.structBuilder.NewStructArray()
	defer rows.Release()
	b.byteCount = 0
	return array.RecordFromStructArray(rows, b.schema)
}

// Release discards the rows that BuildBatch has not returned.
func (b *Builder) Release() { b.structBuilder.Release() }

func (b *Builder) appendValue(c *column, v value) error {
	null := v.getKind() == 'n'
	b.cellCount++
	if null {
		b.cellCount += c.nullCellCount - 1
	}
	switch {
	case b.cellCount > maxCells:
		return errTooManyCells
	case !null:
		return c.appendNonNull(v)
	case !c.field.Nullable:
		return fmt.Errorf("field %.200q is null or missing: provide a value, or make the field nullable", c.path)
	case b.isWriting:
		c.builder.AppendNull()
	}
	return nil
}

func (b *Builder) newMismatchError(c *column, v value) error {
	hint := "correct the value, or use a field type that holds the value, such as string"
	if b.isInferred {
		hint = "correct the value, raise WithSampleRows to include this row, or set the type with WithFieldTypes"
	}
	return fmt.Errorf("field %.200q is %.200s, which cannot hold %s: %s", c.path, c.field.Type, v, hint)
}

func (b *Builder) newUnknownKeyError(path string) error {
	if b.isInferred {
		return fmt.Errorf("the key %.200q is new and was not in the sample: raise WithSampleRows to include this row", path)
	}
	return fmt.Errorf("the key %.200q is not in the schema: add a field of that name, or remove the key", path)
}
